// Parameters of every awkward type. `fault` names a trouble to add.
data {
  int<lower=1> N;
  vector[N] y;
  int fault;
  real first;  // y[1] in the real data
}
transformed data {
  int is_refit = y[1] != first;
}
parameters {
  real mu;
  tuple(real, vector[0], matrix[2, 3]) pair;
  array[2] tuple(vector[2], tuple(real, complex)) nested;
  complex z;
  complex_matrix[2, 3] grid;
  sum_to_zero_vector[4] contrast;
  simplex[3] shares;
  real<lower=1> just_over;
}
model {
  y ~ normal(mu, 1);
  // With fault 1 or 2, two modes that no chain crosses.
  target += fault == 1 ? -50 * square(abs(pair.1) - 5) : std_normal_lpdf(pair.1);
  target += fault == 2 ? -50 * square(abs(get_imag(z)) - 5) : std_normal_lpdf(get_imag(z));
  target += std_normal_lpdf(get_real(z));
  for (i in 1:2) {
    nested[i].1 ~ normal([100 * i + 10, 100 * i + 20]', 1);
    target += normal_lpdf([nested[i].2.1, get_real(nested[i].2.2), get_imag(nested[i].2.2)] | [30, 40, 50] + 100 * i, 1);
    for (j in 1:3) {
      pair.3[i, j] ~ normal(100 * i + 10 * j, 1);
      target += normal_lpdf([get_real(grid[i, j]), get_imag(grid[i, j])] | [1, -1] * (100 * i + 10 * j), 1);
    }
  }
  contrast ~ normal(0, 1000);
  shares ~ dirichlet([5, 5, 5]');
  just_over - 1 ~ lognormal(fault == 3 ? -24 : 0, 1);
  if (is_refit && fault == 4) {
    mu ~ normal(mean(y), 1e-4);  // far too narrow for the real fit's step size
  }
  if (is_refit && fault == 5 && abs(get_real(z)) > 0.5) {
    target += -1e4;  // a cliff that no step size avoids
  }
}
generated quantities {
  array[N] real y_rep = normal_rng(rep_vector(mu, N), 1);
  tuple(real, real) drawn = (mu, 2 * mu);
}
