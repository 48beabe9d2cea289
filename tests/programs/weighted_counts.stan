// Row n stands for w[n] observations. A negative y is missing.
data {
  int N;
  array[N] int y;
  array[N] int<lower=0> w;
  vector[N] x;
}
parameters {
  real a;
  real b;
}
model {
  a ~ normal(0, 3);
  b ~ normal(0, 3);
  for (n in 1:N) {
    if (y[n] >= 0) {
      target += w[n] * poisson_log_lpmf(y[n] | a + b * x[n]);
    }
  }
}
