// Normal models integrate out the coefficients and group effects, sample the variances, and draw the
// rest from their exact conditional distribution in the generated quantities.
//
// Let A = [design, least squares residual], and V the covariance of y given the coefficients. All that
// is needed of the data is `squares` = A' * inverse(V) * A, plus the prior's term: for a step d from
// least squares, minus twice the log posterior is [d, -1] * squares * [d, -1]'.

// The part of the log marginal likelihood that depends on `squares`.
real integrate_coefficients(matrix squares) {
  int P = rows(squares) - 1;
  vector[P + 1] root = diagonal(cholesky_decompose(squares));
  return -sum(log(head(root, P))) - square(root[P + 1]) / 2;
}

// A posterior draw of the step from least squares, given standard normal noise.
vector coefficient_step(matrix squares, vector noise) {
  int P = rows(squares) - 1;
  matrix[P + 1, P + 1] L = cholesky_decompose(squares);
  return mdivide_right_tri_low(L[P + 1, 1:P] + noise', L[1:P, 1:P])';
}

// A symmetric matrix is summed as its lower triangle, which halves the work.
vector pack(matrix x) {
  vector[choose(rows(x) + 1, 2)] packed;
  int done = 0;
  for (i in 1:rows(x)) {
    packed[(done + 1):(done + i)] = x[i, 1:i]';
    done += i;
  }
  return packed;
}

matrix unpack(vector packed, int order) {
  matrix[order, order] x;
  int done = 0;
  for (i in 1:order) {
    for (j in 1:i) {
      x[i, j] = packed[done + j];
      x[j, i] = packed[done + j];
    }
    done += i;
  }
  return x;
}
