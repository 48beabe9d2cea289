// No parameters. Each replicate says which cell it is in.
data {
  int<lower=1> R;
  int<lower=1> C;
  matrix[R, C] y;
}
generated quantities {
  matrix[R, C] y_rep;
  array[R] vector[C] y_rep_mean;
  real T_obs = 1;
  real T_rep = normal_rng(0, 1);
  for (r in 1:R) {
    for (c in 1:C) {
      y_rep[r, c] = 10 * r + c + uniform_rng(-0.1, 0.1);
      y_rep_mean[r, c] = -1;
    }
  }
}
