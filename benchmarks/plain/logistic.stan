// Logistic regression, with standardised predictors and non-centred group effects.
data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y;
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
  real centre = logit(mean(y));
}
parameters {
  real a;
  vector[K] b;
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
  a ~ normal(centre, 2.5);
  b ~ normal(0, 2.5);
  tau ~ exponential(1);
  z ~ std_normal();
  if (J > 1) {
    y ~ bernoulli_logit_glm(Z, a + group_effect[group], b);
  } else {
    y ~ bernoulli_logit_glm(Z, a, b);
  }
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = a - dot_product(x_mean, beta);
  array[N] int y_rep;
  {
    vector[N] eta = a + Z * b;
    if (J > 1) {
      eta += group_effect[group];
    }
    y_rep = bernoulli_logit_rng(eta);
  }
}
