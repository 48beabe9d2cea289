"""The library's likelihoods, written with scipy from the names that each model reports."""

import numpy as np
from scipy import special, stats


def density(model, y, eta, data, p):
    """The log probability of each y."""
    if model in ("linear", "linear_known_sigma", "fixed_effects", "varying_slopes"):
        return stats.norm.logpdf(y, eta, p["sigma"] if model != "linear_known_sigma" else 2)
    if model == "student_t":
        return stats.t.logpdf(y, p["nu"], eta, p["sigma"])
    if model in ("logistic", "binomial"):
        return stats.binom.logpmf(y, data["trials"] if model == "binomial" else 1, special.expit(eta))
    mu = np.exp(eta + data["log_exposure"])
    if model.endswith("poisson"):
        count = stats.poisson.logpmf(y, mu)
    else:
        count = stats.nbinom.logpmf(y, p["phi"], p["phi"] / (p["phi"] + mu))
    if not model.startswith("zero_inflated"):
        return count
    count = count + np.log1p(-p["zero_prob"])
    return np.where(y == 0, np.logaddexp(np.log(p["zero_prob"]), count), count)


def log_lik_error(y, data, params):
    """A discrepancy: on the observed side, the largest error of this draw's log_lik."""
    model = str(data["model"][0])
    eta = params["intercept"] + np.column_stack([data["x"], data["w"]]) @ params["beta"]
    member = data["g"].astype(int) - 1
    if "group_effect" in params and len(params["group_effect"]):
        eta = eta + params["group_effect"][member]
    if model == "varying_slopes":
        eta = eta + params["slope_effect"][member] * data["x"]
    return np.abs(density(model, y, eta, data, params) - params["log_lik"]).max()


def bivariate_log_lik_error(y, data, params):
    a, b = (params[f"intercept{i}"] + params[f"beta{i}"][0] * data["x"] for i in (1, 2))
    errors = []
    for n in range(12):
        first, second = 2 * y["y1"][n] - 1, 2 * y["y2"][n] - 1
        r = first * second * params["rho"]
        p = stats.multivariate_normal.cdf([first * a[n], second * b[n]], cov=[[1, r], [r, 1]])
        errors.append(abs(np.log(p) - params["log_lik"][n]))
    return max(errors)
