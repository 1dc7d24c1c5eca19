//! The prover accepts a scheduled kernel as it does any other.

use serde_json::Value;

use crate::support::Folder;

/// A kernel whose buffers are `f32`, at one shape.
struct Plain {
    /// The name, the access and the shape of each buffer.
    buffers: &'static [[&'static str; 3]],
    sizes: &'static [(&'static str, u32)],
    dispatch: &'static str,
    workgroup: &'static str,
    /// It has `id`, `group`, `lane`, the workgroup's `shares`, and each of the sizes.
    body: &'static str,
}

impl Plain {
    fn table(&self) -> String {
        let rows = self.buffers.iter().zip(1..).map(|([name, access, shape], binding)| {
            format!("// binding {binding}: {name} f32, {access} {shape}\n")
        });
        rows.collect::<String>() + "// binding 0: params Params\n"
    }

    fn source(&self) -> String {
        let Plain { dispatch, workgroup, body, .. } = self;
        let buffers = self.buffers.iter().zip(1..).map(|([name, access, _], binding)| {
            let access = if *access == "read" { "read" } else { "read_write" };
            format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<f32>;\n")
        });
        let fields = self.sizes.iter().map(|(name, _)| format!("{name}: u32, "));
        let lets = self.sizes.iter().map(|(name, _)| format!("let {name} = params.{name};\n"));
        format!(
            "{}// Dispatch: {dispatch} workgroups
struct Params {{ {} }}
@group(0) @binding(0) var<uniform> params: Params;
{}var<workgroup> shares: array<f32, 64>;
@compute @workgroup_size({workgroup})
fn main(
    @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {{
{}{body}
}}",
            self.table(),
            String::from_iter(fields),
            String::from_iter(buffers),
            String::from_iter(lets),
        )
    }

    /// Proves the first candidate that is staged and the first that is not. One of them `is_staged`, or is not.
    fn prove(&self, is_staged: bool) {
        let (folder, mut table) = (Folder::new(), self.table());
        folder.write("plain.wgsl", self.source());
        let mut explain = "explain plain.wgsl".to_owned();
        for (name, size) in self.sizes {
            explain += &format!(" --set {name}={size}");
            table = table.replace(&format!("[{name}]"), &format!("[{size}]"));
        }
        let json = |line: &str| serde_json::from_str::<Value>(&folder.cera(line, 0).0).unwrap();
        let names = json(&format!("{explain} --json"))["schedules"].take();
        let names: Vec<String> = serde_json::from_value(names).unwrap();
        let first = |stages| names.iter().find(|name| name.contains("staged") == stages);
        assert!(first(is_staged).is_some(), "{names:?}");
        for name in [first(false), first(true)].into_iter().flatten() {
            let (code, _) = folder.cera(&format!("{explain} --schedule {name}"), 0);
            let (first, code) = code.split_once('\n').unwrap();
            let (_, grid) = first.split_once(", on ").unwrap();
            folder.write("scheduled.wgsl", format!("{table}// Dispatch: {grid}\n{code}"));
            let report = json("prove scheduled.wgsl --json");
            let verdicts = Vec::from_iter(report["properties"].as_object().unwrap().values());
            assert_eq!(verdicts, ["proved"; 6], "{name}: {report}");
        }
    }
}

#[test]
fn a_product() {
    let product = Plain {
        buffers: &[["a", "read", "[m][k]"], ["b", "read", "[k][n]"], ["c", "write", "[m][n]"]],
        sizes: &[("m", 769), ("n", 1031), ("k", 67)],
        dispatch: "(ceil(n / 8), ceil(m / 8))",
        workgroup: "8, 8",
        body: "if id.x < n && id.y < m {
            var total = 0.0;
            for (var at = 0u; at < k; at++) { total += a[id.y * k + at] * b[at * n + id.x]; }
            c[id.y * n + id.x] = total;
        }",
    };
    product.prove(true);
}

#[test]
fn a_padded_stencil() {
    let stencil = Plain {
        buffers: &[["x", "read", "[h][w]"], ["taps", "read", "[25]"], ["y", "write", "[h][w]"]],
        sizes: &[("h", 521), ("w", 643)],
        dispatch: "(ceil(w / 16), ceil(h / 4))",
        workgroup: "16, 4",
        body: "if id.x >= w || id.y >= h { return; }
        var total = 0.0;
        for (var down = 0u; down < 5u; down++) {
            for (var across = 0u; across < 5u; across++) {
                let row = i32(id.y + down) - 2;
                let column = i32(id.x + across) - 2;
                if row >= 0 && row < i32(h) && column >= 0 && column < i32(w) {
                    total += taps[down * 5u + across] * x[u32(row) * w + u32(column)];
                }
            }
        }
        y[id.y * w + id.x] = total;",
    };
    stencil.prove(true);
}

#[test]
fn a_transpose() {
    let transpose = Plain {
        buffers: &[["x", "read", "[h][w]"], ["y", "write", "[w][h]"]],
        sizes: &[("h", 1009), ("w", 2003)],
        dispatch: "ceil(h*w / 64)",
        workgroup: "64",
        body: "if id.x < h * w { y[id.x] = x[id.x % h * w + id.x / h]; }",
    };
    transpose.prove(false);
}

#[test]
fn an_update_in_place() {
    let update = Plain {
        buffers: &[["shift", "read", "[w]"], ["y", "read-write", "[h][w]"]],
        sizes: &[("h", 257), ("w", 1021)],
        dispatch: "(ceil(w / 64), h)",
        workgroup: "64",
        body: "if id.x < w { y[id.y * w + id.x] += shift[id.x]; }",
    };
    update.prove(false);
}

#[test]
fn a_reduction_of_rows_with_barriers() {
    let centre = Plain {
        buffers: &[["x", "read", "[h][w]"], ["y", "write", "[h][w]"]],
        sizes: &[("h", 4099), ("w", 193)],
        dispatch: "h",
        workgroup: "64",
        body: "var total = 0.0;
        for (var at = lane; at < w; at += 64u) { total += x[group.x * w + at]; }
        shares[lane] = total;
        for (var half = 32u; half > 0u; half /= 2u) {
            workgroupBarrier();
            if lane < half { shares[lane] += shares[lane + half]; }
        }
        workgroupBarrier();
        let mean = shares[0] / f32(w);
        for (var at = lane; at < w; at += 64u) { y[group.x * w + at] = x[group.x * w + at] - mean; }",
    };
    centre.prove(false);
}
