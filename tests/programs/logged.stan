data {
  int N;
  vector<lower=0>[N] y;
}
transformed data {
  vector[N] log_y = log(y);
}
parameters {
  real mu;
  real<lower=0> sigma;
}
model {
  target += -log(sigma);
  log_y ~ normal(mu, sigma);
}
