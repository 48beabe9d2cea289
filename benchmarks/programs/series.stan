data {
  int<lower=0> N;
  vector[N] y;
  vector[N] x;
}
parameters {
  real intercept;
  real slope;
  real memory;
  real<lower=0> sigma;
}
model {
  y[2:] ~ normal(intercept + slope * x[2:] + memory * y[:N - 1], sigma);
}
