# Wage growth in panel data, example 2 of Lynch and Western (2004): four rival models of log wages.
# The data here are simulated, with the columns of the real ones; give those with --data.
data: data/wages.csv

define:
  log_age: log(age / 22)
  young: y[age == 22]
  old: y[age == 35]
  common: intercept + dot(X, beta)
  predicted: common + group_effect[group]

inputs:
  y: log_wage
  X: cbind(log_age, exper, educ)
  group: index(id)

quantities:
  R2: 1 - var(y - predicted) / var(y)

models:
  pooled:
    model: linear
    inputs: {group: index(1)}
    define: {predicted: common}
  fixed:
    model: fixed_effects
    inputs:
      X: cbind(log_age, exper)  # educ never changes within a man, so his intercept absorbs it
  intercepts: linear
  slopes:
    model: varying_slopes
    inputs: {slope_on: log_age}
    define:
      predicted: common + group_effect[group] + slope_effect[group] * log_age

# Wages fan out with age, and none of the models follows them: these misfits are the finding.
discrepancies:
  # Figures 8 and 9
  - {name: growth_p10, stat: "quantile(old, 0.1) - quantile(young, 0.1)", gate: false}
  - {name: growth_p50, stat: "quantile(old, 0.5) - quantile(young, 0.5)", gate: false}
  - {name: growth_p90, stat: "quantile(old, 0.9) - quantile(young, 0.9)", gate: false}

  # The table of wages by age is the `observed` column of these.
  - {name: mean, stat: mean(y), by: age, gate: false}
  - {name: median, stat: median(y), by: age, gate: false}
  - {name: spread, stat: "quantile(y, 0.9) - quantile(y, 0.1)", by: age, gate: false}
  - {name: growth_mean, stat: mean(old) - mean(young), gate: false}
  - {name: growth_spread, stat: "diff(quantile(old, c(0.1, 0.9)) - quantile(young, c(0.1, 0.9)))", gate: false}
