// Transformed data: the cells that hold a zero, and the coordinates of zero_prob. Needs `share`.
array[size(nonzero(cell_rows - cell_positives))] int zero_cell = nonzero(cell_rows - cell_positives);
vector[size(zero_cell)] cell_zeros = cell_rows[zero_cell] - cell_positives[zero_cell];
real positives = sum(cell_positives);
real zero_mode = logit((N - sum(share) + 1) / (N + 2));
real zero_sd = fmin(1, 2 / sqrt(N - sum(share) + 1));
