// Transformed data: coordinates in which the posterior is close to standard normal for every tau.
// Needs `unit`, `baseline` and `row_trials`.
#include include/design.stan
int varying = J > 1;
vector[P] theta_mode;
vector[N] eta_mode;
real tau_mode;
vector[J] information;
vector[J] pull;
matrix[P, P] basis;  // one unit along a column is one posterior sd, at tau_mode
matrix[J, P] leverage;  // how a move along each column changes each group's pull
matrix[P, J] between;  // with `within`, gives each column's precision at any other tau
vector[P] within;
real log_tau_sd;
{
  matrix[J, P] means;
  (theta_mode, basis, eta_mode, tau_mode, information, pull, means)
      = approximate(design, baseline, unit, group, J, to_vector(y), row_trials);
  vector[J] pooling = inv(1 + information * square(tau_mode));
  // Rotate so that contrasts between groups, whose precision depends on tau, get their own columns.
  means *= basis;
  matrix[J, P] root = diag_pre_multiply(sqrt(information .* pooling), means);
  matrix[P, P] rotation = eigenvectors_sym(crossprod(root));
  basis *= rotation;
  means *= rotation;
  leverage = diag_pre_multiply(information, means);
  between = (leverage .* means)';
  within = fmax(1 - between * pooling, 1e-8);
  log_tau_sd = inv_sqrt(1 + 2 * dot_self(1 - pooling));
}
