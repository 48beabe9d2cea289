// Transformed data: the distinct positive counts, and the coordinates of phi. Needs `phi_mode`.
array[N] int count_id = distinct(to_vector(y));
vector[max(count_id)] all_values = to_vector(y[representatives(count_id)]);
vector[max(count_id) - (min(y) == 0)] count_value = all_values[nonzero(all_values)];
vector[rows(count_value)] count_rows = count_by(count_id, max(count_id))[nonzero(all_values)];
// The dispersion is 1 / sqrt(phi). These are its rough estimate in posterior sds, and that sd.
real dispersion_z = 2 * sqrt(1 + dot_self(inv_logit(eta_mode - log(phi_mode))) / 3);
real dispersion_sd = inv_sqrt(phi_mode) / dispersion_z;
