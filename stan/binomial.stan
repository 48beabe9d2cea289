// Binomial regression for successes out of trials, with optional varying intercepts.
// y ~ binomial(trials, inv_logit(intercept + X * beta + group_effect[group]))
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// the log odds at their means, less the overall log odds; group_effect ~ normal(0, tau);
// tau ~ exponential(1).
// Reports intercept and beta, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_logit.stan
  #include include/functions_approximate.stan
}
data {
  #include include/data_rows.stan
  array[N] int<lower=0> trials;  // the number of trials
  array[N] int<lower=0, upper=trials> y;  // the number of successes
  #include include/data_groups.stan
  #include include/data_log_lik.stan
}
transformed data {
  #include include/logit_cells.stan
}
parameters {
  #include include/glm_parameters.stan
}
transformed parameters {
  #include include/glm_effects.stan
}
model {
  #include include/glm_priors.stan
  #include include/cell_predictor.stan
  target += dot_product(cell_y, eta) - dot_product(cell_trials, log1p_exp(eta));
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    y_rep = binomial_rng(trials, inv_logit(eta_rep));
    for (n in 1:size(log_lik)) {
      log_lik[n] = binomial_logit_lpmf(y[n] | trials[n], eta[n]);
    }
  }
}
