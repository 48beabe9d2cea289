// Negative binomial regression with extra zeros, with an offset and optional varying intercepts.
// y is 0 with probability zero_prob, and otherwise neg_binomial_2(mu, phi), with
// mu = exp(log_exposure + intercept + X * beta + group_effect[group])
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// the log rate at their means, less the overall log rate; group_effect ~ normal(0, tau);
// tau ~ exponential(1); 1 / sqrt(phi) ~ exponential(1); zero_prob ~ uniform(0, 1).
// Reports intercept, beta, phi and zero_prob, and with groups tau and group_effect.
functions {
  #include include/functions_design.stan
  #include include/functions_counts.stan

  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    tuple(real, vector[rows(y)]) rough = rough_phi_and_share(eta, y);
    return overdispersed_working(eta, y, rough.1, rough.2);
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
  real phi_mode;
  vector[N] share;
  (phi_mode, share) = rough_phi_and_share(eta_mode, to_vector(y));
  #include include/phi_coordinates.stan
  #include include/zero_cells.stan
}
parameters {
  #include include/glm_parameters.stan
  real<offset=dispersion_z> dispersion_raw;
  real<offset=zero_mode, multiplier=zero_sd> logit_zero_raw;
}
transformed parameters {
  #include include/glm_effects.stan
  #include include/phi.stan
  real zero_prob = inv_logit(logit_zero_raw);
}
model {
  #include include/glm_priors.stan
  target += exponential_lupdf(inv_sqrt(phi) | 1);
  #include include/cell_predictor.stan
  vector[C] log_odds = eta - log(phi);
  vector[C] log_total = log1p_exp(log_odds);
  vector[C] log_zero = -phi * log_total;
  target += dot_product(cell_y, log_odds) - dot_product(cell_y, log_total) + dot_product(cell_positives, log_zero);
  target += -dot_product(count_rows, lbeta(count_value, phi));
  #include include/zero_likelihood.stan
}
generated quantities {
  #include include/report.stan
  array[N] int y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    #include include/predictor.stan
    for (n in 1:N) {
      y_rep[n] = bernoulli_rng(zero_prob) ? 0 : count_rng(exp(eta_rep[n]), phi);
    }
    for (n in 1:size(log_lik)) {
      log_lik[n] = inflate(y[n], neg_binomial_2_log_lpmf(y[n] | eta[n], phi), zero_prob);
    }
  }
}
