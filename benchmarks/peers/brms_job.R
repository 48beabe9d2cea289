# Rscript brms_job.R write|predict MODELS.R [NAME...], in a folder that gets a subfolder for each model.
suppressMessages(library(brms))
invisible(loadNamespace("rstan"))  # defines the class stanfit
arguments <- commandArgs(TRUE)
source(arguments[2])
chosen <- if (length(arguments) > 2) arguments[-(1:2)] else names(models)
repeats <- 9

# brms takes draws from elsewhere as a stanfit. The columns have Stan's names, such as L[2,1].
with_draws <- function(fit, draws) {
  variables <- sub("\\[.*", "", names(draws))
  last <- names(draws)[!duplicated(variables, fromLast = TRUE)]
  dims <- lapply(strsplit(last, "[][,]"), function(parts) as.integer(parts[-1]))
  names(dims) <- unique(variables)
  count <- nrow(draws)
  sim <- list(
    samples = list(as.list(draws)), chains = 1, iter = count, thin = 1, warmup = 0, n_save = count, warmup2 = 0,
    permutation = list(seq_len(count)), pars_oi = names(dims), dims_oi = dims, fnames_oi = names(draws),
    n_flatnames = ncol(draws)
  )
  fit$fit <- new("stanfit", model_pars = names(dims), par_dims = dims, mode = 0L, sim = sim)
  rename_pars(fit)
}

write_numbers <- function(values, name) writeBin(as.double(values), paste0(name, ".f64"))

write_model <- function(fit) {
  writeLines(stancode(fit), "brms.stan")
  inputs <- standata(fit)
  rstan::stan_rdump(names(inputs), "brms.data.R", envir = list2env(inputs))
}

their_replicates <- function(fit) posterior_predict(fit, ntrys = 500)

their_log_lik <- function(fit) {
  is_apart <- is.mvbrmsformula(fit$formula) && !fit$formula$rescor
  if (is_apart) sapply(fit$formula$responses, function(each) log_lik(fit, resp = each)) else log_lik(fit)
}

write_predictions <- function(fit, name) {
  fit <- with_draws(fit, read.csv("sampled.csv", check.names = FALSE))
  source("../recipe.R", local = TRUE)
  inputs <- standata(fit)
  is_observed <- is.finite(inputs[[grep("^Y", names(inputs))[1]]])
  write_numbers(if (is.null(inputs$weights)) is_observed else inputs$weights, "copies")
  write_numbers(replicate(repeats, c(exact_replicates[[name]], their_replicates)[[1]](fit)), "replicates")
  write_numbers(c(exact_log_lik[[name]], their_log_lik)[[1]](fit), "log_lik")
}

for (name in chosen) {
  dir.create(name, showWarnings = FALSE)
  home <- setwd(name)
  fit <- suppressMessages(brm(models[[name]], d, empty = TRUE, save_pars = save_pars(all = TRUE)))
  if (arguments[1] == "write") write_model(fit) else write_predictions(fit, name)
  setwd(home)
}
