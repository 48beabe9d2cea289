// Fails in the way that `fault` names.
data {
  int<lower=1> N;
  array[N] int<lower=0, upper=100> y;
  int fault;
}
transformed data {
  if (fault == 1) {
    reject("the data are not to my taste");
  }
}
parameters {
  real theta;
  real funnel;
}
model {
  if (fault == 2) {
    target += negative_infinity();
  }
  if (fault == 3) {
    target += -square(abs(theta) - 1) * 1000;  // two modes
  } else {
    theta ~ normal(0, fault == 4 ? 5 : 1);
  }
  funnel ~ normal(0, fault == 4 ? exp(2 * theta) : 1);
}
generated quantities {
  array[N] int y_rep;
  for (n in (fault == 5 ? 2 : 1):N) {
    y_rep[n] = poisson_rng(fault == 6 && theta > 2 ? 2 ^ 31 : fault == 8 ? 100 : 2);
  }
  if (fault == 7 && theta > 2) {
    y_rep[1] = -9;
  }
}
