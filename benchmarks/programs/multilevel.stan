data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=1> J;
  matrix[N, K] X;
  array[N] int<lower=1, upper=J> group;
  array[N] int<lower=0> y;
}
parameters {
  real intercept;
  vector[K] beta;
  vector<lower=0>[2] tau;
  cholesky_factor_corr[2] L;
  matrix[2, J] z;
  real<lower=0> phi;
}
transformed parameters {
  matrix[J, 2] effect = (diag_pre_multiply(tau, L) * z)';
}
model {
  intercept ~ student_t(3, 0, 2.5);
  beta ~ normal(0, 1);
  tau ~ exponential(1);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  phi ~ gamma(2, 0.1);
  y ~ neg_binomial_2_log(intercept + X * beta + effect[group, 1] + effect[group, 2] .* X[ : , 1], phi);
}
