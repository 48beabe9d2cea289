// Poisson regression for counts, with an offset and optional varying intercepts.
// y ~ poisson(exp(log_exposure + intercept + X * beta + group_effect[group]))
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// the log rate at their means, less the overall log rate; group_effect ~ normal(0, tau);
// tau ~ exponential(1).
// Reports intercept and beta, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_counts.stan

  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    return (y - exp(eta), exp(eta));
  }

  #include include/functions_approximate.stan
}
data {
  #include include/data_counts.stan
}
transformed data {
  #include include/count_baseline.stan
  #include include/glm_coordinates.stan
  vector[N] cell_key = overflow_key(y);
  #include include/cells.stan
  array[C] int cell_y = sum_by(y, cell, C);
  vector[C] cell_baseline = log(sum_by(exp(baseline), cell, C));
}
parameters {
  #include include/glm_parameters.stan
}
transformed parameters {
  #include include/glm_effects.stan
}
model {
  #include include/glm_priors.stan
  if (varying) {
    cell_y ~ poisson_log_glm(cell_design, cell_baseline + group_effect[cell_group], theta_raw);
  } else {
    cell_y ~ poisson_log_glm(cell_design, cell_baseline, theta_raw);
  }
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    for (n in 1:N) {
      y_rep[n] = count_rng(exp(eta_rep[n]));
    }
    for (n in 1:size(log_lik)) {
      log_lik[n] = poisson_log_lpmf(y[n] | eta[n]);
    }
  }
}
