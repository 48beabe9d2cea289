// Transformed parameters. On the log scale, counts that are nearly Poisson would give phi a cliff that
// makes the sampler diverge; a softplus does not.
real phi = inv_square(dispersion_sd * log1p_exp(dispersion_raw));
jacobian += log_inv_logit(dispersion_raw);
