data {
  int<lower=0> N;
  vector<lower=0>[N] y;
  array[N] int<lower=0, upper=1> died;
  vector[N] x;
}
parameters {
  real intercept;
  real slope;
  real<lower=0> shape;
}
model {
  intercept ~ normal(0, 5);
  slope ~ normal(0, 2);
  shape ~ lognormal(0, 1);
  for (n in 1:N) {
    if (died[n]) {
      y[n] ~ weibull(shape, exp(intercept + slope * x[n]));
    } else {
      target += weibull_lccdf(y[n] | shape, exp(intercept + slope * x[n]));
    }
  }
}
