// Multinomial logistic regression on three categories, for the simulation of error rates.
data {
  int<lower=1> N;
  int<lower=1> K;
  matrix[N, K] X;
  array[N] int<lower=1, upper=3> y;
}
parameters {
  vector[2] intercept;
  matrix[K, 2] beta;
}
model {
  intercept ~ normal(0, 2.5);
  to_vector(beta) ~ normal(0, 2.5);
  y ~ categorical_logit_glm(X, append_row(0, intercept), append_col(rep_vector(0, K), beta));
}
generated quantities {
  array[N] int y_rep;
  for (n in 1 : N) {
    y_rep[n] = categorical_logit_rng(append_row(0, intercept + (X[n] * beta)'));
  }
}
