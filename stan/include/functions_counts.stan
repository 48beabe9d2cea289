// A Poisson count, or -9 where the rate is more than Stan's generator accepts.
int count_rng(real rate) {
  if (!(rate < 2 ^ 30)) {
    return -9;
  }
  return rate > 0 ? poisson_rng(rate) : 0;
}

int count_rng(real rate, real phi) {
  return count_rng(rate * gamma_rng(phi, phi));
}

// The log probability of a count, given its log probability without zero inflation.
real inflate(int y, real log_probability, real zero_prob) {
  return y == 0 ? log_mix(zero_prob, 0, log_probability) : log1m(zero_prob) + log_probability;
}

// The positions of the entries that are not 0.
array[] int nonzero(vector x) {
  array[rows(x)] int position;
  int found = 0;
  for (n in 1:rows(x)) {
    if (x[n] != 0) {
      found += 1;
      position[found] = n;
    }
  }
  return head(position, found);
}

// A rough phi for the sampler's coordinates: its posterior mean on a grid. Each row counts by its share.
real rough_phi(vector eta, vector y, vector share) {
  vector[15] log_phi = linspaced_vector(15, -4, 10);
  vector[15] fit;
  for (i in 1:15) {
    real phi = exp(log_phi[i]);
    vector[rows(y)] odds = eta - log_phi[i];
    fit[i] = dot_product(share, lgamma(y + phi) - lgamma(phi) + y .* odds - (y + phi) .* log1p_exp(odds))
             - inv_sqrt(phi) - log_phi[i] / 2;
  }
  return exp(dot_product(softmax(fit), log_phi));
}

// Each row's rough probability of being a count and not an added zero, by EM.
vector rough_share(vector y, vector log_zero) {
  vector[rows(y)] positive = fmin(y, 1);
  vector[rows(y)] share = 0.5 + positive / 2;
  for (iteration in 1:10) {
    share = fmax(positive, inv_logit(log_zero + logit((sum(share) + 1) / (rows(y) + 2))));
  }
  return share;
}

// The score and information of negative binomial rows.
tuple(vector, vector) overdispersed_working(vector eta, vector y, real phi, vector share) {
  vector[rows(y)] p = inv_logit(eta - log(phi));
  return (share .* (y - (y + phi) .* p), share .* (y + phi) .* p .* (1 - p));
}

// Rough phi and shares for a zero-inflated negative binomial, found in turn.
tuple(real, vector) rough_phi_and_share(vector eta, vector y) {
  vector[rows(y)] share = 0.5 + fmin(y, 1) / 2;
  real phi;
  for (iteration in 1:2) {
    phi = rough_phi(eta, y, share);
    share = rough_share(y, -phi * log1p_exp(eta - log(phi)));
  }
  return (phi, share);
}
