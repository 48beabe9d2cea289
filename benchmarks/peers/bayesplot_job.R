# The job as a user of cmdstanr and bayesplot would write it: bayesplot_job.R EXECUTABLE CORES CSV...
suppressMessages({
  library(cmdstanr)
  library(bayesplot)
})
arguments <- commandArgs(trailingOnly = TRUE)
skewness <- function(x) mean((x - mean(x))^3) / mean((x - mean(x))^2)^1.5
model <- cmdstan_model(exe_file = arguments[1])

for (file in arguments[-(1:2)]) {
  table <- read.csv(file)
  out <- file.path("bayesplot-results", basename(file))
  dir.create(out, recursive = TRUE, showWarnings = FALSE)
  save <- function(name, plot) ggplot2::ggsave(file.path(out, paste0(name, ".png")), plot, width = 6.4, height = 4, dpi = 180)
  X <- as.matrix(table[grep("^x[0-9]", names(table))])
  y <- table$y
  fit <- model$sample(list(N = length(y), K = ncol(X), X = X, y = y), seed = 1,
                      parallel_chains = as.integer(arguments[2]), refresh = 0)
  write.csv(fit$summary(c("alpha", "beta", "sigma")), file.path(out, "parameters.csv"))
  y_rep <- unclass(fit$draws("y_rep", format = "matrix"))
  p_values <- sapply(c("sd", "min", "max", "median", "skewness"), function(name) {
    plot <- ppc_stat(y, y_rep, stat = name, bins = 40)
    save(name, plot)
    mean(plot$data$value >= match.fun(name)(y))
  })
  write.csv(p_values, file.path(out, "pvalues.csv"))
  save("density", ppc_dens_overlay(y, y_rep[1:50, ]))
  save("pit", ppc_pit_ecdf(y, y_rep, plot_diff = TRUE, K = 100))
}
