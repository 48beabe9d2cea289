// Poisson regression with extra zeros, with an offset and optional varying intercepts.
// y is 0 with probability zero_prob, and otherwise poisson(mu), with
// mu = exp(log_exposure + intercept + X * beta + group_effect[group])
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// the log rate at their means, less the overall log rate; group_effect ~ normal(0, tau);
// tau ~ exponential(1); zero_prob ~ uniform(0, 1).
// Reports intercept, beta and zero_prob, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_counts.stan

  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    vector[rows(y)] share = rough_share(y, -exp(eta));
    return (share .* (y - exp(eta)), share .* exp(eta));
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
  vector[N] share = rough_share(to_vector(y), -exp(eta_mode));
  #include include/zero_cells.stan
}
parameters {
  #include include/glm_parameters.stan
  real<offset=zero_mode, multiplier=zero_sd> logit_zero_raw;
}
transformed parameters {
  #include include/glm_effects.stan
  real zero_prob = inv_logit(logit_zero_raw);
}
model {
  #include include/glm_priors.stan
  #include include/cell_predictor.stan
  vector[C] log_zero = -exp(eta);
  target += dot_product(cell_y, eta) + dot_product(cell_positives, log_zero);
  #include include/zero_likelihood.stan
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    for (n in 1:N) {
      y_rep[n] = bernoulli_rng(zero_prob) ? 0 : count_rng(exp(eta_rep[n]));
    }
    for (n in 1:size(log_lik)) {
      log_lik[n] = inflate(y[n], poisson_log_lpmf(y[n] | eta[n]), zero_prob);
    }
  }
}
