// Functions that prepare the predictors and find repeated rows.

// The prior sd of every coefficient of the whitened design.
real prior_sd() {
  return 2.5;
}

void require_finite(vector y) {
  for (n in 1:rows(y)) {
    if (is_nan(y[n]) || is_inf(y[n])) {
      reject("row ", n, " of the model's inputs holds ", y[n], "; every value must be finite");
    }
  }
}

// The sd of a continuous outcome, which sets the scale of its priors.
real outcome_scale(vector y) {
  require_finite(y);
  if (max(y) == min(y)) {
    reject("y is ", y[1], " in every row, so its spread cannot be estimated");
  }
  return sd(y - mean(y));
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

vector sum_by(vector x, array[] int id, int levels) {
  vector[levels] total = rep_vector(0, levels);
  for (n in 1:rows(x)) {
    total[id[n]] += x[n];
  }
  return total;
}

matrix sum_by(matrix x, array[] int id, int levels) {
  matrix[levels, cols(x)] total;
  for (k in 1:cols(x)) {
    total[:, k] = sum_by(x[:, k], id, levels);
  }
  return total;
}

array[] int sum_by(array[] int x, array[] int id, int levels) {
  array[levels] int total = rep_array(0, levels);
  for (n in 1:size(x)) {
    total[id[n]] += x[n];
  }
  return total;
}

vector count_by(array[] int id, int levels) {
  return sum_by(rep_vector(1, size(id)), id, levels);
}

// Column means by level; 0 for a level with no rows.
matrix mean_by(matrix x, array[] int id, int levels) {
  return diag_pre_multiply(inv(fmax(count_by(id, levels), 1)), sum_by(x, id, levels));
}

// A key that keeps every row apart if sums of x could overflow an integer, and none otherwise.
vector overflow_key(array[] int x) {
  return linspaced_vector(size(x), 1, size(x)) * (sum(to_vector(x)) > 2e9);
}

vector std_normal_vector_rng(int length) {
  return to_vector(normal_rng(rep_vector(0, length), 1));
}
