data {
  int N_died;
  int N_alive;
  vector[N_died] t_died;
  vector[N_alive] t_alive;
}
parameters {
  real<lower=0> rate;
}
model {
  t_died ~ exponential(rate);
  target += exponential_lccdf(t_alive | rate);
}
