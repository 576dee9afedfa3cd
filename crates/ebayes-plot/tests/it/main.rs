//! Plots are read back with an XML parser.

use ebayes_plot::{Mark, Plot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use roxmltree::Document;

fn texts(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    document.descendants().filter(|node| node.has_tag_name("text")).filter_map(|n| n.text().map(Into::into)).collect()
}

/// The path data of each mark.
fn paths(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    let frame = document.descendants().filter(|node| node.has_tag_name("svg")).nth(1).unwrap();
    frame.children().filter_map(|node| node.attribute("d").map(Into::into)).collect()
}

fn numbers(path: &str) -> Vec<f64> {
    path.split(|c: char| c.is_alphabetic() || c == ' ').filter_map(|number| number.parse().ok()).collect()
}

fn unit_square() -> Plot {
    Plot::new("", "", "").x_range(0.0..=1.0).y_range(0.0..=1.0)
}

/// Evenly spread over (0, 1), in a scattered order.
fn scattered(index: u32, step: f64) -> f64 {
    (f64::from(index) * step).fract()
}

#[test]
fn labels_stay_text() {
    let label = "<script>a&b</script>\"'";
    let plot = Plot::intervals(label, label, [(label, 0.0, -1.0, 1.0), ("nul\0", 0.0, -1.0, 1.0)]);
    let texts = texts(&plot.with(Mark::vertical(0.0).named(label)).to_svg());
    assert_eq!(texts.iter().filter(|text| *text == label).count(), 4);
    assert!(texts.contains(&"nul ".to_owned()));
}

#[test]
fn ticks_are_round_numbers() {
    let ticks = |plot: Plot| texts(&plot.y_categories([""]).to_svg()).join(" ");
    let plot = Plot::new("", "", "");
    assert_eq!(ticks(plot.clone().x_range(-0.25..=0.35)), "−0.2 −0.1 0 0.1 0.2 0.3");
    assert_eq!(ticks(plot.clone().x_range(0.9e-8..=1.55e-8)), "9e-9 1.0e-8 1.1e-8 1.2e-8 1.3e-8 1.4e-8 1.5e-8");
    assert_eq!(ticks(plot.log_x().x_range(0.009..=101.0)), "0.01 0.1 1 10 100");
}

#[test]
fn a_missing_value_breaks_a_line() {
    let line = Mark::line([(0.0, 0.0), (0.2, 1.0), (0.4, f64::NAN), (0.6, 1.0), (0.8, 0.0)]);
    assert_eq!(paths(&unit_square().with(line).to_svg())[0].matches('M').count(), 2);
}

#[test]
fn thinning_keeps_a_lone_peak() {
    let series =
        || (0..200_000).map(|i| (f64::from(i) / 2e5, if i == 77_777 { 0.75 } else { 0.1 * scattered(i, 0.618_034) }));
    let band = Mark::band(series().map(|(x, y)| (x, 0.0, y)));
    let svg = unit_square().with(Mark::line(series())).with(Mark::points(series())).with(band).to_svg();
    for path in paths(&svg) {
        // The frame is 320 pixels high.
        assert!(path.contains(" 80.0"));
    }
}

#[test]
fn a_histogram_is_a_density() {
    let values = (0..8000).map(|i| ((f64::from(i) + 0.5) / 2000.0, 1.0));
    let path = &paths(&unit_square().with(Mark::weighted_histogram(0.0..=1.0, values)).to_svg())[0];
    for bar in numbers(path).chunks(5) {
        assert!(((bar[1] - bar[2]) / 320.0 - 0.25).abs() < 0.01);
    }
}

#[test]
fn size_is_bounded() {
    let cloud = |count| (0..count).map(|i| (scattered(i, 0.754_877_6), scattered(i, 0.569_840_3)));
    let spans = |count| cloud(count).map(|(x, y)| (x, y - 100.0, x * y + 100.0));
    let name = "&".repeat(10_000);
    for (marks, count) in [(1, 200_000), (400, 500)] {
        let kinds = [
            Mark::line(cloud(count)),
            Mark::points(cloud(count)),
            Mark::band(spans(count)),
            Mark::bars(spans(count)),
            Mark::vertical_intervals(spans(count)),
        ];
        for mark in kinds {
            let plot = unit_square().y_categories(vec![&name; 100]).with_all(vec![mark.named(&name); marks]);
            assert!(plot.to_svg().len() < 250_000);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_numbers_give_a_valid_plot(
        spans in prop::collection::vec((prop::num::f64::ANY, prop::num::f64::ANY, prop::num::f64::ANY), 0..5),
        logarithmic: bool,
        fixed: bool,
    ) {
        let points = || spans.iter().map(|&(x, y, _)| (x, y));
        let mut plot = Plot::new("", "", "")
            .with_all([Mark::line(points()), Mark::points(points()), Mark::diagonal()])
            .with_all([Mark::band(spans.clone()), Mark::bars(spans.clone()), Mark::horizontal_intervals(spans.clone())])
            .with(Mark::histogram(points().map(|(x, _)| x)));
        if logarithmic {
            plot = plot.log_x().log_y();
        }
        if let (true, Some(&(_, low, high))) = (fixed, spans.first()) {
            plot = plot.x_range(low..=high);
        }
        let svg = plot.to_svg();
        prop_assert_eq!(paths(&svg).len(), 7);
        prop_assert!(!svg.contains("NaN") && !svg.contains("inf"), "{}", svg);
    }
}
