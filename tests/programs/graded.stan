// Probabilities by hand, which round to 0 under the wide prior. Later statements use what they assign.
data {
  int<lower=1> N;
  array[N] int<lower=1, upper=3> y;
  vector[N] z;
}
parameters {
  real theta;
  vector[N] u;
}
model {
  theta ~ normal(0, 50);
  for (n in 1:N) {
    real miss = y[n] == 1 ? 0 : 1;
    real eta = theta + u[n];
    u[n] ~ normal(2, 1);
    vector[3] p = [1 - inv_logit(eta), inv_logit(eta) - inv_logit(eta - 1), inv_logit(eta - 1)]';
    target += log(p[y[n]]) + 0 * miss;
    z[n] ~ normal(eta, 100);
  }
}
