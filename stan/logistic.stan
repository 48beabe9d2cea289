// Logistic regression for 0/1 outcomes, with optional varying intercepts.
// y ~ bernoulli(inv_logit(intercept + X * beta + group_effect[group]))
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
  array[N] int<lower=0, upper=1> y;  // the outcome, 0 or 1
  #include include/data_groups.stan
  #include include/data_log_lik.stan
}
transformed data {
  array[N] int trials = rep_array(1, N);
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
  // A row of Stan's own function costs about half of a cell.
  if (2 * C < N) {
    #include include/cell_predictor.stan
    target += dot_product(cell_y, eta) - dot_product(cell_trials, log1p_exp(eta));
  } else if (varying) {
    y ~ bernoulli_logit_glm(design, (centre + group_effect)[group], theta_raw);
  } else {
    y ~ bernoulli_logit_glm(design, centre, theta_raw);
  }
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    y_rep = bernoulli_rng(inv_logit(eta_rep));
    for (n in 1:size(log_lik)) {
      log_lik[n] = bernoulli_logit_lpmf(y[n] | eta[n]);
    }
  }
}
