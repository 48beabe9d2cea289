// Robust linear regression with Student t errors and optional varying intercepts.
// y ~ student_t(nu, intercept + X * beta + group_effect[group], sigma)
// Priors, in units of sd(y): normal(0, 2.5) on the coefficients of the standardised, decorrelated
// predictors, and on the location at their means, less median(y); group_effect ~ normal(0, tau);
// sigma and tau ~ exponential(1). nu ~ gamma(2, 0.1), above 1.
// Reports intercept, beta, sigma and nu, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan

  // A rough sigma for the sampler's coordinates, which outliers do not move.
  real rough_sigma(vector residual) {
    return fmax(1.3 * sort_asc(abs(residual))[1 + rows(residual) %/% 2], 1e-9 * max(abs(residual)));
  }

  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    // The weights of a t with 4 degrees of freedom.
    vector[rows(y)] weight = 5 / (4 * square(rough_sigma(y - eta)) + square(y - eta));
    return (weight .* (y - eta), weight);
  }

  #include include/functions_approximate.stan
}
data {
  #include include/data_rows.stan
  vector[N] y;  // the outcome
  #include include/data_groups.stan
  #include include/data_log_lik.stan
}
transformed data {
  real unit = outcome_scale(y);
  real centre = quantile(y, 0.5);
  vector[N] baseline = rep_vector(centre, N);
  vector[N] row_trials = rep_vector(1, N);
  #include include/glm_coordinates.stan
  vector[N] centred = y - centre;
  real sigma_mode = rough_sigma(y - eta_mode);
}
parameters {
  #include include/glm_parameters.stan
  real<multiplier=inv_sqrt(N)> log_sigma_raw;
  real<offset=log(4), multiplier=fmin(1, 5 / sqrt(N))> log_nu_raw;
}
transformed parameters {
  #include include/glm_effects.stan
  real sigma = sigma_mode * exp(log_sigma_raw);
  real nu = 1 + exp(log_nu_raw);
  jacobian += log_sigma_raw + log_nu_raw;
}
model {
  #include include/glm_priors.stan
  sigma ~ exponential(1 / unit);
  nu ~ gamma(2, 0.1);
  vector[N] location = design * theta_raw;
  if (varying) {
    location += group_effect[group];
  }
  centred ~ student_t(nu, location, sigma);
}
generated quantities {
  #include include/report.stan
  vector[N] y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    y_rep = to_vector(student_t_rng(nu, eta_rep, sigma));
    for (n in 1:size(log_lik)) {
      log_lik[n] = student_t_lpdf(y[n] | nu, eta[n], sigma);
    }
  }
}
