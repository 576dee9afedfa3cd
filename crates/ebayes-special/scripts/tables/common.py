"""Random inputs, certified evaluation and number formatting."""

import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence

import mpmath as mp
from flint import arb, ctx

PRECISION = 160
BITS = 80  # required relative accuracy: 2^-80 < 1e-24
ctx.prec = PRECISION
mp.mp.dps = 60

Lines = Iterator[str]


class Draw(random.Random):
    def log(self, low: float, high: float) -> float:
        return math.pow(10, self.uniform(math.log10(low), math.log10(high)))

    def sign(self) -> float:
        return self.choice((-1.0, 1.0))

    def many(self, *groups: tuple[int, Callable[[], float]]) -> list[float]:
        return sorted(draw() for count, draw in groups for _ in range(count))


def certified(function: Callable[..., Sequence[arb]], *inputs: float) -> Sequence[arb]:
    """Raise the precision until every ball that the function returns has BITS good bits."""
    precision = PRECISION
    while precision < 200_000:
        with ctx.workprec(precision):
            balls = function(*map(arb, inputs))
        if all(ball.is_finite() and ball.rel_accuracy_bits() >= BITS for ball in balls):
            return balls
        precision *= 2
    raise ArithmeticError(f"the enclosure at {inputs} did not tighten")


def decimal(value: arb) -> str:
    """20 significant digits; blank above the range of a double, 0 below 1e-330."""
    if abs(value) > arb(sys.float_info.max):
        return ""
    if abs(value) < arb("1e-330"):
        return "0"
    mantissa, exponent = value.mid().man_exp()
    exact = mp.ldexp(mp.mpf(int(mantissa)), int(exponent))
    return str(mp.nstr(exact, 20, strip_zeros=False, min_fixed=0, max_fixed=0, show_zero_exponent=True))


def row(function: Callable[..., Sequence[arb]], *inputs: float) -> str:
    return ",".join([*map(repr, inputs), *map(decimal, certified(function, *inputs))])


def root(function: Callable[[arb], arb], low: arb, high: arb) -> arb:
    """Enclose the zero of an increasing function by bisection."""
    if not function(low) < 0 < function(high):
        return arb("nan")
    while not high - low < abs(low) * arb(2) ** (-BITS - 4):
        middle = ((low + high) / 2).mid()
        value = function(middle)
        if value < 0:
            low = middle
        elif value > 0:
            high = middle
        else:
            break
    return low.union(high)
