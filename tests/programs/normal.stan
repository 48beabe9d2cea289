// Flat on mu and log(sigma).
data {
  int<lower=1> N;
  vector[N] y;
}
parameters {
  real<offset=mean(y)> mu;
  real<lower=0> sigma;
}
model {
  target += -log(sigma);
  y ~ normal(mu, sigma);
}
generated quantities {
  array[N] real y_rep;
  for (n in 1:N) {
    y_rep[n] = normal_rng(mu, sigma);
  }
}
