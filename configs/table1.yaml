# Table 1 and Figure 1 of Lynch and Western (2004): a regression on 12 points, with a known error sd.
data: data/table1.csv
model: linear_known_sigma

define:
  line: intercept + dot(X, beta)

inputs:
  X: cbind(x)
  sigma: 2.19362  # the residual standard error

# The table's fitted values and classical interval. Its predictive intervals are in pointwise.csv.
quantities:
  y_hat: line
  y_hat_minus_2s: line - 2 * sigma
  y_hat_plus_2s: line + 2 * sigma

# The paper's "minimum" and "maximum" are fixed rows, not the extremes of each replicate.
discrepancies:
  - name: minimum
    stat: (y[1] + y[2]) / 2
  - name: maximum
    stat: y[9]

plots:
  - kind: intervals
    x: x
