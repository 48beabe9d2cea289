// Bivariate probit regression for two 0/1 outcomes with correlated errors, such as competing risks.
// y1 = 1 when intercept1 + X * beta1 + e1 > 0, and y2 = 1 when intercept2 + X * beta2 + e2 > 0, where
// e1 and e2 are standard normal with correlation rho. A row may have both outcomes, and so may a
// replicate, even if no observed row does.
// Priors: normal(0, 2.5) on the coefficients of the standardised, decorrelated predictors, and on
// each probit at their means, less the probit of the overall rate; LKJ(2) on rho.
// Reports intercept1, beta1, intercept2, beta2 and rho.
functions {
  void require_finite(vector y) {
    for (n in 1:rows(y)) {
      if (is_nan(y[n]) || is_inf(y[n])) {
        reject("row ", n, " of the model's inputs holds ", y[n], "; every value must be finite");
      }
    }
  }

  // Returns (design, to_user). The design spans [1, X] with uncorrelated columns of mean square 1,
  // the first of them constant, and design * theta = [1, X] * (to_user * theta).
  tuple(matrix, matrix) whiten(matrix X) {
    int N = rows(X);
    int P = cols(X) + 1;
    matrix[N, P] design = rep_matrix(1, N, P);
    matrix[P, P] to_user = identity_matrix(P);
    if (P > N) {
      reject("X has ", P - 1, " columns and only ", N, " rows; it needs more rows than columns");
    }
    for (k in 1:(P - 1)) {
      vector[N] column = X[:, k];
      vector[P] recipe = one_hot_vector(P, k + 1);
      require_finite(column);
      if (max(column) == min(column)) {
        reject("column ", k, " of X is constant; remove it, since the model has its own intercept");
      }
      real spread = sd(column);
      // Gram-Schmidt, twice for accuracy. Stan's QR would add seconds to every build.
      for (pass in 1:2) {
        for (j in 1:k) {
          real overlap = dot_product(design[:, j], column) / N;
          column -= overlap * design[:, j];
          recipe -= overlap * to_user[:, j];
        }
      }
      real remaining = sqrt(dot_self(column) / N);
      if (remaining < 1e-7 * spread) {
        reject("column ", k, " of X is collinear with the intercepts and the columns before it; remove it");
      }
      design[:, k + 1] = column / remaining;
      to_user[:, k + 1] = recipe / remaining;
    }
    return (design, to_user);
  }

  // Numbers the distinct values of x from 1, in increasing order.
  array[] int distinct(vector x) {
    array[rows(x)] int order = sort_indices_asc(x);
    array[rows(x)] int id;
    id[order[1]] = 1;
    for (n in 2:rows(x)) {
      id[order[n]] = id[order[n - 1]] + (x[order[n]] != x[order[n - 1]]);
    }
    return id;
  }

  // Numbers the distinct rows of x from 1, with two sorts a column.
  array[] int distinct(matrix x) {
    array[rows(x)] int id = rep_array(1, rows(x));
    for (k in 1:cols(x)) {
      id = distinct(to_vector(id) * rows(x) + to_vector(distinct(x[:, k])));
    }
    return id;
  }

  // One row number for each value of id.
  array[] int representatives(array[] int id) {
    array[max(id)] int chosen;
    for (n in 1:size(id)) {
      chosen[id[n]] = n;
    }
    return chosen;
  }

  vector count_by(array[] int id, int levels) {
    vector[levels] total = rep_vector(0, levels);
    for (each in id) {
      total[each] += 1;
    }
    return total;
  }

  // One outcome's own probit regression, by Newton's method. It only chooses the sampler's coordinates.
  // Returns the mode, and a basis in which the posterior is about standard normal.
  tuple(vector, matrix) approximate(matrix design, real centre, vector y) {
    int P = cols(design);
    vector[P] theta = rep_vector(0, P);
    matrix[P, P] basis;
    for (iteration in 1:100) {
      vector[rows(y)] toward = fmax((2 * y - 1) .* (centre + design * theta), -30);
      vector[rows(y)] ratio = exp(-square(toward) / 2) ./ (sqrt(2 * pi()) * Phi(toward));
      matrix[P, P] precision = crossprod(diag_pre_multiply(sqrt(ratio .* (ratio + toward)), design));
      basis = mdivide_left_tri_low(cholesky_decompose(add_diag(precision, inv_square(2.5))), identity_matrix(P))';
      vector[P] step = basis' * (design' * ((2 * y - 1) .* ratio) - theta / square(2.5));
      if (dot_self(step) < 0.01) {
        break;
      }
      // Newton's method overshoots, so no row moves by more than two units.
      theta += fmin(1, 2 / max(abs(design * (basis * step)))) * basis * step;
    }
    return (theta, basis);
  }

  // Bivariate normal probabilities, by Gauss-Legendre quadrature of Plackett's identity
  //   P(Z1 < a, Z2 < b) = Phi(a) Phi(b) + the integral from 0 to rho of the density at (a, b).
  // Everything is written in z = atanh(rho). There the integrand stays smooth as rho nears -1 or 1, and
  // its exponent is linear in (a + b)^2 and (a - b)^2, so one matrix product serves every (a, b).

  // Element n holds the nodes and weights of the n-point rule on [0, 1], in its first n columns.
  array[] matrix legendre_rules() {
    int most = 110;  // enough for any rho that a double can tell from 1
    array[most] matrix[2, most] rules = rep_array(rep_matrix(0, 2, most), most);
    for (n in 1:most) {
      // Newton's method on the Legendre polynomial, evaluated by its recurrence.
      row_vector[n] x = cos(pi() * (linspaced_row_vector(n, 1, n) - 0.25) / (n + 0.5));
      row_vector[n] slope;
      for (iteration in 1:5) {
        row_vector[n] previous = rep_row_vector(1, n);
        row_vector[n] current = x;
        for (k in 2:n) {
          row_vector[n] next = ((2 * k - 1) * x .* current - (k - 1) * previous) / k;
          previous = current;
          current = next;
        }
        slope = n * (x .* current - previous) ./ (square(x) - 1);
        x -= current ./ slope;
      }
      rules[n, :, 1:n] = [(1 + x) / 2, inv((1 - square(x)) .* square(slope))];
    }
    return rules;
  }

  // P(Z1 < a, Z2 < b) - Phi(a) Phi(b), for each pair (a, b).
  vector dependence(vector a, vector b, real z, data array[] matrix rules) {
    // The fewest nodes that keep the relative error of ordinary probabilities near 1e-6.
    int n = 2;
    while (n < size(rules) && n < 2 + 5 * sqrt(abs(z)) + 4.5 * abs(z)) {
      n += 1;
    }
    row_vector[n] t = z * rules[n, 1, 1:n];
    row_vector[n] weight = z / (2 * pi()) * rules[n, 2, 1:n] ./ cosh(t);
    matrix[2, n] rates = -(1 + exp([-2 * t, 2 * t])) / 8;
    return exp(append_col(square(a + b), square(a - b)) * rates) * weight';
  }

  // log P(Z1 < a, Z2 < b) where a negative correlation makes it far smaller than Phi(a) Phi(b).
  // Integrating from rho = -1 instead of 0 leaves nothing to cancel.
  real log_remote_corner(real a, real b, real z, data array[] matrix rules) {
    real along = square(a + b) / 8;
    real across = square(a - b) / 8;
    // Beyond this length the integrand has fallen by a factor of exp(25).
    real length = fmin(25, log1p(25 * exp(2 * z) / (along + 1e-300)) / 2);
    row_vector[30] t = -z + length * rules[30, 1, 1:30];
    real integral = log_sum_exp(log(length / (2 * pi()) * rules[30, 2, 1:30] ./ cosh(t))
                                - along * (1 + exp(2 * t)) - across * (1 + exp(-2 * t)));
    real at_minus_one = Phi(fmin(a, b)) - Phi(-fmax(a, b));
    return at_minus_one > 0 ? log_sum_exp(integral, log(at_minus_one)) : integral;
  }

  // log P(sign1 * Z1 < sign1 * a[pair], sign2 * Z2 < sign2 * b[pair]), for signs of 1 or -1.
  // The four quadrants of a pair share one integral.
  vector log_quadrant(vector a, vector b, real z, array[] int pair, data vector sign1, data vector sign2,
                      data array[] matrix rules) {
    int C = size(pair);
    vector[C] h = sign1 .* a[pair];
    vector[C] k = sign2 .* b[pair];
    vector[C] independent = Phi(h) .* Phi(k);
    vector[C] p = independent + (sign1 .* sign2) .* dependence(a, b, z, rules)[pair];
    vector[C] log_p;
    for (c in 1:C) {
      if (p[c] >= 1e-3 * independent[c]) {
        log_p[c] = log(p[c]);
      } else {
        log_p[c] = log_remote_corner(h[c], k[c], sign1[c] * sign2[c] * z, rules);
      }
    }
    return log_p;
  }
}
data {
  int<lower=1> N;  // the number of rows; inferred
  int<lower=0> K;  // the number of predictors; inferred
  matrix[N, K] X;  // the predictors, without an intercept column; ppc default: cbind()
  array[N] int<lower=0, upper=1> y1;  // the first outcome, 0 or 1
  array[N] int<lower=0, upper=1> y2;  // the second outcome, 0 or 1
  int<lower=0, upper=1> with_log_lik;  // 1 writes each row's log likelihood; ppc default: nrow() <= 5000
}
transformed data {
  int P = K + 1;
  matrix[N, P] design;
  matrix[P, P] to_user;
  (design, to_user) = whiten(X);
  array[2] vector[N] outcome = {to_vector(y1), to_vector(y2)};
  vector[2] centre;
  array[2] vector[P] theta_mode;
  array[2] matrix[P, P] basis;
  for (i in 1:2) {
    centre[i] = inv_Phi((sum(outcome[i]) + 0.5) / (N + 1));
    tuple(vector[P], matrix[P, P]) rough = approximate(design, centre[i], outcome[i]);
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
    theta_raw[i] ~ normal(0, 2.5);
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
