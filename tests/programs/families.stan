// Three regressions in one build. Only the chosen family's outcome is scored.
data {
  int<lower=1, upper=3> family;  // censored Weibull, ordinal or beta
  int<lower=0> N;
  int<lower=0> K;
  matrix[N, K] X;
  vector[N] value;  // ppc default: 0.5
  array[N] int rating;  // ppc default: 1
  array[N] int died;  // ppc default: 1
}
transformed data {
  matrix[N, K] centred;
  for (k in 1:K) {
    centred[:, k] = (X[:, k] - mean(X[:, k])) / sd(X[:, k]);
  }
}
parameters {
  real intercept;
  vector[K] beta;
  real<lower=0> shape;
  ordered[4] cuts;
}
model {
  vector[N] eta = centred * beta;
  intercept ~ normal(0, 10);
  beta ~ normal(0, 3);
  shape ~ lognormal(1, 2);
  cuts ~ normal(0, 5);
  if (family == 1) {
    for (n in 1:N) {
      if (died[n]) {
        value[n] ~ weibull(shape, exp(intercept + eta[n]));
      } else {
        target += weibull_lccdf(value[n] | shape, exp(intercept + eta[n]));
      }
    }
  } else if (family == 2) {
    rating ~ ordered_logistic(eta, cuts);
  } else {
    value ~ beta_proportion(inv_logit(intercept + eta), shape);
  }
}
