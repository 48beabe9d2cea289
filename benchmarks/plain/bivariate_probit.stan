// Bivariate probit, with standardised predictors and Owen's T on each distinct covariate pattern.
functions {
  real both_below(real h, real k, real rho) {
    real root = sqrt(1 - square(rho));
    return (Phi(h) + Phi(k) - (h * k < 0)) / 2 - owens_t(h, (k / h - rho) / root) - owens_t(k, (h / k - rho) / root);
  }
}
data {
  int N;
  int K;
  matrix[N, K] X;
  array[N] int y1;
  array[N] int y2;
  int M;
  array[N] int pattern;
}
transformed data {
  vector[K] x_mean;
  vector[K] x_sd;
  matrix[N, K] Z;
  for (k in 1:K) {
    x_mean[k] = mean(X[:, k]);
    x_sd[k] = sd(X[:, k]);
    Z[:, k] = (X[:, k] - x_mean[k]) / x_sd[k];
  }
  vector[2] centre = inv_Phi([mean(y1), mean(y2)]');
  matrix[M, K] pattern_Z;
  array[M, 4] int counts = rep_array(0, M, 4);
  for (n in 1:N) {
    pattern_Z[pattern[n]] = Z[n];
    counts[pattern[n], 1 + y1[n] + 2 * y2[n]] += 1;
  }
}
parameters {
  vector[2] a;
  vector[K] b1;
  vector[K] b2;
  real<lower=-1, upper=1> rho;
}
model {
  a ~ normal(centre, 2.5);
  b1 ~ normal(0, 2.5);
  b2 ~ normal(0, 2.5);
  target += log1m(square(rho));
  vector[M] h = a[1] + pattern_Z * b1;
  vector[M] k = a[2] + pattern_Z * b2;
  for (m in 1:M) {
    real both = both_below(h[m], k[m], rho);
    real first = Phi(h[m]);
    real second = Phi(k[m]);
    array[4] real p = {1 - first - second + both, first - both, second - both, both};
    for (c in 1:4) {
      if (counts[m, c] > 0) {
        target += counts[m, c] * log(p[c]);
      }
    }
  }
}
generated quantities {
  vector[K] beta1 = b1 ./ x_sd;
  vector[K] beta2 = b2 ./ x_sd;
  real intercept1 = a[1] - dot_product(x_mean, beta1);
  real intercept2 = a[2] - dot_product(x_mean, beta2);
  array[N] int y1_rep;
  array[N] int y2_rep;
  {
    vector[N] h = a[1] + Z * b1;
    vector[N] k = a[2] + Z * b2;
    for (n in 1:N) {
      real error = std_normal_rng();
      y1_rep[n] = h[n] + error > 0;
      y2_rep[n] = normal_rng(k[n] + rho * error, sqrt(1 - square(rho))) > 0;
    }
  }
}
