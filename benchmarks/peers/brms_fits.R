# Rscript brms_fits.R JOB.json CORES. Each case's summary and times go to NAME.json.
suppressMessages(library(brms))
arguments <- commandArgs(TRUE)
options(brms.backend = "cmdstanr", mc.cores = as.integer(arguments[2]))

if (arguments[1] == "epilepsy") {
  write.csv(epilepsy, "epilepsy.csv", row.names = FALSE)
  quit()
}

timed <- function(expression) system.time(expression)[["elapsed"]]

for (case in jsonlite::read_json(arguments[1])) {
  data <- read.csv(case$data)
  formula <- do.call(bf, lapply(case$formulas, as.formula))
  priors <- Reduce(`+`, lapply(case$priors, do.call, what = set_prior), empty_prior())
  fit <- brm(formula, data, eval(parse(text = case$family)), priors, seed = 1, refresh = 0, silent = 2)
  found <- list()
  if (case$then == "check") {
    loo(fit)
    for (type in c("rootogram", "pit_ecdf", "stat")) ggplot2::ggsave(paste0(type, ".png"), pp_check(fit, type), dpi = 180)
  } else if (case$then == "kfold") {
    found$seconds <- timed(scores <- kfold(fit, folds = data$fold, chains = 4, refresh = 0, silent = 2))
    found$elpd <- scores$estimates["elpd_kfold", "Estimate"]
  } else {
    # A second fit is timed, since it needs no build.
    found$seconds <- timed(fit <- update(fit, recompile = FALSE, seed = 2, refresh = 0, silent = 2))
    draws <- posterior::subset_draws(as_draws(fit), "^(b_|sd_|cor_|ar|sigma|shape|phi|nu|alpha|zi|hu)", regex = TRUE)
    found$summary <- posterior::summarise_draws(draws, "median", "sd", "ess_bulk")
  }
  jsonlite::write_json(found, paste0(case$name, ".json"), auto_unbox = TRUE, digits = NA)
}
