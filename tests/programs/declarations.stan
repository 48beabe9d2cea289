// For binding only; it is never built.
data {
  int<lower=1> N;
  int<lower=0> K;
  int<lower=1> J;
  array[N] int<lower=0> y;
  matrix[N, K] X;
  array[N] int<lower=1, upper=J> county;
  vector[J] u;
  vector[N - 1] gaps;
  real<lower=0> prior_sd;
}
parameters {
  vector[K] beta;
  vector[J] alpha;
  real size;
}
generated quantities {
  array[N] int y_rep;
}
