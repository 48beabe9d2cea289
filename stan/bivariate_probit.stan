// Bivariate probit regression for two 0/1 outcomes with correlated errors, such as competing risks.
// y1 = 1 when intercept1 + X * beta1 + e1 > 0, and y2 = 1 when intercept2 + X * beta2 + e2 > 0, where
// e1 and e2 are standard normal with correlation rho. A row may have both outcomes, and so may a
// replicate, even if no observed row does.
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// each probit at their means, less the probit of the overall rate; LKJ(2) on rho.
// Reports intercept1, beta1, intercept2, beta2 and rho.
functions {
  #include include/functions_design.stan
  #include include/functions_bivariate.stan

  // Each outcome's own probit regression, which sets the sampler's coordinates.
  tuple(vector, vector) working(vector eta, vector y, vector trials) {
    vector[rows(y)] toward = fmax((2 * y - 1) .* eta, -30);
    vector[rows(y)] ratio = exp(-square(toward) / 2) ./ (sqrt(2 * pi()) * Phi(toward));
    return ((2 * y - 1) .* ratio, ratio .* (ratio + toward));
  }

  #include include/functions_approximate.stan
}
data {
  #include include/data_rows.stan
  array[N] int<lower=0, upper=1> y1;  // the first outcome, 0 or 1
  array[N] int<lower=0, upper=1> y2;  // the second outcome, 0 or 1
  #include include/data_log_lik.stan
}
transformed data {
  real unit = 1;
  #include include/design.stan
  array[2] vector[N] outcome = {to_vector(y1), to_vector(y2)};
  vector[2] centre;
  array[2] vector[P] theta_mode;
  array[2] matrix[P, P] basis;
  for (i in 1:2) {
    centre[i] = inv_Phi((sum(outcome[i]) + 0.5) / (N + 1));
    tuple(vector[P], matrix[P, P], vector[N], real, vector[1], vector[1], matrix[1, P]) rough
        = approximate(design, rep_vector(centre[i], N), unit, rep_array(1, N), 1, outcome[i], rep_vector(1, N));
    theta_mode[i] = rough.1;
    basis[i] = rough.2;
  }
  // Rows with the same predictors share a pattern; with the same outcomes too, a cell.
  array[N] int pattern = distinct(X);
  int M = max(pattern);
  matrix[M, P] pattern_design = design[representatives(pattern)];
  array[N] int cell = distinct(4 * to_vector(pattern) + 2 * outcome[1] + outcome[2]);
  int C = max(cell);
  array[C] int cell_row = representatives(cell);
  array[C] int cell_pattern = pattern[cell_row];
  vector[C] cell_rows = count_by(cell, C);
  vector[C] sign1 = 2 * outcome[1][cell_row] - 1;
  vector[C] sign2 = 2 * outcome[2][cell_row] - 1;
  array[110] matrix[2, 110] rules = legendre_rules();
  // About the posterior sd of atanh(rho), from the rarest of the four combinations of outcomes.
  real z_sd = inv_sqrt(4 + 4 * min(count_by(to_int(to_array_1d(1 + 2 * outcome[1] + outcome[2])), 4)));
}
parameters {
  array[2] vector[P] coefficient_raw;
  real<multiplier=z_sd> z_raw;
}
transformed parameters {
  array[2] vector[P] theta_raw;
  for (i in 1:2) {
    theta_raw[i] = theta_mode[i] + basis[i] * coefficient_raw[i];
  }
}
model {
  for (i in 1:2) {
    theta_raw[i] ~ normal(0, prior_sd());
  }
  target += -4 * log(cosh(z_raw));  // 1 - rho^2 for the prior, and again for the Jacobian
  target += dot_product(cell_rows, log_quadrant(centre[1] + pattern_design * theta_raw[1],
                                                centre[2] + pattern_design * theta_raw[2],
                                                z_raw, cell_pattern, sign1, sign2, rules));
}
generated quantities {
  real intercept1 = centre[1] + to_user[1] * theta_raw[1];
  vector[K] beta1 = tail(to_user * theta_raw[1], K);
  real intercept2 = centre[2] + to_user[1] * theta_raw[2];
  vector[K] beta2 = tail(to_user * theta_raw[2], K);
  real rho = tanh(z_raw);
  array[N] int y1_rep;
  array[N] int y2_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    vector[M] a = centre[1] + pattern_design * theta_raw[1];
    vector[M] b = centre[2] + pattern_design * theta_raw[2];
    // Lay the two events on [0, 1], overlapping by the probability of both, and draw one uniform a row.
    vector[M] first_ends = Phi(a);
    vector[M] second_starts = first_ends .* Phi(-b) - dependence(a, b, z_raw, rules);
    vector[M] second_ends = second_starts + Phi(b);
    for (n in 1:N) {
      real u = uniform_rng(0, 1);
      y1_rep[n] = u < first_ends[pattern[n]];
      y2_rep[n] = u > second_starts[pattern[n]] && u < second_ends[pattern[n]];
    }
    if (with_log_lik) {
      log_lik = log_quadrant(a, b, z_raw, cell_pattern, sign1, sign2, rules)[cell];
    }
  }
}
