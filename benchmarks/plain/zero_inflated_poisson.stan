// Zero-inflated Poisson regression, with standardised predictors.
data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y;
  vector[N] log_exposure;
}
transformed data {
  vector[K] x_mean;
  vector[K] x_sd;
  matrix[N, K] Z;
  for (k in 1:K) {
    x_mean[k] = mean(X[:, k]);
    x_sd[k] = sd(X[:, k]);
    Z[:, k] = (X[:, k] - x_mean[k]) / x_sd[k];
  }
  real centre = log(sum(y)) - log_sum_exp(log_exposure);
}
parameters {
  real a;
  vector[K] b;
  real<lower=0, upper=1> zero_prob;
}
model {
  a ~ normal(centre, 2.5);
  b ~ normal(0, 2.5);
  vector[N] eta = log_exposure + a + Z * b;
  for (n in 1:N) {
    real count = poisson_log_lpmf(y[n] | eta[n]);
    target += y[n] == 0 ? log_mix(zero_prob, 0, count) : log1m(zero_prob) + count;
  }
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = a - dot_product(x_mean, beta);
  array[N] int y_rep = poisson_log_rng(log_exposure + a + Z * b);
  for (n in 1:N) {
    y_rep[n] *= bernoulli_rng(1 - zero_prob);
  }
}
