// Exposes the library's bivariate normal probabilities, one for each row. It follows the library's functions block.
data {
  int N;
  vector[N] y;
  vector[N] a;
  vector[N] b;
  vector[N] correlation;
}
transformed data {
  array[110] matrix[2, 110] rules = legendre_rules();
}
generated quantities {
  vector[N] y_rep = to_vector(normal_rng(y, 1));
  // Below and below; below and above.
  matrix[N, 2] log_p;
  for (n in 1:N) {
    log_p[n] = log_quadrant([a[n]]', [b[n]]', atanh(correlation[n]), {1, 1}, [1, 1]', [1, -1]', rules)';
  }
}
