//! A report as Markdown.

use crate::cases::Set;
use crate::report::{KernelRow, Limits, Report};
use crate::timing::Timing;

const SETS: [(Set, &str); 3] =
    [(Set::Main, "Main shapes"), (Set::Odd, "Odd shapes"), (Set::Matmul, "A large product")];
/// What stands for a figure that was not measured.
const ABSENT: &str = "–";

pub fn render(report: &Report) -> String {
    let Limits { bytes_per_us, flops_per_us } = report.limits;
    let peer = report.pytorch.as_ref().map(|version| format!(" The peer is {version}."));
    let mut parts = vec![format!(
        "Measured on {}, where a shader copies {:.2} TB/s and computes {:.1} TFLOP/s.{}\n\
         Times are medians in µs; ± is half the distance from the 10th to the 90th percentile.\n",
        report.adapter,
        bytes_per_us / 1e6,
        flops_per_us / 1e6,
        peer.unwrap_or_default(),
    )];
    parts.push(table("Summary", &["what", "against", "result"], summary(report)));
    let heads = [
        "case",
        "shape",
        "plain wgpu",
        "launcher",
        "default",
        "tuned",
        "PyTorch",
        "launcher against plain",
        "tuned against PyTorch",
        "choice",
        "share of limit",
    ];
    for (set, title) in SETS {
        let rows = report.rows(set).map(|row| kernel_cells(row, &report.limits));
        parts.push(table(title, &heads, rows.collect()));
    }
    parts.extend(report.notes.iter().map(|note| format!("{note}\n")));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn kernel_cells(row: &KernelRow, limits: &Limits) -> Vec<String> {
    let (moving, computing) = (row.bytes / limits.bytes_per_us, row.flops / limits.flops_per_us);
    let limit = if moving >= computing { "bandwidth" } else { "FLOP" };
    vec![
        row.name.clone(),
        row.shape.clone(),
        time(row.plain),
        time(row.launcher),
        time(row.untuned),
        time(row.tuned),
        row.pytorch.map_or(ABSENT.into(), time),
        format!("{:.2}×", row.launcher.speedup(row.plain)),
        row.pytorch.map_or(ABSENT.into(), |peer| format!("{:.2}×", row.tuned.speedup(peer))),
        format!("`{}`", row.implementation),
        format!("{:.0}% {limit}", 100.0 * moving.max(computing) / row.tuned.median_us),
    ]
}

fn summary(report: &Report) -> Vec<Vec<String>> {
    type Speedup = fn(&KernelRow) -> Option<f64>;
    let comparisons: [(&str, &str, Speedup); 3] = [
        ("core kernels, launcher", "plain wgpu", |row| Some(row.launcher.speedup(row.plain))),
        ("tuned kernels, default", "PyTorch fp32", |row| Some(row.untuned.speedup(row.pytorch?))),
        ("tuned kernels, measured", "PyTorch fp32", |row| Some(row.tuned.speedup(row.pytorch?))),
    ];
    let mut rows = Vec::new();
    for (what, against, speedup) in comparisons {
        for (set, title) in &SETS[..2] {
            let speedups: Vec<f64> = report.rows(*set).filter_map(speedup).collect();
            if let Some(worst) = speedups.iter().copied().reduce(f64::min) {
                let mean = geometric_mean(&speedups);
                let result = format!("**{mean:.2}×** (geometric mean), at worst {worst:.2}×");
                rows.push(vec![
                    format!("{what}: {}", title.to_lowercase()),
                    against.into(),
                    result,
                ]);
            }
        }
    }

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
    }
    if let Some(row) = &report.host {
        pair("host time of a repeated launch", row.launcher, "hand-cached wgpu", row.cached);
        pair("the same", row.launcher, "a new bind group each time", row.rebuilt);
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

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

fn time(timing: Timing) -> String {
    let median = timing.median_us;
    let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
    format!("{median:.decimals$} ±{:.0}%", 50.0 * timing.spread())
}

/// Nothing, if there are no rows.
fn table(title: &str, heads: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let body: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("### {title}\n\n| {} |\n{}|\n{body}", heads.join(" | "), "|---".repeat(heads.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((super::geometric_mean(&[4.0, 0.25, 8.0]) - 2.0).abs() < 1e-12);
    }
}
