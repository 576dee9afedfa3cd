//! A few values of τ and σ that stand for a narrow posterior.
//!
//! With many rows, τ and σ vary so little that a row's posterior is nearly a polynomial in their logarithms. We standardise
//! ln σ, and the residual of ln τ from its regression on ln σ, and put a grid of Gauss-Hermite nodes on the two. A node's
//! weight is the posterior mean of its Lagrange polynomial, so the rule is exact for polynomials of low degree whether or not
//! the posterior is normal (Davis and Rabinowitz, 1984, Methods of Numerical Integration).
//!
//! The logarithms of a row's probabilities have a slope of about z² in ln σ. So each rule is tested on exponential
//! functions, and serves only the rows whose z is small enough.

/// The Gauss-Hermite nodes of each order, for the standard normal distribution.
const HERMITE_NODES: [&[f64]; 4] = [
    &[0.0],
    &[-1.732_050_81, 0.0, 1.732_050_81],
    &[-2.856_970_01, -1.355_626_18, 0.0, 1.355_626_18, 2.856_970_01],
    &[-3.750_439_72, -2.366_759_41, -1.154_405_39, 0.0, 1.154_405_39, 2.366_759_41, 3.750_439_72],
];
/// The grids that are tried, from the cheapest, as indices into those for σ and for τ.
const GRIDS: [[usize; 2]; 8] = [[0, 1], [0, 2], [0, 3], [1, 1], [2, 1], [3, 1], [2, 2], [3, 2]];
/// The slopes in ln σ that are tested. The least covers every tail probability above 1e-12.
const SIGMA_SLOPES: [f64; 7] = [50.0, 100.0, 200.0, 400.0, 800.0, 1600.0, 3200.0];
/// A bound on the slope in ln τ. A row's posterior depends on τ through the half-Cauchy density, which is smooth.
const TAU_SLOPE: f64 = 3.0;
/// The relative error allowed in the mean of a test function. The whole posterior is good to about 1e-6.
const TOLERANCE: f64 = 3e-8;

/// A value of σ and τ, with its probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct HyperNode {
    pub(super) sigma: f64,
    pub(super) tau: f64,
    pub(super) share: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ReducedRule {
    pub(super) nodes: Vec<HyperNode>,
    /// The greatest z² that it serves.
    pub(super) greatest_square: f64,
}

/// Rules of increasing size for the posterior with these nodes, each of which serves more rows. A wide posterior has none.
pub(super) fn reduced_rules(posterior: &[HyperNode]) -> Vec<ReducedRule> {
    let standard = StandardPosterior::new(posterior);
    let mut rules = Vec::<ReducedRule>::new();
    for [sigma_order, tau_order] in GRIDS {
        let grid = standard.on_grid(HERMITE_NODES[sigma_order], HERMITE_NODES[tau_order]);
        let is_accurate = |sigma_slope: f64| {
            [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].into_iter().all(|[sigma_sign, tau_sign]| {
                let [rough, exact] = [&grid, &standard.points]
                    .map(|points| standard.mean_exponential(points, sigma_sign * sigma_slope, tau_sign * TAU_SLOPE));
                (rough / exact - 1.0).abs() < TOLERANCE
            })
        };
        let served = rules.last().map_or(0.0, |rule| rule.greatest_square);
        let steeper = SIGMA_SLOPES.into_iter().filter(|&slope| slope > served);
        if grid.iter().all(|point| point.share > 0.0)
            && let Some(greatest_square) = steeper.take_while(|&slope| is_accurate(slope)).last()
        {
            rules.push(ReducedRule {
                nodes: grid.iter().map(|point| standard.restore(point)).collect(),
                greatest_square,
            });
        }
    }
    rules
}

/// A [`HyperNode`] in standardised variables.
struct StandardPoint {
    sigma_score: f64,
    residual_score: f64,
    share: f64,
}

struct StandardPosterior {
    points: Vec<StandardPoint>,
    /// The geometric means.
    sigma: f64,
    tau: f64,
    ln_sigma_sd: f64,
    /// The change in ln τ for one standard deviation of ln σ, and of the residual.
    ln_tau_slope: f64,
    residual_sd: f64,
}

impl StandardPosterior {
    fn new(nodes: &[HyperNode]) -> Self {
        let mean = |value: &dyn Fn(&HyperNode) -> f64| nodes.iter().map(|node| node.share * value(node)).sum::<f64>();
        // Measuring from one node keeps a known σ exact.
        let sigma = nodes[0].sigma * mean(&|node| (node.sigma / nodes[0].sigma).ln()).exp();
        let tau = mean(&|node| node.tau.ln()).exp();
        let ln_sigma_sd = mean(&|node| (node.sigma / sigma).ln().powi(2)).sqrt();
        let sigma_score =
            |node: &HyperNode| if ln_sigma_sd > 0.0 { (node.sigma / sigma).ln() / ln_sigma_sd } else { 0.0 };
        let ln_tau_slope = mean(&|node| sigma_score(node) * (node.tau / tau).ln());
        let residual = |node: &HyperNode| (node.tau / tau).ln() - ln_tau_slope * sigma_score(node);
        let residual_sd = mean(&|node| residual(node).powi(2)).sqrt();
        let point = |node: &HyperNode| StandardPoint {
            sigma_score: sigma_score(node),
            residual_score: residual(node) / residual_sd,
            share: node.share,
        };
        Self { points: nodes.iter().map(point).collect(), sigma, tau, ln_sigma_sd, ln_tau_slope, residual_sd }
    }

    /// The interpolatory rule on a grid.
    fn on_grid(&self, sigma_scores: &[f64], residual_scores: &[f64]) -> Vec<StandardPoint> {
        let lagrange = |nodes: &[f64], own: f64, at: f64| -> f64 {
            nodes.iter().filter(|&&other| other != own).map(|other| (at - other) / (own - other)).product()
        };
        let mut grid = Vec::new();
        for &sigma_score in sigma_scores {
            for &residual_score in residual_scores {
                let part = |point: &StandardPoint| {
                    point.share
                        * lagrange(sigma_scores, sigma_score, point.sigma_score)
                        * lagrange(residual_scores, residual_score, point.residual_score)
                };
                grid.push(StandardPoint { sigma_score, residual_score, share: self.points.iter().map(part).sum() });
            }
        }
        grid
    }

    /// ln σ and ln τ, less their means.
    fn deviations(&self, point: &StandardPoint) -> [f64; 2] {
        let of_tau = self.ln_tau_slope * point.sigma_score + self.residual_sd * point.residual_score;
        [self.ln_sigma_sd * point.sigma_score, of_tau]
    }

    /// The mean of a test function, whose logarithm has these slopes.
    fn mean_exponential(&self, points: &[StandardPoint], sigma_slope: f64, tau_slope: f64) -> f64 {
        let term = |point: &StandardPoint| {
            let [of_sigma, of_tau] = self.deviations(point);
            point.share * (sigma_slope * of_sigma + tau_slope * of_tau).exp()
        };
        points.iter().map(term).sum()
    }

    fn restore(&self, point: &StandardPoint) -> HyperNode {
        let [of_sigma, of_tau] = self.deviations(point);
        HyperNode { sigma: self.sigma * of_sigma.exp(), tau: self.tau * of_tau.exp(), share: point.share }
    }
}
