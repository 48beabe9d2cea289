// Correlated varying intercepts and slopes, with standardised predictors and non-centred group effects.
data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
  vector[N] slope_on;
  int J;
  array[N] int group;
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
  real y_mean = mean(y);
  real y_sd = sd(y);
  real s_mean = mean(slope_on);
  real s_sd = sd(slope_on);
  vector[N] s = (slope_on - s_mean) / s_sd;
}
parameters {
  real a;
  vector[K] b;
  real<lower=0> sigma;
  vector<lower=0>[2] sds;
  cholesky_factor_corr[2] L;
  matrix[J, 2] z;
}
transformed parameters {
  matrix[J, 2] u = z * diag_pre_multiply(sds, L)';
}
model {
  a ~ normal(y_mean, 2.5 * y_sd);
  b ~ normal(0, 2.5 * y_sd);
  sigma ~ exponential(1 / y_sd);
  sds ~ exponential(1 / y_sd);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  y ~ normal_id_glm(Z, a + u[group, 1] + u[group, 2] .* s, b, sigma);
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = a - dot_product(x_mean, beta);
  real tau_slope = sds[2] / s_sd;
  vector[1] tau = [hypot(sds[1] * L[2, 1] - s_mean * tau_slope, sds[1] * L[2, 2])]';
  real rho = (sds[1] * L[2, 1] - s_mean * tau_slope) / tau[1];
  array[N] real y_rep = normal_rng(a + Z * b + u[group, 1] + u[group, 2] .* s, sigma);
}
