"""Tails of the gamma, beta and Student distributions.

Arb's own functions are slow at large parameters, so the density of u = ln x or logit x is
integrated by Gauss-Legendre panels in 256-bit arithmetic. These values are not enclosures:
two rules of different order must agree to 1e-36 on every panel.
"""

import math
from collections.abc import Callable
from functools import cache

from flint import arb, ctx

from .common import Draw, Lines, decimal

LogDensity = Callable[[arb], arb]
PRECISION = 256


@cache
def rule(order: int) -> list[tuple[arb, arb]]:
    return [arb.legendre_p_root(order, k, weight=True) for k in range(order)]


def panel(ln_ratio: LogDensity, start: arb, width: arb) -> arb:
    half = width / 2
    coarse, fine = (
        abs(half) * sum(weight * ln_ratio(start + half * (1 + node)).exp() for node, weight in rule(order))
        for order in (24, 32)
    )
    if abs(coarse - fine) < 1e-36 * abs(width):
        return fine
    return panel(ln_ratio, start, half) + panel(ln_ratio, start + half, half)


def ln_tails(ln_density: LogDensity, cut: arb, mode: arb) -> tuple[arb, arb]:
    """Integrate away from the mode, over panels that double until the density has died out."""
    at_cut = ln_density(cut)
    width = arb(-1 if cut < mode else 1)
    while ln_density(cut + width) - at_cut < -4:
        width /= 2
    total, start = arb(0), cut
    while ln_density(start) - at_cut > -110:
        total += panel(lambda u: ln_density(u) - at_cut, start, width)
        start, width = start + width, 2 * width
    direct = total.log() + at_cut
    other = (-direct.exp()).log1p()
    return (direct, other) if cut < mode else (other, direct)


def tails_row(inputs: tuple[float, ...], ln_density: LogDensity, cut: arb, mode: arb) -> str:
    ln_p, ln_q = ln_tails(ln_density, cut, mode)
    # How much the inverse magnifies a relative change in the smaller tail.
    condition = float((ln_p.min(ln_q) - ln_density(cut)).exp())
    return ",".join([*map(repr, inputs), *map(decimal, (ln_p.exp(), ln_q.exp(), ln_p, ln_q)), f"{condition:.1e}"])


def beta_density(a: arb, b: arb) -> LogDensity:
    constant = (a + b).lgamma() - a.lgamma() - b.lgamma()
    return lambda u: constant - a * (-u).exp().log1p() - b * u.exp().log1p()


def gamma_density(a: arb) -> LogDensity:
    constant = a.lgamma()
    return lambda u: a * u - u.exp() - constant


def shape(r: Draw) -> float:
    large = r.log(100, 1e8 if r.random() < 0.7 else 1e16)
    return r.choice((r.log(1e-10, 1), r.log(0.1, 30), r.randint(1, 40) / 2, r.log(10, 1e3), large))


def deviate(r: Draw) -> float:
    return r.choice((r.uniform(-2, 2), r.uniform(-6, 6), r.uniform(-40, 40)))


def incomplete_gamma(r: Draw) -> Lines:
    yield "a,x,p,q,ln_p,ln_q,condition"
    for _ in range(500):
        a = shape(r)
        near = abs(a + deviate(r) * math.sqrt(a + 1))
        x = r.choice((near, near, near, a * r.log(0.01, 100), r.log(1e-3, 1e3), r.log(1e-300, 1e12)))
        with ctx.workprec(PRECISION):
            line = tails_row((a, x), gamma_density(arb(a)), arb(x).log(), arb(a).log())
        yield line


def incomplete_beta(r: Draw) -> Lines:
    yield "a,b,x,p,q,ln_p,ln_q,condition"
    for _ in range(700):
        a, b = shape(r), shape(r)
        odds = (a + 0.5) / (b + 0.5) * math.exp(deviate(r) * math.sqrt(1 / (a + 1) + 1 / (b + 1)))
        near = min(odds / (1 + odds), 1 - 1e-15)
        x = r.choice((near, near, near, near, r.random(), r.log(1e-300, 1), 1 - r.log(1e-15, 1)))
        with ctx.workprec(PRECISION):
            cut = (x / (1 - arb(x))).log()
            line = tails_row((a, b, x), beta_density(arb(a), arb(b)), cut, (arb(a) / b).log())
        yield line


def student_t(r: Draw) -> Lines:
    yield "df,t,cdf,ln_cdf"
    for _ in range(400):
        df = r.choice((float(r.randint(1, 40)), r.log(1e-3, 1e3), r.log(10, 1e8), r.log(1e8, 1e25)))
        far = r.log(1, 1e300) if df < 1e8 else r.log(1, 1e12)
        t = r.choice((deviate(r), deviate(r), r.sign() * r.log(1e-18, 1e3), r.sign() * far))
        with ctx.workprec(PRECISION):
            cut = (arb(t) ** 2 / df).log()
            smaller = ln_tails(beta_density(arb(0.5), arb(df) / 2), cut, -arb(df).log())[1] - arb.const_log2()
            ln_cdf = smaller if t < 0 else (-smaller.exp()).log1p()
            line = f"{df!r},{t!r},{decimal(ln_cdf.exp())},{decimal(ln_cdf)}"
        yield line


TABLES = [incomplete_gamma, incomplete_beta, student_t]
