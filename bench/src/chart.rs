//! The main shapes as an SVG. Each case is an arrow from its speed under plain wgpu to its speed
//! when scheduled, on a logarithmic axis on which PyTorch is 1.

use crate::cases::Set;
use crate::report::{KernelRow, Report};
use crate::summary::geometric_mean;
use crate::tables::micros;

/// Colours that the colour-blind can tell apart.
const PLAIN: &str = "#7d8590";
const SCHEDULED: &str = "#0b62d6";
const PYTORCH: &str = "#c95f00";
const INK: &str = "#1f2328";

const WIDTH: f64 = 880.0;
const MARGIN: f64 = 28.0;
/// Where the axis begins and ends, and where each column of times ends.
const AXIS: [f64; 2] = [160.0, 620.0];
const COLUMNS: [f64; 3] = [712.0, 782.0, WIDTH - MARGIN];
const TOP: f64 = 112.0;
const ROW: f64 = 25.0;

struct Line<'a> {
    name: &'a str,
    /// In µs.
    plain: f64,
    scheduled: f64,
    pytorch: Option<f64>,
}

impl<'a> Line<'a> {
    fn of(row: &'a KernelRow) -> Option<Self> {
        Some(Self {
            name: &row.name,
            plain: row.plain?.median_us,
            scheduled: row.scheduled.as_ref()?.time.median_us,
            pytorch: row.pytorch.as_ref().map(|it| it.time.median_us),
        })
    }

    /// Plain and scheduled, against PyTorch, or against plain wgpu in a run without it.
    fn speeds(&self) -> [f64; 2] {
        [self.plain, self.scheduled].map(|time| self.pytorch.unwrap_or(self.plain) / time)
    }
}

