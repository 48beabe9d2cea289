// A normal approximation to the posterior of a regression with varying intercepts. It only chooses
// the sampler's coordinates: a poor approximation costs time, and leaves the posterior as it is.
//
// The model defines working(eta, y, trials), which returns each row's score and information: the
// first derivative of its log likelihood in eta, and a positive stand-in for minus the second.

// A matrix B for which B' * precision * B is the identity.
matrix unit_basis(matrix precision) {
  return mdivide_left_tri_low(cholesky_decompose(precision), identity_matrix(rows(precision)))';
}

// Finds the mode by Newton's method, updating tau between steps. Returns, at the mode:
//   1. the coefficients;
//   2. the unit basis of their precision, with the group effects integrated out;
//   3. the linear predictor;
//   4. tau;
//   5. each group's information;
//   6. each group's pull: its information times its unpooled effect;
//   7. each group's information-weighted mean of the design.
tuple(vector, matrix, vector, real, vector, vector, matrix) approximate(
    matrix design, vector baseline, real unit, array[] int group, int J, vector y, vector trials) {
  int N = rows(design);
  int P = cols(design);
  vector[P] theta = rep_vector(0, P);
  matrix[P, P] basis;
  vector[N] eta = baseline;
  real tau = J > 1 ? unit : 0;
  vector[J] effect = rep_vector(0, J);
  vector[J] information;
  vector[J] pull;
  matrix[J, P] means;
  for (iteration in 1:100) {
    vector[N] score;
    vector[N] weight;
    (score, weight) = working(eta, y, trials);
    information = sum_by(weight, group, J) + 1e-12 / square(unit);
    pull = sum_by(score, group, J) + information .* effect;
    means = diag_pre_multiply(inv(information), sum_by(diag_pre_multiply(weight, design), group, J));
    matrix[N, P] within = design - means[group];
    vector[J] pooling = inv(1 + information * square(tau));
    matrix[N + J, P] root = diag_pre_multiply(sqrt(append_row(weight, information .* pooling)),
                                              append_row(within, means));
    basis = unit_basis(add_diag(crossprod(root), inv_square(prior_sd())));

    vector[P] gradient = within' * score + means' * (pooling .* pull) - theta / square(prior_sd());
    vector[P] theta_step = basis * (basis' * gradient);
    vector[J] effect_step = square(tau) * pooling .* (pull - information .* (means * theta_step)) - effect;
    vector[N] eta_step = design * theta_step + effect_step[group];
    if (iteration > 3 && dot_product(weight, square(eta_step)) < 0.01) {
      break;
    }
    // Newton's method overshoots on log and logit scales, so no row moves by more than two units.
    real damping = fmin(1, 2 * unit / max(abs(eta_step)));
    theta += damping * theta_step;
    effect += damping * effect_step;
    eta += damping * eta_step;
    if (J > 1) {
      // The floor is about the smallest variance that the data can tell from 0.
      real variance_floor = inv(mean(information) * sqrt(J) + inv_square(unit));
      tau = sqrt(fmax(dot_self(effect) / (sum(1 - pooling) + 1e-6), variance_floor));
    }
  }
  return (theta, basis, eta, tau, information, pull, means);
}
