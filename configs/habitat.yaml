# The whitethroat model, put to three further tests: its priors, its reliance on them, and fields that it has not seen.
# The data are simulated, with the columns of the real ones; give those with --data.
data: data/whitethroat.csv
model: poisson
formula: bp ~ scale(year) + scale(age) + I(scale(age)^2) + offset(log(size / 100)) + (1 | field)
priors:
  intercept: normal(0, 1)
  beta: normal(0, 0.25)
  tau_field: exponential(3)

prior_checks:
  - {name: pairs_per_field, stat: median(y), within: [0, 10]}

sensitivity: true
quantities:
  yearly_growth: exp(beta["scale(year)"] / sd(year))

holdout: {by: field}
discrepancies: [default_checks, zeros]
