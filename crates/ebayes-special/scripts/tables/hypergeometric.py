"""Kummer's M and Humbert's Φ1."""

import math
from collections.abc import Callable

import mpmath as mp
from flint import acb, arb

from .common import BITS, Draw, Lines, certified, decimal

Arguments = tuple[float, float, float]


def core(r: Draw, i: int) -> Arguments:
    if i % 4 == 0:  # integer and half-integer parameters
        a, b = sorted(k / 2 for k in r.sample(range(1, r.choice((10, 101))), 2))
    elif i % 4 == 1:
        a, b = sorted((r.log(1e-3, 50), r.log(1e-3, 50)))
    elif i % 16 == 2:  # a just below b
        b = r.log(0.1, 50)
        a = b * (1 - r.log(1e-10, 1e-2))
    else:
        a, b = sorted((r.uniform(0, 50), r.uniform(0, 50)))
    return a, b, r.sign() * (r.log(1e-6, 1) if r.random() < 0.12 else r.log(1, 1e4))


def wide(r: Draw, i: int) -> Arguments:
    b = r.log(0.01, 100) if i % 2 else r.uniform(0.01, 100)
    return r.uniform(-100, 100), b, r.sign() * (r.log(0.01, 1000) if i % 3 else r.uniform(0, 1000))


def hard(r: Draw, i: int) -> Arguments:
    x = r.sign() * r.log(0.1, 1000)
    if i % 6 == 0:
        return r.uniform(-100, 100), -r.log(0.1, 200), x
    if i % 6 == 1:  # b close to a pole
        return r.uniform(-30, 30), -r.randint(1, 50) + r.sign() * r.log(1e-10, 0.5), x
    if i % 6 == 2:
        return -float(round(r.log(1, 1000))), r.log(0.01, 1000), x
    if i % 6 == 3:
        return -float(r.randint(1, 200)), r.uniform(-100, 100), x
    if i % 6 == 4:
        return r.uniform(-1000, 1000), r.uniform(1, 1000), r.uniform(-1000, 1000)
    return r.uniform(-1000, 1000), r.uniform(-1000, 1000), x


def round_numbers(r: Draw, i: int) -> Arguments:
    """Arguments with short mantissas, whose rounding errors do not average out."""
    a, b = r.randint(-400, 500) / 10, r.randint(1, 500) / 10
    return (abs(a) if i % 2 else a), b, r.sign() * r.randint(1, 400)


def far(r: Draw, i: int) -> Arguments:
    a = float(r.randint(-30, 30) or 1) if i % 4 == 0 else r.sign() * r.log(0.01, 1000)
    return a, r.choice((1, 1, -1)) * r.log(0.01, 1000), r.sign() * r.log(1e3, 1e300 if i % 3 == 0 else 1e7)


def extreme(r: Draw, i: int) -> Arguments:
    tiny, x = r.sign() * r.log(1e-300, 1e-3), r.sign() * r.log(0.1, 1000)
    if i % 5 == 0:
        return tiny, r.log(0.01, 100), x
    if i % 5 == 1:
        return r.uniform(-20, 20), tiny, x
    if i % 5 == 2:  # a, or b − a, close to a negative integer
        a, b = -r.randint(1, 40) + r.sign() * r.log(1e-14, 1e-3), r.uniform(0, 50)
        return (a if x > 0 else b - a), b, x
    huge = r.log(1e3, 1e12)
    if i % 5 == 3:
        return r.uniform(-20, 20), r.sign() * huge, huge * r.uniform(-0.1, 0.1)
    return r.sign() * huge, r.log(0.1, 100), x / huge


def beside_zero(r: Draw, i: int) -> Arguments:
    """The double nearest to a zero."""
    a, b = -r.uniform(1, 60), r.uniform(0.1, 40)
    low, high = 0.0, 0.5
    while certified(lambda a, b, x: (x.hypgeom_1f1(a, b),), a, b, high)[0] > 0:
        low, high = high, high * 1.1
    while low < (middle := (low + high) / 2) < high:
        positive = certified(lambda a, b, x: (x.hypgeom_1f1(a, b),), a, b, middle)[0] > 0
        low, high = (middle, high) if positive else (low, middle)
    return a, b, low if i % 2 else high


def short_series(a: arb, b: arb, x: arb) -> arb:
    """M for |a| ≤ 20 and |x| ≤ |b|/10 with b huge, where Arb stalls. The terms left out are below 1e-150."""
    term = total = arb(1)
    for k in range(200):
        term *= (a + k) * x / ((b + k) * (k + 1))
        total += term
    return total


def kummer_rows(r: Draw, *regions: tuple[Callable[[Draw, int], Arguments], int]) -> Lines:
    def values(a: arb, b: arb, x: arb) -> tuple[arb, arb]:
        m = short_series(a, b, x) if abs(b) > 1000 else x.hypgeom_1f1(a, b)
        return m, abs(m).log()

    yield "region,a,b,x,sign,ln_abs_m,m"
    for region, count in regions:
        for i in range(count):
            a, b, x = region(r, i)
            m, ln_m = certified(values, a, b, x)
            yield f"{region.__name__},{a!r},{b!r},{x!r},{1 if m > 0 else -1},{decimal(ln_m)},{decimal(m)}"


