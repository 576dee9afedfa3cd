"""Fit every polynomial and rational approximation, and write src/coefficients.rs.

Usage: python fit_coefficients.py      (needs python-flint and mpmath)

Each fit is a linearised least-squares problem on Chebyshev nodes, reweighted
(Lawson's iteration) until the error is nearly level.
"""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
from flint import arb, arb_mat, ctx

ctx.prec = 900
mp.mp.dps = 70
NODES = 240
ITERATIONS = 24

# Maps a node to the approximant's variable, its target, and the size errors are judged against.
Sample = Callable[[mp.mpf], tuple[mp.mpf, mp.mpf, mp.mpf]]


@dataclass
class Fit:
    name: str
    doc: str
    sample: Sample
    degrees: tuple[int, int]


def exp_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    r = (2 * t - 1) * mp.mpf("0.3467")
    return r, (mp.expm1(r) - r) / r**2, mp.exp(r) / r**2


def atanh_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    z = t * mp.mpf("0.02944")
    s = mp.sqrt(z)
    return z, (2 * mp.atanh(s) / s - 2) / z, 2 / z


def erfcx_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    x = 3 * t / (1 - t)
    reciprocal = mp.exp(-x * x) / mp.erfc(x)
    return x, reciprocal - mp.sqrt(mp.pi) * x, reciprocal


def dawson_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    s = 16 * t / (1 - t)
    reciprocal = 1 / mp.hyp1f1(1, 1.5, -s)
    return s, reciprocal - 2 * s, reciprocal


