int<lower=1> N;  // the number of rows; inferred
int<lower=0> K;  // the number of predictors; inferred
matrix[N, K] X;  // the predictors, without an intercept column; ppc default: cbind()
