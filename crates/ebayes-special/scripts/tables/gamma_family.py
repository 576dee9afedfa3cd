"""The gamma function, its ratios and its derivatives."""

from flint import acb, arb

from .common import Draw, Lines, root, row


def trigamma(x: arb) -> arb:
    if x < 0:
        return (arb.pi() / x.sin_pi()) ** 2 - trigamma(1 - x)
    return acb(x).polygamma(acb(1)).real


def gamma(r: Draw) -> Lines:
    yield "x,gamma,ln_gamma,digamma,trigamma"
    for x in r.many(
        (50, lambda: r.log(1e-150, 1e300)),
        (160, lambda: r.uniform(0, 14)),
        (50, lambda: r.uniform(14, 172)),
        (45, lambda: r.choice((1, 1.4616321449683622, 2)) + r.sign() * r.log(1e-15, 0.1)),
        (70, lambda: -r.log(1e-3, 170)),
        (25, lambda: -r.randint(0, 30) + r.sign() * r.log(1e-12, 0.1)),
        (10, lambda: -r.log(170, 1e10)),
    ):
        yield row(
            lambda x: (x.gamma() if x < 200 else arb(10) ** 400, acb(x).lgamma().real, x.digamma(), trigamma(x)), x
        )


def inverse_trigamma(r: Draw) -> Lines:
    def solve(y: arb) -> tuple[arb]:
        return (root(lambda x: y - trigamma(x), (0.5 / y.sqrt()).mid(), (2 / y + 2 / y.sqrt()).mid()),)

    yield "y,x"
    for y in r.many((100, lambda: r.log(0.01, 100)), (100, lambda: r.log(1e-20, 1e20))):
        yield row(solve, y)


def ln_beta(r: Draw) -> Lines:
    def draw() -> float:
        return r.choice((r.log(1e-300, 1e300), r.log(1e-3, 1e18), r.log(0.1, 100), r.uniform(0, 14)))

    yield "a,b,ln_beta"
    for _ in range(400):
        yield row(lambda a, b: (a.lgamma() + b.lgamma() - (a + b).lgamma(),), draw(), draw())


def ln_rising_factorial(r: Draw) -> Lines:
    def draw() -> float:
        return r.choice((r.log(1e-100, 1e100), r.log(1e-12, 1e18), r.log(0.1, 100), r.uniform(0, 14)))

    yield "x,n,ln_rising_factorial"
    for i in range(400):
        x = draw()
        n = draw() if i % 4 else -x * r.choice((r.random(), r.log(1e-20, 1), 1 - r.log(1e-12, 1)))
        yield row(lambda x, n: ((x + n).lgamma() - x.lgamma(),), x, n)


TABLES = [gamma, inverse_trigamma, ln_beta, ln_rising_factorial]
