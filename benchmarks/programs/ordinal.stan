data {
  int<lower=0> N;
  array[N] int<lower=1, upper=4> y;
  matrix[N, 2] X;
}
parameters {
  vector[2] beta;
  ordered[3] cuts;
}
model {
  beta ~ normal(0, 3);
  cuts ~ normal(0, 5);
  y ~ ordered_logistic_glm(X, beta, cuts);
}
