# Whitethroat breeding pairs in wildflower fields: chapter 16 of Korner-Nievergelt et al.
# The data here are simulated, with the columns of the real ones; give those with --data.
data: data/whitethroat.csv
model: poisson
formula: bp ~ scale(year) + poly(age, 3) + scale(size) + offset(log(hectares)) + (1 | field)

define:
  hectares: size / 100
  density: bp / hectares

discrepancies:
  - name: zeros
    stat: zeros(y)
  - name: q90
    stat: quantile(y, 0.9)
  - name: age_of_best_fields  # the mean age of the tenth of the fields with the highest density
    stat: mean(age[density >= quantile(density, 0.9)])

plots:
  - histograms
  - {kind: map, x: X, y: Y}
