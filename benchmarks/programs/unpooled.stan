data {
  int<lower=0> N;
  int<lower=1> J;
  array[N] int<lower=0> y;
  array[N] int<lower=1, upper=J> group;
  vector[N] x;
}
parameters {
  vector[J] level;
  real slope;
}
model {
  level ~ normal(0, 5);
  y ~ poisson_log(level[group] + slope * x);
}
