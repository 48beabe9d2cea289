// Transformed data: priors are centred on the overall log odds, and each cell is one binomial count.
real unit = 1;
vector[N] row_trials = to_vector(trials);
real centre = logit((sum(to_vector(y)) + 0.5) / (sum(row_trials) + 1));
vector[N] baseline = rep_vector(centre, N);
#include include/glm_coordinates.stan
vector[N] cell_key = rep_vector(0, N);
#include include/cells.stan
vector[C] cell_baseline = baseline[cell_row];
vector[C] cell_y = sum_by(to_vector(y), cell, C);
vector[C] cell_trials = sum_by(row_trials, cell, C);
