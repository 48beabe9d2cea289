// The linear predictor of each cell.
vector[C] eta = cell_baseline + cell_design * theta_raw;
if (varying) {
  eta += group_effect[cell_group];
}