pub fn render(report: &Report) -> String {
    let mut lines: Vec<_> = report.rows(Set::Main).filter_map(Line::of).collect();
    let has_peer = lines.iter().any(|line| line.pytorch.is_some());
    lines.retain(|line| line.pytorch.is_some() == has_peer);
    lines.sort_by(|first, second| second.speeds()[1].total_cmp(&first.speeds()[1]));
    let means = [0, 1].map(|way| geometric_mean(lines.iter().map(|line| line.speeds()[way])));

    let speeds = || lines.iter().flat_map(Line::speeds).map(f64::log10).filter(|it| it.is_finite());
    // The fastest needs room for its label.
    let (low, high) = (speeds().fold(0.0, f64::min) - 0.1, speeds().fold(0.0, f64::max) + 0.35);
    let x = |speed: f64| AXIS[0] + (AXIS[1] - AXIS[0]) * (speed.log10() - low) / (high - low);
    let mean_y = TOP + ROW * (lines.len() as f64 + 0.8);
    let (bottom, height) = (mean_y + 0.7 * ROW, mean_y + 70.0);
    let (base, colour) = if has_peer { ("PyTorch", PYTORCH) } else { ("plain wgpu", PLAIN) };

    let mut svg = Svg::default();
    svg.band(0.0, [0.0, height], "white");
    let title = format!("{} plainly written shaders, before and after scheduling", lines.len());
    svg.text([MARGIN, 40.0], "start", INK, r#"font-size="19" font-weight="600""#, &title);
    svg.text([MARGIN, 62.0], "start", PLAIN, "", &format!("fp32 on {}", report.adapter));
    let ways = [("plain wgpu", PLAIN), ("cera", SCHEDULED), ("PyTorch", PYTORCH)];
    for ((name, colour), end) in ways.into_iter().zip(COLUMNS) {
        svg.text([end, TOP - 10.0], "end", colour, BOLD, name);
    }
    svg.text([COLUMNS[2], TOP - 28.0], "end", PLAIN, "", "µs for one launch");
    for ((name, colour), start) in ways.into_iter().zip([AXIS[0], AXIS[0] + 116.0]) {
        svg.dot([start, TOP - 32.0], colour);
        svg.text([start + 11.0, TOP - 28.0], "start", colour, BOLD, name);
    }
    for place in (0..lines.len()).step_by(2) {
        svg.band(MARGIN - 10.0, [TOP + ROW * place as f64, ROW], "#f6f8fa");
    }
    svg.band(MARGIN - 10.0, [mean_y - 0.6 * ROW, 1.2 * ROW], "#e7f0fd");
    let ticks = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0_f64];
    for tick in ticks.into_iter().filter(|tick| (low..high).contains(&tick.log10())) {
        svg.line([x(tick), TOP], [x(tick), bottom], "#d8dee4", 1.0);
        svg.text([x(tick), bottom + 16.0], "middle", PLAIN, "", &format!("{tick}×"));
    }
    svg.line([x(1.0), TOP - 4.0], [x(1.0), bottom], colour, 2.0);
    svg.text([x(1.0), TOP - 10.0], "middle", colour, BOLD, base);
    let caption = format!("speed against {base} (logarithmic; right is faster)");
    svg.text([(AXIS[0] + AXIS[1]) / 2.0, bottom + 36.0], "middle", PLAIN, "", &caption);

    for (place, line) in lines.iter().enumerate() {
        let y = TOP + ROW * (place as f64 + 0.5);
        svg.text([MARGIN, y + 4.5], "start", INK, "", line.name);
        svg.arrow(line.speeds().map(x), x(1.0), y, &format!("{:.1}×", line.speeds()[1]));
        let times = [(Some(line.plain), ""), (Some(line.scheduled), BOLD), (line.pytorch, "")];
        for ((time, style), end) in times.into_iter().zip(COLUMNS) {
            svg.text([end, y + 4.5], "end", INK, style, &time.map_or("–".into(), micros));
        }
    }
    if !lines.is_empty() {
        svg.text([MARGIN, mean_y + 4.5], "start", INK, BOLD, "geometric mean");
        svg.arrow(means.map(x), x(1.0), mean_y, &format!("{:.2}×", means[1]));
        let gain = format!("{:.1}× as fast as plain wgpu", means[1] / means[0]);
        svg.text([COLUMNS[2], mean_y + 4.5], "end", SCHEDULED, BOLD, &gain);
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"Segoe UI, Helvetica, Arial, sans-serif\" font-size=\"13\">\n{}\n</svg>\n",
        svg.0.join("\n")
    )
}

const BOLD: &str = r#"font-weight="600""#;

#[derive(Default)]
struct Svg(Vec<String>);

impl Svg {
    /// A rectangle that is `inset` from both sides.
    fn band(&mut self, inset: f64, [y, height]: [f64; 2], fill: &str) {
        let width = WIDTH - 2.0 * inset;
        self.0.push(format!(
            r#"<rect x="{inset}" y="{y:.1}" width="{width}" height="{height:.1}" rx="5" fill="{fill}"/>"#
        ));
    }

    /// Its label keeps clear of the line at `base`.
    fn arrow(&mut self, [from, to]: [f64; 2], base: f64, y: f64, label: &str) {
        self.line([from, y], [to, y], "#9ec3f5", 4.0);
        self.dot([from, y], PLAIN);
        self.dot([to, y], SCHEDULED);
        self.text([from.max(to).max(base) + 10.0, y + 4.5], "start", SCHEDULED, BOLD, label);
    }

    fn dot(&mut self, [x, y]: [f64; 2], fill: &str) {
        self.0.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="5.5" fill="{fill}"/>"#));
    }

    fn line(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], colour: &str, width: f64) {
        self.0.push(format!(
            r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}" stroke-width="{width}"/>"#
        ));
    }

    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, fill: &str, style: &str, words: &str) {
        let words = words.replace('&', "&amp;").replace('<', "&lt;");
        self.0.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{fill}" {style}>{words}</text>"#
        ));
    }
}
