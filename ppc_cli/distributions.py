"""Every distribution that Stan has: its parameters, its support and how to draw from it."""

from dataclasses import dataclass
from typing import Any

from ppc_cli.samplers import SAMPLERS, Sampler


@dataclass(frozen=True)
class Distribution:
    """Texts are Stan, in terms of the parameters and of `y`, the observed value."""

    name: str
    signature: str  # the parameters; `[]` marks a vector and `[,]` a matrix
    low: str | None = None  # the support, with its ends
    high: str | None = None
    is_discrete: bool = False
    rank: int = 0  # of one observation
    draw: str | None = ""  # "" for Stan's own `_rng`, and None if there is no way
    cdf: str | None = ""  # "" for Stan's own `_lcdf`, and None if there is no quick one
    linear: str | None = None  # for a `_glm`: the same density without the design matrix

    @property
    def sampler(self) -> Sampler | None:
        return SAMPLERS.get(self.name)

    @property
    def parameters(self) -> dict[str, int]:
        """Each with its rank."""
        words = self.signature.split()
        return {word.partition("[")[0]: 2 if "," in word else int("[" in word) for word in words}

    @property
    def density(self) -> str:
        return f"{self.name}_{'lpmf' if self.is_discrete else 'lpdf'}"

    @property
    def is_ordinal(self) -> bool:
        return self.name.startswith("ordered_")


def _count(name: str, signature: str, low: str = "0", high: str | None = None, **more: Any) -> Distribution:
    return Distribution(name, signature, low, high, is_discrete=True, **more)


def _positive(name: str, signature: str, **more: Any) -> Distribution:
    return Distribution(name, signature, low="0", **more)


