// An unpooled intercept for each group, with standardised predictors.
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
  real y_sd = sd(y);
}
parameters {
  vector[J] a;
  vector[K] b;
  real<lower=0> sigma;
}
model {
  sigma ~ exponential(1 / y_sd);
  y ~ normal_id_glm(Z, a[group], b, sigma);
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = mean(a) - dot_product(x_mean, beta);
  array[N] real y_rep = normal_rng(a[group] + Z * b, sigma);
}
