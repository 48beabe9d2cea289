// Linear regression, with standardised predictors and non-centred group effects.
data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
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
}
parameters {
  real a;
  vector[K] b;
  real<lower=0> sigma;
  vector<lower=0>[J > 1] tau;
  vector[J > 1 ? J : 0] z;
}
transformed parameters {
  vector[J > 1 ? J : 0] group_effect;
  if (J > 1) {
    group_effect = tau[1] * z;
  }
}
model {
  a ~ normal(y_mean, 2.5 * y_sd);
  b ~ normal(0, 2.5 * y_sd);
  sigma ~ exponential(1 / y_sd);
  tau ~ exponential(1 / y_sd);
  z ~ std_normal();
  if (J > 1) {
    y ~ normal_id_glm(Z, a + group_effect[group], b, sigma);
  } else {
    y ~ normal_id_glm(Z, a, b, sigma);
  }
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = a - dot_product(x_mean, beta);
  array[N] real y_rep;
  {
    vector[N] eta = a + Z * b;
    if (J > 1) {
      eta += group_effect[group];
    }
    y_rep = normal_rng(eta, sigma);
  }
}