def e1_regular_part(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    return t - 1, mp.e1(t) + mp.log(t), mp.e1(t)


def e1_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    x = 1 + 6 * t / (1 - t)
    reciprocal = mp.exp(-x) / mp.e1(x)
    return x, reciprocal - x, reciprocal


def ei_regular_part(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    x, root = 7 * t, mp.findroot(mp.ei, 0.37)
    ratio = (mp.ei(x) - mp.log(x / root)) / (x - root)
    return x, ratio, ratio


def ei_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    x = 7 + 36 * t / (1 - t)
    reciprocal = mp.exp(x) / mp.ei(x)
    return x - 7, x - reciprocal, reciprocal


def quantile_centre(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    square = t * mp.mpf(9) / 64
    q = mp.sqrt(square)
    ratio = mp.sqrt(2) * mp.erfinv(2 * q) / q
    return mp.mpf(9) / 64 - square, (ratio - mp.mpf("2.5")), ratio


def quantile_tail(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    r = 2 * mp.mpf(20) ** t
    z = mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r / 2, r - 1 / r)
    return r - 2, r - z, z


def digamma_over_root(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    x = 1 + t
    ratio = x * mp.digamma(x) / (x - mp.findroot(mp.digamma, 1.46))
    return t, ratio - 1.25, ratio


def stirling_remainder(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    w = t / 100
    x = 1 / mp.sqrt(w)
    scaled = x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)
    return w, scaled, mp.mpf(1)


def reciprocal_gamma_excess(t: mp.mpf) -> tuple[mp.mpf, mp.mpf, mp.mpf]:
    ratio = (mp.rgamma(1 + t) - 1) / (t * (1 - t))
    return t - 0.5, ratio, ratio


FITS = [
    Fit("EXP", "(eʳ − 1 − r)/r² for |r| ≤ 0.3467", exp_remainder, (9, 0)),
    Fit("ATANH", "(2 atanh(s)/s − 2)/s² in s² ≤ 0.02944", atanh_remainder, (6, 0)),
    Fit("ERFCX", "1/erfcx(x) − √π x for x ≥ 0", erfcx_remainder, (9, 10)),
    Fit("DAWSON", "x/D(x) − 2x² in x² ≥ 0", dawson_remainder, (17, 17)),
    Fit("E1_SMALL", "E₁(x) + ln x in x − 1, for 0 ≤ x ≤ 1", e1_regular_part, (11, 0)),
    Fit("E1_LARGE", "e⁻ˣ/E₁(x) − x for x ≥ 1", e1_remainder, (10, 10)),
    Fit("EI_SMALL", "(Ei(x) − ln(x/x₀))/(x − x₀) for 0 ≤ x ≤ 7", ei_regular_part, (21, 0)),
    Fit("EI_LARGE", "x − eˣ/Ei(x) in x − 7 ≥ 0", ei_remainder, (15, 15)),
    Fit("QUANTILE_CENTRE", "Φ⁻¹(½ + q)/q − 5/2 in 9/64 − q² ≥ 0", quantile_centre, (7, 7)),
    Fit("QUANTILE_TAIL", "r + Φ⁻¹(exp(−r²/2)) in r − 2, for 2 ≤ r ≤ 40", quantile_tail, (11, 11)),
    Fit("DIGAMMA", "x ψ(x)/(x − x₀) − 5/4 in x − 1, for 1 ≤ x ≤ 2", digamma_over_root, (5, 5)),
    Fit("RECIPROCAL_GAMMA", "(1/Γ(1 + x) − 1)/(x − x²) in x − ½, for 0 ≤ x ≤ 1", reciprocal_gamma_excess, (14, 0)),
    Fit("STIRLING", "x times the remainder of Stirling's formula, in 1/x² ≤ 0.01", stirling_remainder, (6, 0)),
]


def ball(value: mp.mpf) -> arb:
    return arb(mp.nstr(value, 65)).mid()


def horner(coefficients: list[arb], x: arb) -> arb:
    total = arb(0)
    for c in reversed(coefficients):
        total = total * x + c
    return total.mid()


def solve(fit: Fit) -> tuple[list[float], list[float], float]:
    """Return the numerator, the denominator and the worst error before rounding to doubles."""
    m, n = fit.degrees
    nodes = [(1 - mp.cospi((i + mp.mpf(0.5)) / NODES)) / 2 for i in range(NODES)]
    points = [[ball(v) for v in fit.sample(t)] for t in nodes]
    rows = [[x**k for k in range(m + 1)] + [-f * x**k for k in range(1, n + 1)] for x, f, _ in points]
    emphasis = [arb(1)] * NODES
    q = [arb(1)]
    best: tuple[list[float], list[float], float] = ([], [], float("inf"))
    for iteration in range(ITERATIONS):
        weights = [(e.sqrt() / (size * horner(q, x))).mid() for e, (x, _, size) in zip(emphasis, points)]
        design = arb_mat([[w * v for v in row] for w, row in zip(weights, rows)])
        target = arb_mat([[w * f] for w, (_, f, _) in zip(weights, points)])
        normal = design.transpose()
        solution = [v.mid() for v in (normal * design).solve(normal * target, algorithm="approx").entries()]
        p, q = solution[: m + 1], [arb(1), *solution[m + 1 :]]
        errors = [abs((horner(p, x) / horner(q, x) - f) / size).mid() for x, f, size in points]
        worst = max(map(float, errors))
        if worst < best[2]:
            best = ([float(c) for c in p], [float(c) for c in q], worst)
        if iteration >= 8:
            emphasis = [(e * error / worst).mid() for e, error in zip(emphasis, errors)]
    return best


def array(values: list[float]) -> str:
    return "[" + ", ".join(map(repr, values)) + "]"


def constant(fit: Fit) -> str:
    p, q, error = solve(fit)
    # Positive coefficients rule out a pole and keep Horner's rule free of cancellation.
    assert min(q) > 0 and error < 4e-17, (fit.name, error, q)
    doc = f"/// {fit.doc}. Error of the fit: {error:.0e}.\n"
    if len(q) == 1:
        return f"{doc}pub(crate) const {fit.name}: [f64; {len(p)}] = {array(p)};\n"
    fields = f"numerator: {array(p)}, denominator: {array(q)}"
    return f"{doc}pub(crate) const {fit.name}: Rational<{len(p)}, {len(q)}> = Rational {{ {fields} }};\n"


def main() -> None:
    header = (
        "//! Written by `scripts/fit_coefficients.py`. Constant terms come first.\n\nuse crate::polynomial::Rational;\n"
    )
    target = Path(__file__).parent.parent / "src" / "coefficients.rs"
    target.write_text("\n".join([header, *map(constant, FITS)]))
    subprocess.run(["rustfmt", str(target)], check=True)


if __name__ == "__main__":
    main()
