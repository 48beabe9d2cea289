// Transformed data: rows that agree in X, group and `cell_key` share a cell, and one likelihood term.
array[N] int cell = distinct(append_col(X, append_col(to_vector(group), cell_key)));
int C = max(cell);
array[C] int cell_row = representatives(cell);
matrix[C, P] cell_design = design[cell_row];
array[C] int cell_group = group[cell_row];
