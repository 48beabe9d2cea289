// Transformed data: the least squares fit, and the terms of `squares` that do not involve groups.
real unit = outcome_scale(y);
real centre = mean(y);
vector[N] baseline = rep_vector(centre, N);
#include include/design.stan
vector[P] theta_fit = design' * (y - centre) / (N * square(unit));
matrix[N, P + 1] A = append_col(design, y - centre - design * theta_fit);
real residual_sd = N > P ? norm2(A[:, P + 1]) / sqrt(N - P) : unit;
if (residual_sd < 1e-12 * unit) {
  reject("X predicts y exactly, so sigma cannot be estimated");
}
int entries = choose(P + 2, 2);
vector[entries] prior_squares = pack(crossprod(append_col(identity_matrix(P), -theta_fit) / prior_sd()));
vector[J] group_rows = count_by(group, J);
matrix[J, P + 1] group_means = mean_by(A, group, J);
