# Two more checks that Korner-Nievergelt et al. suggest, on simulated weather and a Stan program of your own.
# The columns rain and wind are bound by their names, and checked against rain_rep and wind_rep.
data: data/weather.csv
model: programs/weather.stan

discrepancies:
  - mean(rain)  # the model fits this by construction, and the run says so
  - stat: switches(rain)  # wet days come in spells, so the data switch less often than the replicates
    gate: false
  - stat: asymmetry(wind)  # from the 10%, 50% and 90% quantiles
    gate: false
