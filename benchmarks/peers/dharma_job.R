# DHARMa's tests on a maximum-likelihood fit to each file: dharma_job.R MODEL HAS_GROUPS CORES OUT CSV...
suppressMessages({
  library(DHARMa)
  library(lme4)
})
arguments <- commandArgs(trailingOnly = TRUE)
family <- list(linear = gaussian(), poisson = poisson(), logistic = binomial())[[arguments[1]]]
has_groups <- arguments[2] == "1"
# testCategorical writes on the current plot even when told to draw none.
pdf(NULL)
plot.new()

fit_to <- function(table) {
  formula <- as.formula(paste("y ~ x + w", if (has_groups) "+ (1 | g)", if (!is.null(table$exposure)) "+ offset(log(exposure))"))
  if (arguments[1] == "linear") {
    if (has_groups) lmer(formula, table) else lm(formula, table)
  } else {
    if (has_groups) glmer(formula, table, family) else glm(formula, family, table)
  }
}

p_values <- function(file) {
  table <- read.csv(file)
  simulated <- simulateResiduals(suppressMessages(fit_to(table)))
  groups <- testCategorical(simulated, factor(table$g), plot = FALSE)
  c(
    uniformity = testUniformity(simulated, plot = FALSE)$p.value,
    dispersion = testDispersion(simulated, plot = FALSE)$p.value,
    outliers = suppressMessages(testOutliers(simulated, type = "binomial", plot = FALSE))$p.value,
    zeros = if (arguments[1] == "poisson") testZeroInflation(simulated, plot = FALSE)$p.value else NA,
    along_x = testQuantiles(simulated, table$x, plot = FALSE)$p.value,
    along_w = testQuantiles(simulated, table$w, plot = FALSE)$p.value,
    group_variances = groups$homogeneity$`Pr(>F)`[1],
    time = testTemporalAutocorrelation(simulated, table$day, plot = FALSE)$p.value
  )
}

rows <- parallel::mclapply(arguments[-(1:4)], p_values, mc.cores = as.integer(arguments[3]))
stopifnot(sapply(rows, is.numeric))
write.csv(do.call(rbind, rows), arguments[4], row.names = FALSE)
