"""Student's t distribution. SciPy has it, but importing that would take a third of the gate's time."""

import math
from functools import lru_cache
from statistics import NormalDist

_PRECISION = 1e-12


def t_tail(degrees: float, t: float) -> float:
    """The chance of a value above `t`, which must not be negative."""
    if not t:
        return 0.5
    x, rest = degrees / (degrees + t * t), 1 / (1 + degrees / t / t)
    if x < (degrees + 2) / (degrees + 5):  # the side on which the fraction converges quickly
        return _incomplete_beta(degrees / 2, 0.5, x) / 2
    return (1 - _incomplete_beta(0.5, degrees / 2, rest)) / 2


@lru_cache(4096)
def t_quantile(degrees: float, probability: float) -> float:
    """For a probability above one half. Newton's method climbs to it from the normal quantile."""
    t = NormalDist().inv_cdf(probability)
    log_peak = -_log_beta(degrees / 2, 0.5) - math.log(degrees) / 2
    while True:
        density = math.exp(log_peak - (degrees + 1) / 2 * math.log1p(t * t / degrees))
        step = (t_tail(degrees, t) - (1 - probability)) / density
        t += step
        if step < 1e-7 * t:
            return t


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularised function, as a continued fraction by Lentz's method."""
    if not x:
        return 0.0
    fraction, upper, lower, m = 1.0, 1.0, 0.0, 0
    while not m or abs(upper * lower - 1) > _PRECISION:
        for term in (-(a + m) * (a + b + m) / (a + 2 * m), (m + 1) * (b - m - 1) / (a + 2 * m + 2)):
            scaled = term * x / (a + 2 * m + 1)
            upper, lower = 1 + scaled / upper, 1 / (1 + scaled * lower)
            fraction *= upper * lower
        m += 1
    return math.exp(a * math.log(x) + b * math.log1p(-x) - _log_beta(a, b)) / a / fraction
