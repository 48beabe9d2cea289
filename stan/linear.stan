// Linear regression with normal errors and optional varying intercepts.
// y ~ normal(intercept + X * beta + group_effect[group], sigma)
// Priors, in units of sd(y): normal(0, 2.5) on the coefficients of the standardised, decorrelated
// predictors, and on the mean at their means, less mean(y); group_effect ~ normal(0, tau);
// sigma and tau ~ exponential(1).
// Reports intercept, beta and sigma, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_normal.stan
}
data {
  #include include/data_rows.stan
  vector[N] y;  // the outcome
  #include include/data_groups.stan
  #include include/data_log_lik.stan
}
transformed data {
  #include include/least_squares.stan
  int varying = J > 1;
  real residual_squares = dot_self(A[:, P + 1]);
  vector[entries] within = pack(crossprod(A - group_means[group]));
  // Groups of one size have the same covariance, so their squares are summed here.
  array[J] int kind = distinct(group_rows);
  int S = max(kind);
  vector[S] kind_rows = group_rows[representatives(kind)];
  vector[S] kind_groups = count_by(kind, S);
  matrix[entries, S] between = rep_matrix(0, entries, S);
  for (j in 1:J) {
    between[:, kind[j]] += group_rows[j] * pack(group_means[j]' * group_means[j]);
  }
}
parameters {
  real<multiplier=inv_sqrt(N)> log_sigma_raw;
  vector<lower=0>[varying] tau_raw;
  // Independent of the rest. It is sampled because NUTS mixes worse in one dimension than in several.
  vector[P] noise_raw;
}
transformed parameters {
  real sigma = residual_sd * exp(log_sigma_raw);
  jacobian += log_sigma_raw;
  vector[varying] tau = residual_sd * tau_raw;
}
model {
  noise_raw ~ std_normal();
  sigma ~ exponential(1 / unit);
  if (varying) {
    tau ~ exponential(1 / unit);
    vector[S] precision = inv(square(sigma) + kind_rows * square(tau[1]));
    target += integrate_coefficients(unpack(prior_squares + within / square(sigma) + between * precision, P + 1));
    target += dot_product(kind_groups, log(precision)) / 2 - (N - J) * log(sigma);
  } else {
    // The design is orthogonal, so the same integral needs no matrix.
    target += -(N - P) * log(sigma) - residual_squares / (2 * square(sigma));
    theta_fit ~ normal(0, hypot(prior_sd(), sigma / (unit * sqrt(N))));
  }
}
generated quantities {
  vector[P] theta_raw;
  vector[varying * J] group_effect;
  {
    vector[S] precision = inv(square(sigma) + kind_rows * dot_self(tau));
    vector[P] theta_step = coefficient_step(
        unpack(prior_squares + within / square(sigma) + between * precision, P + 1), noise_raw);
    theta_raw = theta_fit + theta_step;
    if (varying) {
      vector[J] pooled = square(tau[1]) * precision[kind];
      group_effect = pooled .* group_rows .* (group_means * append_row(-theta_step, 1))
                     + sigma * sqrt(pooled) .* std_normal_vector_rng(J);
    }
  }
  #include include/report.stan
  vector[N] y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    #include include/normal_replicates.stan
  }
}
