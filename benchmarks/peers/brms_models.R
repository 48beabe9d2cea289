# Simulated data, and brms models of every form of likelihood that brms writes.
set.seed(1)
n <- 40
d <- data.frame(
  x = rnorm(n), z = rnorm(n), g = factor(rep(1:8, 5)), t = 1:n, w = sample(1:3, n, TRUE), s = runif(n, 0.5, 1),
  tries = sample(5:12, n, TRUE), series = rep(1:8, each = 5)  # in order, or brms would sort the rows
)
d <- within(d, {
  y <- 1 + x + rnorm(n)
  y2 <- y / 2 + rnorm(n)
  time <- rgamma(n, 3, exp(-0.2 * x))
  count <- rnbinom(n, mu = exp(1 + 0.4 * x), size = 3) * rbinom(n, 1, 0.8)
  hit <- rbinom(n, 1, plogis(x))
  hits <- rbinom(n, tries, plogis(x / 2))
  grade <- as.integer(cut(x + rlogis(n), c(-Inf, -1, 0, 1, Inf)))
  kind <- factor(sample(letters[1:3], n, TRUE))
  share <- rbeta(n, 3, 2)
  side <- sample(c(0, 0, 1, -1), n, TRUE)
  inside <- sample(c(0, 2), n, TRUE)
  upper <- y + 1
  alive <- as.integer(time > 4)
  followed <- pmin(time, 4)
  gappy <- replace(y, c(3, 9, 20), NA)
  cost <- time * rbinom(n, 1, 0.7)
  capped <- pmin(count + 1, 12)
  cover <- share * rbinom(n, 1, 0.8)
  twin <- rnorm(n, rep(c(-2, 2), n / 2))
})

models <- list(
  multilevel = bf(y ~ x + (1 + x | g)),
  zero_inflated_poisson = bf(count ~ x, zi ~ z, family = zero_inflated_poisson()),
  censored_weibull = bf(followed | cens(alive) ~ x, family = weibull()),
  truncated_normal = bf(time | trunc(lb = 0) ~ x),
  weighted = bf(count | weights(w) ~ x, family = poisson()),
  arma = bf(y ~ x + arma(t, series)),
  missing = bf(gappy | mi() ~ x),
  mixture = bf(twin ~ 1, family = mixture(gaussian, gaussian)),
  sequential = bf(grade ~ cs(x) + cs(z), family = sratio()),
  correlated_outcomes = bf(mvbind(y, y2) ~ x) + set_rescor(TRUE),
  hurdle_gamma = bf(cost ~ x, family = hurdle_gamma()),
  hurdle_negbinomial = bf(count ~ x, family = hurdle_negbinomial()),
  censored_both_sides = bf(y | cens(side) ~ x),
  censored_interval = bf(y | cens(inside, upper) ~ x),
  censored_weighted = bf(followed | cens(alive) + weights(w) ~ x, family = lognormal()),
  truncated_poisson = bf(capped | trunc(lb = 1, ub = 12) ~ x, family = poisson()),
  student = bf(y ~ x, sigma ~ z, family = student()),
  poisson_offset = bf(count ~ x + offset(log(s)) + (1 | g), family = poisson()),
  cumulative = bf(grade ~ x, family = cumulative()),
  categorical = bf(kind ~ x, family = categorical()),
  zero_inflated_beta = bf(cover ~ x, family = zero_inflated_beta()),
  two_families = bf(y ~ x) + bf(hit ~ x, family = bernoulli()) + set_rescor(FALSE)
)

# Where brms's R code departs from its own Stan program, base R stands in for it.
exact_replicates <- list(
  # brms shifts a draw by a rule that is exact only for the Poisson.
  hurdle_negbinomial = function(fit) {
    mu <- exp(posterior_linpred(fit))
    shape <- as_draws_df(fit)$shape
    positive <- qnbinom(runif(length(mu), dnbinom(0, shape, mu = mu)), shape, mu = mu)
    matrix(positive * (runif(length(mu)) > as_draws_df(fit)$hu), nrow(mu))
  }
)
exact_log_lik <- list(
  # brms leaves the lower bound itself out of the total.
  truncated_poisson = function(fit) {
    mu <- exp(posterior_linpred(fit))
    dpois(d$capped[col(mu)], mu, log = TRUE) - log(ppois(12, mu) - ppois(0, mu))
  }
)
