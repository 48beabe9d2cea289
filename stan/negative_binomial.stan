// Negative binomial regression for overdispersed counts, with an offset and optional varying intercepts.
// y ~ neg_binomial_2(mu, phi), with variance mu + mu^2 / phi and
// mu = exp(log_exposure + intercept + X * beta + group_effect[group])
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// the log rate at their means, less the overall log rate; group_effect ~ normal(0, tau);
// tau ~ exponential(1); 1 / sqrt(phi) ~ exponential(1).
// Reports intercept, beta and phi, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_counts.stan

  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    return overdispersed_working(eta, y, rough_phi(eta, y, trials), trials);
  }

  #include include/functions_approximate.stan
}
data {
  #include include/data_counts.stan
}
transformed data {
  #include include/count_baseline.stan
  #include include/glm_coordinates.stan
  #include include/count_cells.stan
  real phi_mode = rough_phi(eta_mode, to_vector(y), row_trials);
  #include include/phi_coordinates.stan
}
parameters {
  #include include/glm_parameters.stan
  real<offset=dispersion_z> dispersion_raw;
}
transformed parameters {
  #include include/glm_effects.stan
  #include include/phi.stan
}
model {
  #include include/glm_priors.stan
  target += exponential_lupdf(inv_sqrt(phi) | 1);
  #include include/cell_predictor.stan
  vector[C] log_odds = eta - log(phi);
  vector[C] log_total = log1p_exp(log_odds);
  target += dot_product(cell_y, log_odds) - dot_product(cell_y, log_total) - phi * dot_product(cell_rows, log_total);
  // The gamma functions, which are the costly part, are needed once for each distinct count.
  target += -dot_product(count_rows, lbeta(count_value, phi));
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    for (n in 1:N) {
      y_rep[n] = count_rng(exp(eta_rep[n]), phi);
    }
    for (n in 1:size(log_lik)) {
      log_lik[n] = neg_binomial_2_log_lpmf(y[n] | eta[n], phi);
    }
  }
}
