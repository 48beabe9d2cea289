// Hard to sample, in the way that `trouble` names.
data {
  int<lower=1> N;
  vector[N] y;
  int trouble;
}
parameters {
  real a;
  real b;
}
model {
  if (trouble == 1) {  // a trap with next to no probability
    target += log_mix(1e-40, normal_lpdf(a | -1, 0.05), normal_lpdf(a | 1, 0.05));
    b ~ std_normal();
  } else if (trouble == 2) {  // two modes
    target += log_mix(0.2, normal_lpdf(a | -1, 0.05), normal_lpdf(a | 1, 0.05));
    b ~ std_normal();
  } else if (trouble == 3) {  // a cliff
    a ~ std_normal();
    b ~ std_normal();
    target += -exp(30 * a);
  } else {  // it underflows, except near 0
    target += log(exp(-(square(a) + square(b)) / 1e-5));
  }
}
generated quantities {
  array[N] real y_rep = normal_rng(rep_vector(0, N), 1);
}
