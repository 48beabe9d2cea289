"""Stan functions for the draws that Stan has no `_rng` for."""

from ppc_cli.distributions import Distribution
from ppc_cli.model.reading.terms import fill
from ppc_cli.model.stan.printer import show
from ppc_cli.model.stan.syntax import Expr, call, name

LARGEST_COUNT = 2**30
_WHOLE_PARAMETERS = ("N", "a", "b", "l", "u")

HELPERS = {
    "gamma_poisson_rng": """
// A negative binomial. Stan's own fails when the rate underflows, as it does with a small shape.
int gamma_poisson_rng(real shape, real inverse_scale) {
real rate = gamma_rng(shape, inverse_scale);
return rate == 0 ? 0 : poisson_rng(rate);
}""",
    "urn_rng": """
// A hypergeometric. Stan's own counts the failures, and never gives 0.
int urn_rng(int N, int a, int b) {
int successes = 0;
for (drawn in 0:N - 1) {
successes += bernoulli_rng((a - successes) / (1.0 * a + b - drawn));
}
return successes;
}""",
    "scaled_rows_rng": """
// Row i is normal, with the covariance L * L' / w[i].
matrix scaled_rows_rng(matrix L, vector w) {
matrix[rows(w), rows(L)] draw;
for (i in 1:rows(w)) {
draw[i] = multi_normal_cholesky_rng(zeros_vector(rows(L)), L)' / sqrt(w[i]);
}
return draw;
}""",
    "next_steps_rng": """
// Each column given the observed ones before it, by the Kalman filter.
matrix next_steps_rng(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
matrix[rows(y), cols(y)] draw;
vector[rows(m0)] state = m0;
matrix[rows(m0), rows(m0)] spread = C0;
for (t in 1:cols(y)) {
state = G * state;
spread = G * spread * G' + W;
matrix[rows(y), rows(y)] noise = symmetrize_from_lower_tri(F' * spread * F + V);
matrix[rows(m0), rows(y)] gain = spread * F / noise;
draw[:, t] = multi_normal_rng(F' * state, noise);
state += gain * (y[:, t] - F' * state);
spread -= gain * noise * gain';
}
return draw;
}
matrix next_steps_rng(matrix y, matrix F, matrix G, vector V, matrix W, vector m0, matrix C0) {
return next_steps_rng(y, F, G, diag_matrix(V), W, m0, C0);
}""",
    "wiener_time_rng": """
// The time of a response that is known to be at the upper boundary, by rejection from steps in log time.
real wiener_time_rng(real alpha, real tau, real beta, real delta) {
int cells = 80;
real distance = alpha * (1 - beta);
real decay = (square(delta) + square(pi() / alpha)) / 2;
real reach = 30 + distance * abs(delta);
real earliest = log(square(distance) / (2 * reach));
vector[cells + 1] edge = earliest + (log(2 * reach / decay) - earliest) * linspaced_vector(cells + 1, 0, 1);
vector[cells + 1] height;
for (i in 1:cells + 1) {
height[i] = wiener_lpdf(tau + exp(edge[i]) | alpha, tau, beta, delta) + edge[i];
}
vector[cells] roof = fmax(height[:cells], height[2:]) + 0.5;
while (1) {
int cell = categorical_rng(softmax(roof));
real at = uniform_rng(edge[cell], edge[cell + 1]);
if (!(log(uniform_rng(0, 1)) + roof[cell] > wiener_lpdf(tau + exp(at) | alpha, tau, beta, delta) + at)) {
return tau + exp(at);
}
}
return not_a_number();
}""",
}

_BETWEEN = """
// A draw above `low` and up to `high`. Where plain draws seldom land there, it inverts the distribution function.
{kind} {title}({parameters}{kind} low, {kind} high) {{
for (attempt in 1:20) {{
{kind} draw = {draw};
if (draw > low && draw <= high) {{
return draw;
}}
}}
{kind} left = low > {least} ? low : {least};
{kind} right = high < {most} ? high : {most};
int is_upper = left > {least} && {above_left} < log(0.5);
real at_left = left <= {least} ? negative_infinity() : is_upper ? {above_left} : {below_left};
real at_right = right >= {most} ? log(!is_upper) : is_upper ? {above_right} : {below_right};
real share = uniform_rng(0, 1);
real goal = log_sum_exp(log(share) + at_left, log1m(share) + at_right);
{kind} stride = 1;
for (halving in 1:1200) {{
if ({is_narrow}) {{
break;
}}
{kind} middle = {middle};
if (is_upper ? {above_middle} <= goal : {below_middle} >= goal) {{
right = middle;
}} else {{
left = middle;
}}
stride = {next_stride};
}}
return right;
}}"""


def plain_draw(distribution: Distribution, args: tuple[Expr, ...], observed: Expr) -> Expr:
    if distribution.draw:
        return fill(distribution.draw, distribution, args, y=observed)
    return call(f"{distribution.name}_rng", *args)


def between(distribution: Distribution, title: str, draw: str) -> str:
    """The function that draws from a truncated distribution."""
    keys = list(distribution.parameters)
    tails = {
        f"{side}_{at}": show(call(f"{distribution.name}_{suffix}", name(at), *map(name, keys)))
        for side, suffix in (("above", "lccdf"), ("below", "lcdf"))
        for at in ("left", "right", "middle")
    }
    if distribution.is_discrete:
        own = {
            "kind": "int",
            "least": f"{distribution.low} - 1",
            "most": distribution.high or LARGEST_COUNT,
            "is_narrow": "right - left <= 1",
            "middle": "left + min(stride, (right - left) %/% 2)",
            "next_stride": f"2 * min(stride, {LARGEST_COUNT // 4})",
        }
    else:
        own = {
            "kind": "real",
            "least": distribution.low or "negative_infinity()",
            "most": distribution.high or "positive_infinity()",
            "is_narrow": "right - left <= 1e-13 * fmin(abs(left), abs(right))",
            "middle": "is_inf(left) ? right - stride : left + fmin(stride, (right - left) / 2)",
            "next_stride": "2 * stride",
        }
    is_whole = [distribution.is_discrete and key in _WHOLE_PARAMETERS for key in keys]
    parameters = "".join(f"{'int' if whole else 'real'} {key}, " for key, whole in zip(keys, is_whole))
    return _BETWEEN.format(title=title, parameters=parameters, draw=draw, **tails, **own)
