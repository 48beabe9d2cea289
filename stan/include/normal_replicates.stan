// Needs eta and eta_rep.
y_rep = to_vector(normal_rng(eta_rep, sigma));
if (with_log_lik) {
  log_lik = -0.5 * square((y - eta) / sigma) - log(sigma * sqrt(2 * pi()));
}
