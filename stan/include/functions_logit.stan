tuple(vector, vector) working(vector eta, vector y, vector trials) {
  vector[rows(y)] p = inv_logit(eta);
  return (y - trials .* p, trials .* p .* (1 - p));
}
