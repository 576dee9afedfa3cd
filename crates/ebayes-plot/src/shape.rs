//! Each mark as one SVG path.

use crate::frame::Frame;
use crate::mark::{Color, Mark, Point, Shape, Span};
use crate::thin;

/// The mark as a path of at most `budget` vertices.
pub(crate) fn draw(mark: &Mark, color: Color, frame: &Frame, budget: usize) -> String {
    let point = |&(x, y): &Point| (frame.x_pixel(x), frame.y_pixel(y));
    let upright = |&(x, lower, upper): &Span| (frame.x_pixel(x), frame.y_pixel(lower), frame.y_pixel(upper));
    let level = |&(y, left, right): &Span| (frame.y_pixel(y), frame.x_pixel(left), frame.x_pixel(right));
    let whole = |span: &Span| !(span.0 + span.1 + span.2).is_nan();
    let line = |points: &[Point]| {
        let place = |at: &Point| if at.0.is_finite() && at.1.is_finite() { point(at) } else { (point(at).0, f64::NAN) };
        polyline(thin::line(points.iter().map(place).collect(), budget))
    };

    let mut vertices = 0;
    let path: String = match &mark.shape {
        Shape::Line(points) => line(points),
        Shape::Points(points) => {
            let shown = thin::points(points.iter().map(point).filter(|&at| frame.contains(at)).collect(), budget);
            vertices = shown.len();
            shown.iter().map(|(x, y)| format!("M{x:.1} {y:.1}h0")).collect()
        }
        Shape::Band(spans) => {
            let spans = thin::band(spans.iter().map(upright).collect(), budget / 2);
            let outline = |run: &[Span]| {
                let lower = run.iter().map(|&(x, lower, _)| (x, lower));
                polyline(lower.chain(run.iter().rev().map(|&(x, _, upper)| (x, upper))))
            };
            spans.split(|span| !whole(span)).map(outline).collect()
        }
        Shape::Bars(bars) => {
            let base = frame.y_pixel(0.0);
            let bars = thin::bars(bars.iter().map(level).filter(whole).collect(), budget / 3);
            vertices = bars.len();
            bars.iter()
                .map(|(top, left, right)| format!("M{left:.1} {base:.1}V{top:.1}H{right:.1}V{base:.1}"))
                .collect()
        }
        Shape::VerticalSpans(spans) => {
            let spans = thin::spans(spans.iter().map(upright).filter(whole).collect(), budget / 2);
            spans.iter().map(|(x, lower, upper)| format!("M{x:.1} {lower:.1}V{upper:.1}")).collect()
        }
        Shape::HorizontalSpans(spans) => {
            let spans = thin::spans(spans.iter().map(level).filter(whole).collect(), budget / 2);
            spans.iter().map(|(y, left, right)| format!("M{left:.1} {y:.1}H{right:.1}")).collect()
        }
        &Shape::Horizontal(y) => line(&[0.0, 1.0].map(|end| (frame.x.value_at(end), y))),
        &Shape::Vertical(x) => line(&[0.0, 1.0].map(|end| (x, frame.y.value_at(end)))),
        Shape::Diagonal => {
            let start = frame.x.value_at(0.0).max(frame.y.value_at(0.0));
            let end = frame.x.value_at(1.0).min(frame.y.value_at(1.0));
            line(&[(start, start), (end, end)])
        }
    };
    format!(r#"<path {} d="{path}"/>"#, style(mark, color, vertices))
}

/// A sample of the mark, 18 pixels wide, for the legend.
pub(crate) fn swatch(mark: &Mark, color: Color, (x, y): Point) -> String {
    let path = match mark.shape {
        Shape::Points(_) => format!("M{:.1} {y:.1}h0", x + 12.0),
        Shape::Band(_) | Shape::Bars(_) => format!("M{x:.1} {:.1}h18v10h-18z", y - 5.0),
        _ => format!("M{x:.1} {y:.1}h18"),
    };
    format!(r#"<path {} d="{path}"/>"#, style(mark, color, 1))
}

/// Joins the points, lifting the pen at NaN.
fn polyline(points: impl IntoIterator<Item = Point>) -> String {
    let mut path = String::new();
    let mut command = 'M';
    for (x, y) in points {
        if (x + y).is_nan() {
            command = 'M';
        } else {
            path += &format!("{command}{x:.1} {y:.1}");
            command = 'L';
        }
    }
    path
}

/// Attributes of the path. Dots shrink, and bars lose their outlines, as their `count` grows.
fn style(mark: &Mark, color: Color, count: usize) -> String {
    let color = color.css();
    let dashes = if mark.dashed { r#" stroke-dasharray="5 4""# } else { "" };
    match mark.shape {
        Shape::Points(_) => {
            let diameter = (11.0 - 2.2 * (count.max(1) as f64).log10()).clamp(3.0, 7.0);
            format!(r#"stroke="{color}" stroke-width="{diameter:.1}" stroke-linecap="round" opacity=".85""#)
        }
        Shape::Band(_) => format!(r#"fill="{color}" opacity=".22""#),
        Shape::Bars(_) if count <= 150 => format!(r##"fill="{color}" fill-opacity=".5" stroke="#fff""##),
        Shape::Bars(_) => format!(r#"fill="{color}" fill-opacity=".5""#),
        Shape::Line(_) | Shape::VerticalSpans(_) | Shape::HorizontalSpans(_) => {
            format!(r#"stroke="{color}" stroke-width="1.8"{dashes}"#)
        }
        Shape::Horizontal(_) | Shape::Vertical(_) | Shape::Diagonal => format!(r#"stroke="{color}"{dashes}"#),
    }
}
