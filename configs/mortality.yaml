# Competing risks of death, example 1 of Lynch and Western (2004): circulatory disease (csd) or another cause (ocd).
# The data here are simulated, with the columns of the real ones; give those with --data.
data: data/mortality.csv
model: bivariate_probit

define:
  cells: c(sum(outcome == 1), sum(outcome == 2), sum(outcome == 3))

inputs:
  y1: csd
  y2: ocd
  X: cbind(age, male, nonwhite, smoking, educ)

outcomes:
  csd: y1_rep
  ocd: y2_rep
  outcome: 1 + y1_rep + 2 * y2_rep  # 1 survived, 2 csd, 3 ocd; a replicate can be 4, both

# Table 2's last column is P(> 0) of these.
quantities:
  intercept_contrast: intercept1 - intercept2
  contrast: beta1 - beta2

discrepancies:
  - name: double_classifications  # Figure 2
    stat: sum(outcome == 4)
  - name: cell_chi_square  # Figure 3
    stat: chi_square(cells, observed(cells), observed(cells))
    against: 5.991
  - name: log_odds_ratio  # Figure 4
    stat: logit(mean(csd)) - logit(mean(ocd))

  # Figure 5
  - name: csd_by_sex
    stat: odds_ratio(csd, male == 1, male == 0)
  - name: ocd_by_sex
    stat: odds_ratio(ocd, male == 1, male == 0)

  # Figure 6. The model is linear in smoking, which these are meant to question.
  - {name: csd_smoking_1v0, stat: "odds_ratio(csd, smoking == 1, smoking == 0)", gate: false}
  - {name: csd_smoking_2v0, stat: "odds_ratio(csd, smoking == 2, smoking == 0)", gate: false}
  - {name: csd_smoking_2v1, stat: "odds_ratio(csd, smoking == 2, smoking == 1)", gate: false}
  - {name: ocd_smoking_1v0, stat: "odds_ratio(ocd, smoking == 1, smoking == 0)", gate: false}
  - {name: ocd_smoking_2v0, stat: "odds_ratio(ocd, smoking == 2, smoking == 0)", gate: false}
  - {name: ocd_smoking_2v1, stat: "odds_ratio(ocd, smoking == 2, smoking == 1)", gate: false}

plots:
  - kind: miss_rate  # Figure 7
    outcome: outcome
