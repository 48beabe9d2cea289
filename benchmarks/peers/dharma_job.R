# DHARMa's tests, at their defaults, on a maximum-likelihood fit to each file: dharma_job.R FAMILY CORES OUT CSV...
suppressMessages(library(DHARMa))
arguments <- commandArgs(trailingOnly = TRUE)
is_count <- arguments[1] == "count"
# testCategorical writes on the current plot even when told to draw none.
pdf(NULL)
plot.new()

p_values <- function(file) {
  table <- read.csv(file)
  fit <- if (is_count) glm(y ~ x, poisson, table) else lm(y ~ x, table)
  simulated <- simulateResiduals(fit)
  groups <- testCategorical(simulated, factor(table$g), plot = FALSE)
  c(
    uniformity = testUniformity(simulated, plot = FALSE)$p.value,
    dispersion = testDispersion(simulated, plot = FALSE)$p.value,
    outliers = suppressMessages(testOutliers(simulated, type = "binomial", plot = FALSE))$p.value,
    zeros = if (is_count) testZeroInflation(simulated, plot = FALSE)$p.value else NA,
    quantiles = testQuantiles(simulated, table$x, plot = FALSE)$p.value,
    groups = min(groups$uniformity$p.value.cor),
    group_variances = groups$homogeneity$`Pr(>F)`[1],
    time = testTemporalAutocorrelation(simulated, table$t, plot = FALSE)$p.value
  )
}

rows <- parallel::mclapply(arguments[-(1:3)], p_values, mc.cores = as.integer(arguments[2]))
stopifnot(sapply(rows, is.numeric))
write.csv(do.call(rbind, rows), arguments[3], row.names = FALSE)
