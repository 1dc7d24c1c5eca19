//! The main shapes as an SVG: a row for each, with a dot for each way on a logarithmic time axis.

use crate::cases::Set;
use crate::report::{KernelRow, Report};
use crate::timing::Timing;

/// A label, a colour that the colour-blind can tell from the others, and where the time is.
type Series = (&'static str, &'static str, fn(&KernelRow) -> Option<Timing>);
const SERIES: [Series; 4] = [
    ("plain wgpu", "#999999", |row| Some(row.plain)),
    ("same shader, cera's launcher", "#56b4e9", |row| Some(row.launcher)),
    ("PyTorch fp32", "#e69f00", |row| row.pytorch),
    ("cera, tuned", "#004f80", |row| Some(row.tuned)),
];
const LEFT: f64 = 110.0;
const WIDTH: f64 = 620.0;
const TOP: f64 = 44.0;
const ROW: f64 = 30.0;

pub fn render(report: &Report) -> String {
    let rows: Vec<&KernelRow> = report.rows(Set::Main).collect();
    let times = rows.iter().flat_map(|row| SERIES.iter().filter_map(|series| series.2(row)));
    let decades = times.map(|time| time.median_us.log10().ceil()).fold(1.0, f64::max).min(9.0);
    let x = |micros: f64| LEFT + WIDTH * micros.log10().max(0.0) / decades;
    let bottom = TOP + ROW * rows.len() as f64;
    let (width, height) = (LEFT + WIDTH + 40.0, bottom + 46.0);

    let mut shapes = vec![format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#)];
    let mut at = LEFT;
    for (label, colour, _) in SERIES {
        shapes.extend([dot(at, 20.0, colour), text(at + 10.0, 24.0, "start", label)]);
        at += 40.0 + 6.5 * label.len() as f64;
    }
    for micros in (0..=decades as i32).map(|decade| 10f64.powi(decade)) {
        shapes.push(line([x(micros), TOP], [x(micros), bottom]));
        shapes.push(text(x(micros), bottom + 16.0, "middle", &micros.to_string()));
    }
    let caption = "µs of GPU time for one launch (logarithmic; left is faster)";
    shapes.push(text(LEFT + WIDTH / 2.0, bottom + 36.0, "middle", caption));
    for (place, row) in rows.iter().enumerate() {
        let y = TOP + ROW * (place as f64 + 0.5);
        shapes.push(line([LEFT, y], [LEFT + WIDTH, y]));
        shapes.push(text(LEFT - 10.0, y + 4.0, "end", &row.name));
        // Each series has a lane of its own, so that equal times do not hide each other.
        for (lane, (_, colour, time)) in [-6.0, -2.0, 2.0, 6.0].into_iter().zip(SERIES) {
            shapes.extend(time(row).map(|time| dot(x(time.median_us), y + lane, colour)));
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" font-size=\"13\">\n{}\n</svg>\n",
        shapes.join("\n")
    )
}

fn dot(x: f64, y: f64, colour: &str) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="5" fill="{colour}"/>"#)
}

fn line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> String {
    format!(r##"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="#e4e4e4"/>"##)
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
