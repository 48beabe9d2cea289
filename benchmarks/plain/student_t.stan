// Student t regression, with standardised predictors.
data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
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
  real<lower=1> nu;
}
model {
  a ~ normal(y_mean, 2.5 * y_sd);
  b ~ normal(0, 2.5 * y_sd);
  sigma ~ exponential(1 / y_sd);
  nu ~ gamma(2, 0.1);
  y ~ student_t(nu, a + Z * b, sigma);
}
generated quantities {
  vector[K] beta = b ./ x_sd;
  real intercept = a - dot_product(x_mean, beta);
  array[N] real y_rep = student_t_rng(nu, a + Z * b, sigma);
}
