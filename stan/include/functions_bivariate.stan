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
