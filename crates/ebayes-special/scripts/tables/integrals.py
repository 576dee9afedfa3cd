"""Exponential integrals, integrals of exp(±t²), and the elementary functions."""

from flint import arb

from .common import Draw, Lines, root, row


def scaled_e1(x: arb) -> arb:
    return x.hypgeom_u(1, 1) if x > 200 else x.exp() * x.expint(1)


def scaled_erfc(x: arb) -> arb:
    if x > 20:
        return (x * x).hypgeom_u(0.5, 0.5) / arb.pi().sqrt()
    return (x * x).exp() * x.erfc()


def ln_phi(x: arb) -> arb:
    if x < -1e6:
        return (scaled_erfc(-x / arb(2).sqrt()) / 2).log() - x * x / 2
    tail = (abs(x) / arb(2).sqrt()).erfc() / 2
    return tail.log() if x < 0 else (-tail).log1p()


def e1(r: Draw) -> Lines:
    yield "x,e1,exp_e1"
    for x in r.many(
        (250, lambda: r.log(1e-300, 1e300)),
        (150, lambda: r.log(1e-17, 1e17)),
        (350, lambda: r.log(0.1, 50)),
        (150, lambda: r.uniform(0.1, 50)),
        (80, lambda: r.uniform(50, 700)),
        (20, lambda: r.uniform(700, 750)),
    ):
        yield row(lambda x: (scaled_e1(x) * (-x).exp(), scaled_e1(x)), x)


def en(r: Draw) -> Lines:
    def values(n: arb, x: arb) -> tuple[arb, arb]:
        scaled = x.exp() * x.expint(n)
        return scaled * (-x).exp(), scaled

    yield "n,x,en,exp_en"
    for i in range(300):
        n = r.randint(0, 25) if i % 3 else round(r.log(2, 1e4))
        yield row(values, n, r.log(1e-30, 1e8) if i % 4 == 0 else r.log(0.05, 700) if i % 2 else r.uniform(0, 4))


def ei(r: Draw) -> Lines:
    yield "x,ei,exp_ei"
    for x in r.many(
        (60, lambda: r.sign() * r.log(1e-300, 1)),
        (40, lambda: 0.3725074107813666 + r.sign() * r.log(1e-16, 0.3)),
        (100, lambda: r.uniform(-4, 8)),
        (150, lambda: r.uniform(0, 80)),
        (40, lambda: r.uniform(80, 720)),
        (30, lambda: r.log(720, 1e20)),
    ):
        yield row(lambda x: (x.ei(), x.ei() * (-x).exp()), x)


def dawson(r: Draw) -> Lines:
    yield "x,dawson"
    for x in r.many(
        (200, lambda: r.sign() * r.log(1e-300, 1e300)),
        (300, lambda: r.sign() * r.log(1e-9, 1e9)),
        (550, lambda: r.uniform(-12, 12)),
        (150, lambda: r.sign() * r.uniform(12, 60)),
    ):
        yield row(lambda x: (x * (-x * x).hypgeom_1f1(1, 1.5),), x)


def erfcx(r: Draw) -> Lines:
    yield "x,erfcx"
    for x in r.many(
        (150, lambda: r.log(1e-300, 1e300)),
        (50, lambda: -r.log(1e-300, 1)),
        (200, lambda: r.log(1e-9, 1e9)),
        (100, lambda: -r.log(1e-9, 26)),
        (350, lambda: r.uniform(0, 12)),
        (150, lambda: r.uniform(12, 60)),
        (200, lambda: r.uniform(-26.6, 0)),
    ):
        yield row(lambda x: (scaled_erfc(x),), x)


def log_ndtr(r: Draw) -> Lines:
    yield "x,log_ndtr"
    for x in r.many(
        (300, lambda: -r.log(1, 1e5)),
        (200, lambda: r.uniform(-40, 0)),
        (350, lambda: r.uniform(-8, 8)),
        (250, lambda: r.uniform(0, 38)),
        (100, lambda: r.sign() * r.log(1e-20, 1)),
    ):
        yield row(lambda x: (ln_phi(x),), x)


def erf(r: Draw) -> Lines:
    yield "x,erf,erfc,normal_cdf"
    for x in r.many(
        (40, lambda: r.sign() * r.log(1e-300, 1)), (130, lambda: r.uniform(-6, 6)), (130, lambda: r.uniform(-38, 27))
    ):
        yield row(lambda x: (x.erf(), x.erfc(), ln_phi(x).exp()), x)


def quantile(ln_p: arb) -> arb:
    return root(lambda x: ln_phi(x) - ln_p, (-(-2 * ln_p).sqrt() - 1).mid(), arb(40))


def normal_quantile(r: Draw) -> Lines:
    yield "p,quantile"
    for p in r.many(
        (150, r.random),
        (80, lambda: r.log(1e-320, 0.1)),
        (40, lambda: 1 - r.log(1e-15, 0.1)),
        (30, lambda: 0.5 + r.sign() * r.log(1e-15, 0.1)),
    ):
        yield row(lambda p: (quantile(p.log()),), p)


def normal_quantile_from_ln(r: Draw) -> Lines:
    yield "ln_p,quantile"
    for ln_p in r.many(
        (100, lambda: -r.uniform(0, 4)),
        (100, lambda: -r.log(1, 1e4)),
        (60, lambda: -r.log(1e-300, 1e30)),
        (20, lambda: -r.log(1e4, 1e22)),
        (20, lambda: -0.6931471805599453 + r.sign() * r.log(1e-15, 0.1)),
    ):
        yield row(lambda ln_p: (quantile(ln_p),), ln_p)


def exp(r: Draw) -> Lines:
    yield "x,exp,ln_1p_exp,ln_1m_exp_of_minus_abs"
    for x in r.many((200, lambda: r.uniform(-750, 712)), (200, lambda: r.sign() * r.log(1e-18, 40))):
        yield row(lambda x: (x.exp(), x.exp().log1p(), (-(-abs(x)).exp()).log1p()), x)


def ln(r: Draw) -> Lines:
    yield "x,ln"
    for x in r.many((150, lambda: r.log(1e-320, 1e308)), (250, lambda: r.uniform(0, 3))):
        yield row(lambda x: (x.log(),), x)


def ln_1p(r: Draw) -> Lines:
    yield "x,ln_1p"
    for x in r.many(
        (50, lambda: r.log(1e-320, 1e308)),
        (80, lambda: r.log(1e-18, 1e18)),
        (40, lambda: -r.log(1e-18, 1)),
        (30, lambda: r.log(1e-15, 1) - 1),
        (200, lambda: r.uniform(-1, 2)),
    ):
        yield row(lambda x: (x.log1p(),), x)


TABLES = [e1, en, ei, dawson, erfcx, log_ndtr, erf, normal_quantile, normal_quantile_from_ln, exp, ln, ln_1p]
