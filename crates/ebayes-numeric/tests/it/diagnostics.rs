use ebayes_numeric::{Diagnostics, Random};

/// Four stationary AR(1) chains of unit variance.
fn autoregressive(correlation: f64, length: usize) -> [Vec<f64>; 4] {
    [0, 1, 2, 3].map(|chain| {
        let mut random = Random::new(3, chain);
        let mut state = random.normal();
        let step = |_| {
            state = correlation * state + (1.0 - correlation * correlation).sqrt() * random.normal();
            state
        };
        (0..length).map(step).collect()
    })
}

#[test]
fn effective_size_matches_the_autoregressive_formula() {
    for correlation in [-0.3, 0.0, 0.5, 0.9] {
        let diagnostics = Diagnostics::new(autoregressive(correlation, 20_000)).unwrap();
        let expected = 80_000.0 * (1.0 - correlation) / (1.0 + correlation);
        assert!((diagnostics.effective_size() / expected - 1.0).abs() < 0.1, "{correlation}: {diagnostics:?}");
        assert!(diagnostics.r_hat() < 1.005 && diagnostics.converged());
    }
}

#[test]
fn r_hat_sees_a_shift_a_spread_and_a_drift() {
    let faults: [fn(usize, usize, f64) -> f64; 3] = [
        |chain, _, draw| if chain == 0 { draw + 2.0 } else { draw },
        |chain, _, draw| if chain == 0 { draw * 5.0 } else { draw },
        |_, step, draw| draw + step as f64 / 300.0,
    ];
    for fault in faults {
        let mut chains = autoregressive(0.0, 1001);
        for (index, chain) in chains.iter_mut().enumerate() {
            chain.iter_mut().enumerate().for_each(|(step, draw)| *draw = fault(index, step, *draw));
        }
        let diagnostics = Diagnostics::new(chains).unwrap();
        assert!(diagnostics.r_hat() > 1.1 && !diagnostics.converged(), "{diagnostics:?}");
    }
}

#[test]
fn effective_size_ignores_a_monotone_transformation() {
    let chains = autoregressive(0.5, 500);
    let stretched = chains.clone().map(|chain| chain.iter().map(|draw| (100.0 * draw).exp()).collect::<Vec<_>>());
    let size = |chains| Diagnostics::new(chains).unwrap().effective_size();
    assert_eq!(size(chains), size(stretched));
}

#[test]
fn degenerate_chains_give_a_number_or_an_error() {
    let fixed = Diagnostics::new([[f64::MAX; 10]; 2]).unwrap();
    assert_eq!((fixed.r_hat(), fixed.effective_size()), (1.0, 20.0));
    let stuck = Diagnostics::new([[1.0; 10], [2.0; 10]]).unwrap();
    assert_eq!(fixed.worst(stuck).r_hat(), f64::INFINITY);
    let invalid: [&[&[f64]]; 4] = [&[], &[&[1.0; 3]], &[&[1.0; 4], &[1.0; 5]], &[&[1.0, 2.0, f64::NAN, 3.0]]];
    assert!(invalid.iter().all(|chains| Diagnostics::new(*chains).is_err()));
}
