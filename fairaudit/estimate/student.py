"""Student's t distribution. Importing scipy's would take longer than a whole audit."""

from functools import lru_cache
from math import exp, lgamma, log, log1p

from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.significance import ALPHA, normal_p

_AS_GOOD_AS_NORMAL = 1e6  # Degrees of freedom. The two 95% points then agree to five decimals.


def student_p(t: float, freedom: float) -> float:
    """The chance of a value further from zero than `t`, on either side."""
    if freedom > _AS_GOOD_AS_NORMAL or not 1e-12 < abs(t) < 1e100:
        return normal_p(t)
    a, b, x = freedom / 2, 0.5, freedom / (freedom + t * t)
    rest = t * t / (freedom + t * t)
    density = exp(
        lgamma(a + b) - lgamma(a) - lgamma(b) + b * log(rest) - a * log1p(t * t / freedom)
    )
    if x < (a + 1) / (a + b + 2):
        return density * _beta_fraction(a, b, x) / a
    return 1 - density * _beta_fraction(b, a, rest) / b


@lru_cache(maxsize=1024)
def student_95(freedom: float) -> float:
    """The half-width of a 95% interval in standard errors: 2.228 at ten degrees of freedom."""
    if freedom > _AS_GOOD_AS_NORMAL:
        return Z_95
    scale = lgamma((freedom + 1) / 2) - lgamma(freedom / 2) - lgamma(0.5) - log(freedom) / 2
    t = Z_95
    for _ in range(100):  # Newton's method. The tail is convex, so it never overshoots.
        density = exp(scale - (freedom + 1) / 2 * log1p(t * t / freedom))
        step = (student_p(t, freedom) - ALPHA) / (2 * density)
        t += step
        if step < 1e-7:
            break
    return t


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function's continued fraction (Abramowitz and Stegun 26.5.8)."""
    earlier, value, bottom = 0.0, 1.0, 1.0  # Two successive convergents, over one denominator.
    for step in range(1, 2000):
        m = step // 2
        top = m * (b - m) if step % 2 == 0 else -(a + m) * (a + b + m)
        term = top * x / ((a + step - 1) * (a + step))
        scale = 1 + term * bottom
        following = (value + term * earlier) / scale
        if abs(following - value) < 1e-14 * following:
            return following
        earlier, value, bottom = value / scale, following, 1 / scale
    return value
