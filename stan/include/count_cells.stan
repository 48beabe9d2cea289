// Transformed data: what the likelihoods other than the Poisson need of each cell and each count.
vector[N] cell_key = log_exposure;
#include include/cells.stan
vector[C] cell_baseline = baseline[cell_row];
vector[C] cell_y = sum_by(to_vector(y), cell, C);
vector[C] cell_rows = count_by(cell, C);
vector[C] cell_positives = sum_by(fmin(to_vector(y), 1), cell, C);
