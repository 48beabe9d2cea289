# Wage growth in panel data, example 2 of Lynch and Western (2004): four rival models of log wages.
# The data here are simulated, with the columns of the real ones; give those with --data.
data: data/wages.csv
model: linear

define:
  log_age: log(age / 22)
  young: log_wage[age == 22]
  old: log_wage[age == 35]
  common: intercept + dot(X, beta)
  predicted: common + effect_id[index(id)]

quantities:
  R2: 1 - var(log_wage - predicted) / var(log_wage)

models:
  pooled:
    formula: log_wage ~ log_age + exper + educ
    define: {predicted: common}
  fixed:
    model: fixed_effects
    formula: log_wage ~ log_age + exper + (1 | id)  # educ never changes within a man, so his intercept absorbs it
  intercepts:
    formula: log_wage ~ log_age + exper + educ + (1 | id)
  slopes:
    formula: log_wage ~ log_age + exper + educ + (1 + log_age | id)
    define:
      predicted: common + effect_id[index(id), "Intercept"] + effect_id[index(id), "log_age"] * log_age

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
