theta_raw ~ normal(0, prior_sd());
if (varying) {
  tau ~ exponential(1 / unit);
  group_effect ~ normal(0, tau[1]);
}