_TABLE = (
    Distribution("normal", "mu sigma", cdf="Phi((y - mu) / (1.0 * sigma))"),
    Distribution("student_t", "nu mu sigma"),
    Distribution("std_normal", ""),
    Distribution("cauchy", "mu sigma"),
    Distribution("double_exponential", "mu sigma"),
    Distribution("skew_double_exponential", "mu sigma tau"),
    Distribution("logistic", "mu sigma"),
    Distribution("gumbel", "mu beta"),
    Distribution("skew_normal", "xi omega alpha"),
    Distribution("exp_mod_normal", "mu sigma lambda"),
    Distribution("von_mises", "mu kappa", "-pi()", "pi()", cdf=None),
    _positive("lognormal", "mu sigma"),
    _positive("gamma", "alpha beta"),
    _positive("exponential", "beta"),
    _positive("inv_gamma", "alpha beta"),
    _positive("chi_square", "nu"),
    _positive("inv_chi_square", "nu"),
    _positive("scaled_inv_chi_square", "nu sigma"),
    _positive("weibull", "alpha sigma"),
    _positive("frechet", "alpha sigma"),
    _positive("rayleigh", "sigma"),
    _positive("loglogistic", "alpha beta", cdf="loglogistic_cdf(y | alpha, beta)"),
    _positive("wiener", "alpha tau beta delta", draw="wiener_time_rng(alpha, tau, beta, delta)", cdf=None),
    Distribution("pareto", "y_min alpha", "y_min"),
    Distribution("pareto_type_2", "mu lambda alpha", "mu"),
    Distribution("beta", "alpha beta", "0", "1"),
    Distribution("beta_proportion", "mu kappa", "0", "1"),
    Distribution("uniform", "alpha beta", "alpha", "beta"),
    _count("bernoulli", "theta", high="1"),
    _count(
        "bernoulli_logit",
        "alpha",
        high="1",
        draw="bernoulli_rng(inv_logit(alpha))",
        cdf="y < 1 ? inv_logit(-alpha) : 1",
    ),
    _count("binomial", "N theta", high="N"),
    _count(
        "binomial_logit",
        "N alpha",
        high="N",
        draw="binomial_rng(N, inv_logit(alpha))",
        cdf="binomial_cdf(y | N, inv_logit(alpha))",
    ),
    _count("beta_binomial", "N alpha beta", high="N", cdf=None),
    _count("hypergeometric", "N a b", high="N", draw="urn_rng(N, a, b)", cdf=None),
    _count("discrete_range", "l u", "l", "u"),
    _count(
        "poisson",
        "rate",
        # Stan's own refuses a rate of 0, which its density allows.
        draw="rate == 0 ? 0 : poisson_rng(rate)",
    ),
    _count("poisson_log", "alpha", draw="alpha < -700 ? 0 : poisson_log_rng(alpha)", cdf="poisson_cdf(y | exp(alpha))"),
    _count("neg_binomial", "alpha beta", draw="gamma_poisson_rng(alpha, beta)"),
    _count("neg_binomial_2", "mu phi", draw="gamma_poisson_rng(phi, phi / (1.0 * mu))"),
    _count(
        "neg_binomial_2_log",
        "eta phi",
        draw="gamma_poisson_rng(phi, phi * exp(-eta))",
        cdf="inc_beta(phi, y + 1, phi / (phi + exp(eta)))",
    ),
    _count("beta_neg_binomial", "r alpha beta", cdf=None),
    _count("yule_simon", "alpha", "1"),
    _count("categorical", "theta[]", "1", cdf="sum(theta[1:y])"),
    _count("categorical_logit", "beta[]", "1", draw="categorical_rng(softmax(beta))", cdf="sum(softmax(beta)[1:y])"),
    _count("ordered_logistic", "eta c[]", "1", cdf="y > size(c) ? 1 : inv_logit(c[y] - eta)"),
    _count("ordered_probit", "eta c[]", "1", cdf="y > size(c) ? 1 : Phi(c[y] - eta)"),
    _count("multinomial", "theta[]", rank=1, draw="sum(y) == 0 ? y : multinomial_rng(theta, sum(y))"),
    _count("multinomial_logit", "gamma[]", rank=1, draw="sum(y) == 0 ? y : multinomial_rng(softmax(gamma), sum(y))"),
    _count("dirichlet_multinomial", "alpha[]", rank=1, draw="dirichlet_multinomial_rng(alpha, sum(y))"),
    Distribution("multi_normal", "mu[] Sigma[,]", rank=1),
    Distribution("multi_normal_cholesky", "mu[] L[,]", rank=1),
    Distribution("multi_normal_prec", "mu[] Omega[,]", rank=1, draw="multi_normal_rng(mu, inverse_spd(Omega))"),
    Distribution("multi_student_t", "nu mu[] Sigma[,]", rank=1),
    Distribution("multi_student_t_cholesky", "nu mu[] L[,]", rank=1),
    Distribution("dirichlet", "alpha[]", "0", "1", rank=1, draw="dirichlet_rng(to_vector(alpha))"),
    Distribution("multi_gp", "Sigma[,] w[]", rank=2, draw="scaled_rows_rng(cholesky_decompose(Sigma), w)"),
    Distribution("multi_gp_cholesky", "L[,] w[]", rank=2, draw="scaled_rows_rng(L, w)"),
    Distribution(
        "gaussian_dlm_obs", "F[,] G[,] V[,] W[,] m0[] C0[,]", rank=2, draw="next_steps_rng(y, F, G, V, W, m0, C0)"
    ),
    Distribution("wishart", "nu Sigma[,]", rank=2),
    Distribution("wishart_cholesky", "nu L[,]", rank=2),
    Distribution("inv_wishart", "nu Sigma[,]", rank=2),
    Distribution("inv_wishart_cholesky", "nu L[,]", rank=2),
    Distribution("lkj_corr", "eta", rank=2, draw="lkj_corr_rng(rows(y), eta)"),
    Distribution("lkj_corr_cholesky", "eta", rank=2, draw="lkj_corr_cholesky_rng(rows(y), eta)"),
    Distribution("lkj_cov", "mu[] sigma[] eta", rank=2, draw=None),
    Distribution("normal_id_glm", "x alpha beta sigma", linear="normal(alpha + x * beta, sigma)"),
    _count("bernoulli_logit_glm", "x alpha beta", linear="bernoulli_logit(alpha + x * beta)"),
    _count("binomial_logit_glm", "N x alpha beta", linear="binomial_logit(N, alpha + x * beta)"),
    _count("poisson_log_glm", "x alpha beta", linear="poisson_log(alpha + x * beta)"),
    _count("neg_binomial_2_log_glm", "x alpha beta phi", linear="neg_binomial_2_log(alpha + x * beta, phi)"),
    _count("ordered_logistic_glm", "x beta c", linear="ordered_logistic(x * beta, c)"),
    _count("categorical_logit_glm", "x alpha beta", linear="categorical_logit(rep_matrix(alpha', rows(x)) + x * beta)"),
)
DISTRIBUTIONS = {each.name: each for each in _TABLE}
