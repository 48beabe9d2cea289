data {
  int N;
  real most;
  array[N] int<lower=1, upper=3> kind;
  array[N] vector[3] z;
}
parameters {
  simplex[3] share;
  cholesky_factor_corr[3] L;
  cholesky_factor_cov[3, 2] loading;
  corr_matrix[3] R;
  real<lower=0, upper=most> part;
  ordered[1] lone;
  positive_ordered[2] steps;
}
model {
  kind ~ categorical(share);
  z ~ multi_normal_cholesky(rep_vector(0, 3), L);
}