def kummer_m(r: Draw) -> Lines:
    return kummer_rows(r, (core, 270), (wide, 200), (hard, 180))


def kummer_m_edges(r: Draw) -> Lines:
    return kummer_rows(r, (round_numbers, 100), (far, 60), (extreme, 100), (beside_zero, 20))


def half_integral(own: arb, other: arb, b: arb, base: tuple[arb, arb], rate: tuple[arb, arb]) -> arb:
    """Enclose ∫ s^(own−1) (1−s)^(other−1) (base₀ + base₁s)^(−b) exp(rate₀ + rate₁s) ds over [0, ½].

    The integral is taken rigorously in u = ln s. The last e^-140 is enclosed by the mean value theorem.
    """
    cut, tolerance = -140, arb(2) ** -120

    def ln_smooth(s: acb, analytic: bool) -> acb:
        power = b * (base[0] + base[1] * s).log(analytic=analytic)
        return (other - 1) * (1 - s).log(analytic=analytic) - power + rate[0] + rate[1] * s

    peak = max(float(ln_smooth(acb(math.exp(-k / 4)), False).real - own * k / 4) for k in range(3, 240))
    body = acb.integral(
        lambda u, analytic: (own * u + ln_smooth(u.exp(), analytic) - peak).exp(),
        cut,
        -arb.const_log2(),
        rel_tol=tolerance,
        abs_tol=tolerance,
    )
    end = (own * cut + ln_smooth(acb(arb(0).union(arb(cut).exp())), False) - peak).exp() / own
    total: arb = (body + end).real * arb(peak).exp()
    return total


def phi1(a: arb, b: arb, c: arb, x: arb, y: arb) -> arb:
    left = half_integral(a, c - a, b, (arb(1), -x), (arb(0), y))
    right = half_integral(c - a, a, b, (1 - x, x), (y, -y))
    return (left + right) * c.gamma() / (a.gamma() * (c - a).gamma())


def phi1_series(*arguments: float) -> arb:
    """Sum (a)ₘ (b)ₘ xᵐ/((c)ₘ m!) M(a + m, c + m, y) over m, for |x| ≤ 0.6."""
    a, b, c, x, y = map(mp.mpf, arguments)
    total, coefficient = mp.mpf(0), mp.mpf(1)
    for m in range(260):
        total += coefficient * mp.hyp1f1(a + m, c + m, y)
        coefficient *= (a + m) * (b + m) * x / ((c + m) * (m + 1))
    return arb(mp.nstr(total, 45))


def phi1_row(*arguments: float) -> str:
    value = phi1(*map(arb, arguments))
    assert value.rel_accuracy_bits() >= BITS, (arguments, value)
    return ",".join([*map(repr, arguments), decimal(value.log())])


def humbert_phi1(r: Draw) -> Lines:
    horseshoe = ((0.5, 1.5), (0.5, 2.5), (0.5, 3.5), (1.0, 1.5), (2.0, 2.5), (3.0, 3.5))
    yield "a,b,c,x,y,ln_phi1"
    for i in range(324):
        if i < 108:
            (a, c), b = horseshoe[i % 6], 1.0
        else:
            a, c = sorted((r.log(0.02, 20), r.log(0.02, 20)) if i % 2 else (r.uniform(0, 20), r.uniform(0, 20)))
            b = r.uniform(-5, 10)
        u = r.random()
        x = -r.log(1, 1e12) if u < 0.36 else 1 - r.log(1e-12, 1) if u < 0.72 else r.uniform(-1, 1)
        y = r.sign() * (r.log(1e-6, 1) if r.random() < 0.15 else r.log(1, 1e4))
        line = phi1_row(a, b, c, x, y)
        if abs(x) <= 0.6 and abs(y) <= 300:
            ln_value = arb(line.rpartition(",")[2])
            assert abs(phi1_series(a, b, c, x, y).log() - ln_value) < 1e-19 * abs(ln_value), line
        yield line


def humbert_phi1_edges(r: Draw) -> Lines:
    yield "a,b,c,x,y,ln_phi1"
    for i in range(60):
        x = r.choice((-r.log(1, 1e20), 1 - r.log(1e-15, 1), r.uniform(-1, 1)))
        y = r.sign() * r.log(1e-3, 1e8 if i % 4 == 0 else 1e3)
        if i % 3 == 0:
            a, c, b = r.log(1e-30, 1e-2), r.log(0.1, 20), r.uniform(-5, 10)
        elif i % 3 == 1:
            a, b = r.log(0.1, 20), r.uniform(-5, 10)
            c = a + r.log(1e-12, 1e-2)
        else:
            (a, c), b = sorted((r.log(1, 300), r.log(20, 300))), r.uniform(-100, 100)
        yield phi1_row(a, b, c, x, y)


TABLES = [kummer_m, kummer_m_edges, humbert_phi1, humbert_phi1_edges]
