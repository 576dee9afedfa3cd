use ebayes_estimators::{ThresholdRule, Thresholding};
use ebayes_expfam::NormalMeans;
use ebayes_numeric::Random;

fn rules() -> [ThresholdRule; 6] {
    let (scad, firm) = (ThresholdRule::scad(3.7).unwrap(), ThresholdRule::firm(2.0).unwrap());
    [ThresholdRule::LINEAR, ThresholdRule::SOFT, ThresholdRule::HARD, ThresholdRule::GARROTE, scad, firm]
}

/// One effect in five is not 0.
fn sparse(rows: usize, seed: u64) -> (Vec<f64>, NormalMeans) {
    let mut random = Random::new(seed, 0);
    let effects: Vec<f64> = (0..rows).map(|row| if row % 5 == 0 { 3.0 * random.normal() } else { 0.0 }).collect();
    let data = NormalMeans::with_common_se(effects.iter().map(|effect| effect + random.normal()), 1.0).unwrap();
    (effects, data)
}

#[test]
fn each_rule_minimises_its_penalised_square() {
    let t: f64 = 1.3;
    let scad = |b: f64| match b.min(3.7 * t) {
        b if b <= t => t * b,
        b => (7.4 * t * b - b * b - t * t) / 5.4,
    };
    let penalties: [&dyn Fn(f64, f64) -> f64; 6] = [
        &|b, _| 0.5 * t * b * b,
        &|b, _| t * b,
        &|b, _| 0.5 * t * t * f64::from(b > 0.0),
        &|b, x| t * t * b / x,
        &|b, _| scad(b),
        &|b, _| b.min(2.0 * t) * (t - b.min(2.0 * t) / 4.0),
    ];
    for (rule, penalty) in rules().into_iter().zip(penalties) {
        for x in (1..20).map(|step| 0.37 * f64::from(step)) {
            let objective = |b: &f64| 0.5 * (x - b).powi(2) + penalty(*b, x);
            let grid = (0..8000).map(|step| f64::from(step) / 1000.0);
            let best = grid.min_by(|a, b| objective(a).total_cmp(&objective(b))).unwrap();
            assert!((rule.apply(x, t) - best).abs() < 1e-3, "{rule:?} at {x}");
            assert!((f64::from(rule.apply(-x as f32, t as f32)) + best).abs() < 1e-3);
        }
    }
}

#[test]
fn sure_estimates_the_loss() {
    let (effects, data) = sparse(200_000, 1);
    for rule in rules() {
        for threshold in [0.0, 0.3, 1.0, 2.5, f64::INFINITY] {
            let fit = Thresholding::new(rule).threshold(threshold).fit(&data).unwrap();
            let loss = fit.means(&data).iter().zip(&effects).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 2e5;
            assert!((fit.risk() - loss).abs() < 0.015, "{rule:?} at {threshold}: {} for {loss}", fit.risk());
        }
    }
}

#[test]
fn no_threshold_beats_the_one_sure_chooses() {
    for (seed, rule) in (0..).zip(rules().repeat(10)).filter(|&(_, rule)| rule != ThresholdRule::HARD) {
        let data = sparse(40, seed).1;
        let best = Thresholding::new(rule).fit(&data).unwrap().risk();
        for threshold in (0..270).map(|step| f64::from(step) / 100.0) {
            assert!(
                best <= Thresholding::new(rule).threshold(threshold).fit(&data).unwrap().risk() + 1e-12,
                "{rule:?}"
            );
        }
    }
}

#[test]
fn weights_count_as_repeated_rows() {
    let weighted = NormalMeans::with_common_se([0.4, -3.0], 1.0).unwrap().with_weights([3.0, 1.0]).unwrap();
    let repeated = NormalMeans::with_common_se([0.4, 0.4, 0.4, -3.0], 1.0).unwrap();
    for rule in rules() {
        let [a, b] = [&weighted, &repeated].map(|data| Thresholding::new(rule).fit(data).unwrap());
        assert!((a.threshold() - b.threshold()).abs() < 1e-12 && (a.risk() - b.risk()).abs() < 1e-12);
    }
    let universal = Thresholding::new(ThresholdRule::HARD).universal().fit(&weighted).unwrap();
    assert_eq!(universal.threshold(), (2.0 * 4.0_f64.ln()).sqrt());
}

#[test]
fn extreme_input_gives_limits_or_errors() {
    let data = NormalMeans::new([3.0, 3.0, 0.0, 1e90], [0.0, f64::INFINITY, 1.0, 1.0]).unwrap();
    for rule in rules() {
        assert_eq!(Thresholding::new(rule).fit(&data).unwrap().means(&data), [3.0, 0.0, 0.0, 1e90]);
        assert_eq!(Thresholding::new(rule).threshold(f64::INFINITY).fit(&data).unwrap().means(&data)[3], 0.0);
        assert!(Thresholding::new(rule).threshold(f64::NAN).fit(&data).is_err());
        assert!(Thresholding::new(rule).fit(&NormalMeans::with_common_se([1.0], 0.0).unwrap()).is_err());
        assert!(rule.apply(1.0_f64, -1.0).is_nan() && rule.apply(f64::NAN, 1.0).is_nan());
        assert_eq!((rule.apply(f64::INFINITY, 1.0), rule.apply(2.0, 0.0)), (f64::INFINITY, 2.0));
    }
    assert!(Thresholding::new(ThresholdRule::LINEAR).universal().fit(&data).is_err());
    assert!(ThresholdRule::scad(2.0).is_err() && ThresholdRule::firm(f64::NAN).is_err());
}
