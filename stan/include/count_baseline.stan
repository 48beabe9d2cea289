// Transformed data: priors are centred on the overall rate.
require_finite(log_exposure);
real unit = 1;
real centre = log(sum(to_vector(y)) + 0.5) - log_sum_exp(log_exposure);
vector[N] baseline = centre + log_exposure;
vector[N] row_trials = rep_vector(1, N);
