// The terms that involve zero_prob. Needs `log_zero`, each cell's log probability of 0 before inflation.
// A zero has probability zero_prob * (1 + exp(log_zero - logit(zero_prob))). Each + 1 is the uniform prior.
target += (N - positives + 1) * log_inv_logit(logit_zero_raw) + (positives + 1) * log1m_inv_logit(logit_zero_raw);
target += dot_product(cell_zeros, log1p_exp(log_zero[zero_cell] - logit_zero_raw));
