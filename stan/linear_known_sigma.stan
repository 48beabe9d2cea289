// Linear regression with a known error sd, as in Table 1 of Lynch and Western (2004).
// y ~ normal(intercept + X * beta, sigma)
// Priors: flat.
// Reports intercept and beta.
functions {
  #include include/functions_design.stan
}
data {
  #include include/data_rows.stan
  vector[N] y;  // the outcome
  real<lower=0> sigma;  // the sd of the errors
  #include include/data_log_lik.stan
}
transformed data {
  require_finite(y);
  if (sigma == 0) {
    reject("sigma must be above 0");
  }
  real unit = sigma;
  real centre = mean(y);
  #include include/design.stan
  vector[P] theta_fit = design' * (y - centre) / (N * square(unit));
}
parameters {
  vector[P] coefficient_raw;
}
model {
  // The posterior itself: the design is orthogonal, so each coefficient has variance 1 / N.
  coefficient_raw ~ std_normal();
}
generated quantities {
  vector[P] theta_raw = theta_fit + coefficient_raw / sqrt(N);
  #include include/report.stan
  vector[N] y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    vector[N] eta = centre + design * theta_raw;
    vector[N] eta_rep = eta;
    #include include/normal_replicates.stan
  }
}
