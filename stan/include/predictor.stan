// The linear predictor of the observed rows (eta) and of their replicates (eta_rep).
// Needs `baseline`, its value when theta_raw is 0.
vector[N] eta = baseline + design * theta_raw;
vector[N] eta_rep = eta;
if (J > 1) {
  eta += group_effect[group];
  eta_rep = new_groups ? eta_rep + tau[1] * std_normal_vector_rng(J)[group] : eta;
}
