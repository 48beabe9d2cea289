// Each day's rain and wind are independent of every other day's, and the wind is symmetric.
data {
  int<lower=1> N;
  array[N] int<lower=0, upper=1> rain;
  vector[N] wind;
}
parameters {
  real<lower=0, upper=1> theta;
  real mu;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 50);
  sigma ~ exponential(0.1);
  rain ~ bernoulli(theta);
  wind ~ normal(mu, sigma);
}
generated quantities {
  array[N] int rain_rep = bernoulli_rng(rep_vector(theta, N));
  array[N] real wind_rep = normal_rng(rep_vector(mu, N), sigma);
}
