// Linear regression in which each group has its own intercept and its own slope on one variable.
// y ~ normal(intercept + X * beta + group_effect[group] + slope_effect[group] .* slope_on, sigma)
// The two effects are bivariate normal with mean 0, so give slope_on as a column of X too.
// Priors, in units of sd(y): normal(0, 2.5) on the coefficients of the standardised, decorrelated
// predictors, and on the mean at their means, less mean(y); exponential(1) on sigma, on the sd of the
// groups at mean(slope_on), and on the sd of their slopes per sd(slope_on); LKJ(2) on the correlation
// of those two.
// Reports intercept, beta, sigma, group_effect, slope_effect, their sds tau and tau_slope, and their
// correlation rho. group_effect, tau and rho describe the groups where slope_on is 0.
functions {
  #include include/functions_design.stan
  #include include/functions_normal.stan

  // Rotate a group's rows so that only two involve its effects: their mean, and their trend in slope_on.
  // Those two have covariance V = sigma^2 I + R Sigma R', where R' R is the group's G = [1, s]' [1, s].
  // Both det(V) and det(V) * inverse(V) are linear in the five terms returned here.
  vector variance_terms(real sigma, vector sds, real correlation) {
    return [square(sigma), square(sds[1]), correlation * prod(sds), square(sds[2]),
            square(prod(sds) / sigma) * (1 - square(correlation))]';
  }

  // Adds up `squares`, given each kind of group's weight, sigma^2 / det(V).
  matrix total_squares(vector terms, vector weight, data vector prior_squares, data vector within,
                       data matrix between, int order) {
    matrix[rows(within), 4] by_term = to_matrix(between * weight, rows(within), 4);
    return unpack(prior_squares + (within + by_term * head(terms, 4)) / terms[1], order);
  }
}
data {
  #include include/data_rows.stan
  vector[N] y;  // the outcome
  vector[N] slope_on;  // the variable whose slope varies by group
  int<lower=1> J;  // the number of groups; inferred
  array[N] int<lower=1, upper=J> group;  // each row's group, as index(column)
  int<lower=0, upper=1> new_groups;  // 1 replicates with fresh group effects; ppc default: 0
  #include include/data_log_lik.stan
}
transformed data {
  if (J == 1) {
    reject("varying slopes need at least two groups; give group as index(column)");
  }
  require_finite(slope_on);
  if (max(slope_on) == min(slope_on)) {
    reject("slope_on is constant, so it has no slope");
  }
  #include include/least_squares.stan
  real s_centre = mean(slope_on);
  real s_scale = sd(slope_on - s_centre);
  vector[N] s = (slope_on - s_centre) / s_scale;
  vector[J] s_mean = sum_by(s, group, J) ./ fmax(group_rows, 1);
  vector[J] s_squares = sum_by(square(s - s_mean[group]), group, J);
  // Each group's [1, s - s_mean]' * A.
  matrix[J, P + 1] group_sums = sum_by(A, group, J);
  matrix[J, P + 1] group_trends = sum_by(diag_pre_multiply(s - s_mean[group], A - group_means[group]), group, J);
  matrix[J, P + 1] group_slopes = diag_pre_multiply(inv(fmax(s_squares, 1e-20)), group_trends);
  vector[entries] within = pack(crossprod(
      A - group_means[group] - diag_pre_multiply(s - s_mean[group], group_slopes[group])));

  // Groups with the same G have the same covariance, so their squares are summed here.
  array[J] int kind = distinct(round(1e12 * append_col(group_rows, append_col(s_mean, s_squares))));
  int S = max(kind);
  vector[S] kind_groups = count_by(kind, S);
  matrix[S, 5] determinant_by_term;  // times the terms, det(V) / sigma^2
  matrix[4 * entries, S] between = rep_matrix(0, 4 * entries, S);
  for (j in 1:J) {
    real n = group_rows[j];
    real m = s_mean[j];
    real q = s_squares[j];
    determinant_by_term[kind[j]] = [1, n, 2 * n * m, n * square(m) + q, n * q];
    row_vector[P + 1] level = group_means[j];
    row_vector[P + 1] slope = group_slopes[j];
    row_vector[P + 1] at_centre = level - m * slope;
    between[:, kind[j]] += to_vector([
        pack(n * level' * level + q * slope' * slope)',
        n * q * pack(slope' * slope)',
        -n * q * pack(at_centre' * slope + slope' * at_centre)',
        n * q * pack(at_centre' * at_centre)']');
  }
}
parameters {
  real<lower=0> sigma_raw;
  vector<lower=0>[2] sds_raw;
  real<lower=-1, upper=1> rho_raw;
}
transformed parameters {
  real sigma = residual_sd * sigma_raw;
}
model {
  vector[2] sds = residual_sd * sds_raw;
  sigma ~ exponential(1 / unit);
  sds ~ exponential(1 / unit);
  target += log1m(square(rho_raw));
  vector[5] terms = variance_terms(sigma, sds, rho_raw);
  vector[S] weight = inv(determinant_by_term * terms);
  target += integrate_coefficients(total_squares(terms, weight, prior_squares, within, between, P + 1));
  target += dot_product(kind_groups, log(weight)) / 2 - (N - J) * log(sigma);
}
generated quantities {
  vector[P] theta_raw;
  vector[1] tau;  // a vector, to have the name it has in the other models
  real tau_slope;
  real rho;
  vector[J] group_effect;
  vector[J] slope_effect;
  vector[N] y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    vector[2] sds = residual_sd * sds_raw;
    vector[5] terms = variance_terms(sigma, sds, rho_raw);
    vector[S] weight = inv(determinant_by_term * terms);
    vector[P] theta_step = coefficient_step(total_squares(terms, weight, prior_squares, within, between, P + 1),
                                            std_normal_vector_rng(P));
    theta_raw = theta_fit + theta_step;

    // Each group's two effects have covariance inverse(inverse(Sigma) + G / sigma^2), written out.
    vector[J] moment = group_rows .* s_mean;
    vector[J] scale = terms[1] * weight[kind];
    vector[J] v11 = scale .* (terms[2] + terms[5] * (moment .* s_mean + s_squares));
    vector[J] v12 = scale .* (terms[3] - terms[5] * moment);
    vector[J] v22 = scale .* (terms[4] + terms[5] * group_rows);
    vector[J] pull1 = group_sums * append_row(-theta_step, 1) / terms[1];
    vector[J] pull2 = group_trends * append_row(-theta_step, 1) / terms[1] + s_mean .* pull1;
    vector[J] shared = std_normal_vector_rng(J) ./ sqrt(v11);
    vector[J] own = std_normal_vector_rng(J) .* sqrt(terms[1] * terms[5] * scale ./ v11);
    vector[J] level = v11 .* (pull1 + shared) + v12 .* pull2;
    vector[J] slope = v12 .* (pull1 + shared) + v22 .* pull2 + own;

    slope_effect = slope / s_scale;
    group_effect = level - s_centre * slope_effect;
    tau_slope = sds[2] / s_scale;
    real along_slope = rho_raw * sds[1] - s_centre * tau_slope;
    real across_slope = sqrt(1 - square(rho_raw)) * sds[1];
    tau[1] = hypot(along_slope, across_slope);
    rho = along_slope / tau[1];

    vector[N] population = baseline + design * theta_raw;
    vector[N] eta = population + level[group] + slope[group] .* s;
    if (new_groups) {
      shared = std_normal_vector_rng(J);
      slope = sds[2] * shared;
      level = rho_raw * sds[1] * shared + across_slope * std_normal_vector_rng(J);
    }
    vector[N] eta_rep = new_groups ? population + level[group] + slope[group] .* s : eta;
    #include include/normal_replicates.stan
  }
  #include include/report.stan
}
