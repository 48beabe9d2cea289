data {
  int<lower=1> N;
  array[N] int<lower=0, upper=1> y;
}
parameters {
  real<lower=0, upper=1> theta;
}
model {
  y ~ bernoulli(theta);
}
generated quantities {
  array[N] int y_rep = bernoulli_rng(rep_vector(theta, N));
}
