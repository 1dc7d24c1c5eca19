//! A report as Markdown.

use crate::cases::Set;
use crate::report::{KernelRow, Named, Report};
use crate::summary::{self, Figure};
use crate::timing::Timing;

/// What stands for a figure that was not measured.
const ABSENT: &str = "–";
const HEADS: [&str; 11] = [
    "case",
    "shape",
    "plain wgpu",
    "specialised",
    "scheduled",
    "PyTorch",
    "against PyTorch",
    "tuned",
    "first guess",
    "cold",
    "schedule",
];

pub fn render(report: &Report) -> String {
    let peer = report.pytorch.as_ref().map(|version| format!(" The peer is {version}."));
    let mut parts = vec![format!(
        "Measured on {}.{}\nTimes are medians in µs; ± is half the distance from the 10th to the \
         90th percentile, where that is 2% or more.\n",
        report.adapter,
        peer.unwrap_or_default(),
    )];
    parts.push(table("Summary", &["the sixteen", "main shapes", "odd shapes"], sixteen(report)));
    parts.push(table("Other measures", &["what", "against", "result"], others(report)));
    for (set, title) in [(Set::Main, "Main shapes"), (Set::Odd, "Odd shapes")] {
        parts.push(table(title, &HEADS, report.rows(set).map(cells).collect()));
    }
    parts.extend(report.notes.iter().chain(&report.problems).map(|note| format!("{note}\n")));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

pub fn cells(row: &KernelRow) -> Vec<String> {
    let tuned = |tuned: &Named| {
        let ratio = summary::against_tuned(row).map(|ratio| format!(" ({ratio:.2}×)"));
        format!("{} `{}`{}", time(tuned.time), tuned.name, ratio.unwrap_or_default())
    };
    let mut remarks = Vec::from_iter(row.scheduled.as_ref().map(|it| format!("`{}`", it.name)));
    if row.search.as_ref().is_some_and(|search| !search.same_bits) {
        remarks.push("**other bits**".into());
    }
    remarks.extend(row.problems.iter().map(|problem| problem.replace('|', "\\|")));
    let figures = [
        row.plain.map(time),
        row.specialised.map(time),
        row.scheduled.as_ref().map(|it| format!("**{}**", time(it.time))),
        row.pytorch.as_ref().map(|it| format!("{} {}", time(it.time), it.name)),
        summary::against_pytorch(row).map(|ratio| format!("{ratio:.2}×")),
        row.tuned.as_ref().map(tuned),
        summary::guess_over_best(row).map(|ratio| format!("{ratio:.2}×")),
        row.search.as_ref().map(|it| format!("{:.1} s, {}", it.cold_s, it.candidates)),
    ];
    let figures = figures.into_iter().map(|cell| cell.unwrap_or_else(|| ABSENT.into()));
    let names = [row.name.clone(), row.shape.clone()];
    names.into_iter().chain(figures).chain([remarks.join("; ")]).collect()
}

fn sixteen(report: &Report) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut add = |what: &str, cell: &dyn Fn(Set) -> Option<String>| {
        let cells = [Set::Main, Set::Odd].map(cell);
        if cells.iter().any(Option::is_some) {
            let cells = cells.map(|cell| cell.unwrap_or_else(|| ABSENT.into()));
            rows.push([&[what.to_owned()], &cells[..]].concat());
        }
    };
    for Figure { what, of, unit, more_is_better } in summary::FIGURES {
        add(what, &|set| {
            let spread = summary::spread(report.rows(set), of)?;
            let (name, worst) = if more_is_better { spread.least } else { spread.most };
            let (mean, count) = (spread.mean, spread.count);
            let is_partial = count < report.rows(set).count();
            let share = if is_partial { format!(" over {count} cases") } else { String::new() };
            Some(format!("**{mean:.2}{unit}**{share}, at worst {worst:.2}{unit} ({name})"))
        });
    }
    let searches = |set| report.rows(set).filter_map(|row| row.search.as_ref());
    add("candidates compiled", &|set| {
        searches(set).map(|it| it.candidates).max().map(|most| format!("at most {most}"))
    });
    add("outputs with plain wgpu's bits", &|set| {
        let (same, all) =
            (searches(set).filter(|it| it.same_bits).count(), report.rows(set).count());
        (all > 0).then(|| format!("{same} of {all}"))
    });
    for (against, of) in [
        ("PyTorch", summary::against_pytorch as summary::Measure),
        ("plain wgpu", summary::against_plain),
    ] {
        add(&format!("share of the main shapes' ratio against {against}"), &|set| {
            let mean = |set| Some(summary::spread(report.rows(set), of)?.mean);
            let share = 100.0 * mean(Set::Odd)? / mean(Set::Main)?;
            (set == Set::Odd).then(|| format!("**{share:.0}%**"))
        });
    }
    rows
}

fn others(report: &Report) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut pair = |what: &str, ours: Timing, against: &str, theirs: Timing| {
        let (ratio, ours, theirs) = (ours.speedup(theirs), time(ours), time(theirs));
        let result = format!("**{ratio:.2}×**: {ours} against {theirs}");
        rows.push(vec![what.into(), against.into(), result]);
    };
    if let Some(row) = &report.half {
        let what = format!(
            "f16 product {} (`{}`; error {:.1e}, allowed {:.0e})",
            row.shape, row.implementation, row.error, row.tolerance
        );
        pair(&what, row.half, "our fp32", row.single);
        row.cublas.into_iter().for_each(|cublas| pair("the same", row.half, "cuBLAS f16", cublas));
        if let Some(cublas) = row.cublas_single {
            pair("that product in fp32, tuned", row.single, "cuBLAS fp32", cublas);
        }
    }
    if let Some(row) = &report.host {
        pair("host time of a repeated launch", row.launcher, "hand-cached wgpu", row.cached);
        pair("the same", row.launcher, "a new bind group each time", row.rebuilt);
        if let Some(call) = row.call {
            pair("host time of a repeated call", call, "a repeated launch", row.launcher);
        }
    }
    if let Some(row) = &report.whisper {
        let (ours, theirs) = (row.encoder_gpu, row.pytorch_encoder_gpu);
        pair("whisper-tiny, encoder: GPU time", ours, "PyTorch fp32", theirs);
        pair("the same, by the wall clock", row.encoder, "PyTorch fp32", row.pytorch_encoder);
        pair("whisper-tiny, a token", row.token, "eager `transformers`", row.pytorch_token);
        let [peak, weights, live] =
            [row.peak_bytes, row.weight_bytes, row.activation_bytes].map(|n| n as f64 / 1e6);
        rows.push(vec![
            "whisper-tiny, peak GPU memory".into(),
            format!("{weights:.1} MB of weights, {live:.1} MB of live activations"),
            format!("{peak:.1} MB: weights + **{:.3}** × activations", (peak - weights) / live),
        ]);
    }
    rows
}

/// Three figures, or all that come before the point.
pub fn micros(median: f64) -> String {
    let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
    format!("{median:.decimals$}")
}

fn time(timing: Timing) -> String {
    let (median, percent) = (micros(timing.median_us), 50.0 * timing.spread());
    if percent < 2.0 { median } else { format!("{median} ±{percent:.0}%") }
}

/// Nothing, if there are no rows.
fn table(title: &str, heads: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let body: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("### {title}\n\n| {} |\n{}|\n{body}", heads.join(" | "), "|---".repeat(heads.len()))
}
