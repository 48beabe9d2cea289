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

// A rough phi for the sampler's coordinates: the best of a grid. Each row counts by its share.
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
