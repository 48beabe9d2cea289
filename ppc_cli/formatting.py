"""Numbers as people read them."""

import math


def numbers(*values: float) -> list[str]:
    """Values that are read together, with enough digits to tell them apart."""
    finite = [value for value in values if math.isfinite(value)]
    largest = max(map(abs, finite), default=0)
    spread = max(finite) / 2 - min(finite) / 2 if finite else 0
    digits = 3 + (max(0, int(math.log10(largest / spread))) if spread > 1e-13 * largest else 1)
    return [_number(value, digits) for value in values]


def _number(value: float, digits: int) -> str:
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e10 else f"{value + 0:.{digits}g}"


def probability(p: float) -> str:
    """Never rounded to 0 or 1."""
    if math.isnan(p):
        return "–"
    if 0.001 <= p <= 0.9994 or p == 1:
        return f"{p:.3f}"
    return f"{p:.4f}" if 0.0001 <= p <= 0.9999 else "<0.0001" if p < 0.5 else ">0.9999"


def p_value(p: float, draws: int) -> str:
    """A p-value of 0 or 1 only says that no replicate was as extreme, so it is shown as a count."""
    return f"{p * draws:.0f} of {draws}" if p in (0, 1) else probability(p)


def share(part: float) -> str:
    return f"{part:.0%}" if 0.095 <= part <= 0.99 or part in (0, 1) else f"{100 * part:.{2 if part < 0.5 else 4}g}%"
