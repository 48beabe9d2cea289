// Linear regression with an unpooled intercept for each group.
// y ~ normal(intercept + X * beta + group_effect[group], sigma)
// Priors: flat on beta and on each group's intercept; sigma ~ exponential(1), in units of sd(y).
// A predictor that is constant within every group has no estimate here, and is refused.
// Reports intercept (the mean of the groups' intercepts), beta, sigma and group_effect (which sums to 0).
functions {
  #include include/functions_design.stan
}
data {
  #include include/data_rows.stan
  vector[N] y;  // the outcome
  int<lower=1> J;  // the number of groups; inferred
  array[N] int<lower=1, upper=J> group;  // each row's group, as index(column); ppc default: index(1)
  #include include/data_log_lik.stan
}
transformed data {
  real unit = outcome_scale(y);
  real centre = mean(y);
  vector[J] group_rows = count_by(group, J);
  if (min(group_rows) == 0) {
    reject("group ", sort_indices_asc(group_rows)[1], " has no rows, so its intercept cannot be estimated");
  }
  if (N <= J + K) {
    reject(N, " rows are too few for ", J, " intercepts and ", K, " predictors");
  }
  array[J] int group_row = representatives(group);
  for (k in 1:K) {
    if (max(abs(X[:, k] - X[group_row[group], k])) <= 1e-10 * (max(X[:, k]) - min(X[:, k]))) {
      reject("column ", k, " of X is constant within every group, so the intercepts absorb it; remove it");
    }
  }
  // The slopes are those of the deviations from the group means.
  matrix[J, K] X_means = mean_by(X, group, J);
  vector[J] y_means = sum_by(y - centre, group, J) ./ group_rows;
  vector[N] y_within = y - centre - y_means[group];
  matrix[N, K + 1] design;
  matrix[K + 1, K + 1] to_user;
  (design, to_user) = whiten(X - X_means[group]);
  vector[K + 1] theta_fit = design' * y_within / N;
  real residual_sd = norm2(y_within - design * theta_fit) / sqrt(N - J - K);
  if (residual_sd < 1e-12 * unit) {
    reject("X and the groups predict y exactly, so sigma cannot be estimated");
  }
}
parameters {
  real<multiplier=inv_sqrt(N - J - K)> log_sigma_raw;
  vector[K] coefficient_raw;
}
transformed parameters {
  real sigma = residual_sd * exp(log_sigma_raw);
  jacobian += log_sigma_raw;
}
model {
  // The intercepts are integrated out here and drawn below; the slopes are in posterior sds.
  coefficient_raw ~ std_normal();
  sigma ~ exponential(1 / unit);
  target += -(N - J - K) * (log_sigma_raw + exp(-2 * log_sigma_raw) / 2);
}
generated quantities {
  real intercept;
  vector[K] beta;
  vector[J > 1 ? J : 0] group_effect;
  vector[N] y_rep;
  vector[with_log_lik ? N : 0] log_lik;
  {
    vector[K + 1] theta = theta_fit + sigma / sqrt(N) * append_row(0, coefficient_raw);
    vector[J] level = y_means + sigma * std_normal_vector_rng(J) ./ sqrt(group_rows);
    beta = tail(to_user * theta, K);
    vector[J] at_zero = level - X_means * beta;
    intercept = centre + mean(at_zero);
    if (J > 1) {
      group_effect = at_zero - mean(at_zero);
    }
    vector[N] eta = centre + level[group] + design * theta;
    vector[N] eta_rep = eta;
    #include include/normal_replicates.stan
  }
}
