// The replicate is right if `kept` and `spread` are both 1.
data {
  int N;
  vector[N] y;
  vector[N] shift;
  real kept;
  real spread;
}
parameters {
  real mu;
  real<lower=0> sigma;
}
model {
  y ~ normal(mu + shift, sigma);
}
generated quantities {
  array[N] real y_rep = normal_rng(mu + kept * shift, spread * sigma);
}
