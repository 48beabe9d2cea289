data {
  int<lower=0> N;
  array[N, 4] int<lower=0> y;
  matrix[N, 4] possible;
}
parameters {
  simplex[4] share;
}
model {
  for (n in 1:N) {
    y[n] ~ multinomial(share .* possible[n]' / (possible[n] * share) + 1e-300);  // Stan's gradient fails at 0
  }
}
