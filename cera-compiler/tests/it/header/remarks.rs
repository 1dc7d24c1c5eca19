//! Lines that say more than a formula. Each is read as it is meant, or refused.

use cera_compiler::internal::contract::Contract;

use super::spellings::{OUT, PARAMS, dispatch, requires, shape, table, with};

fn dispatches(cases: &[(&str, &str)]) {
    table(cases, |text| with(OUT, PARAMS, &format!("Dispatch: {text}")), dispatch);
}

fn shapes(cases: &[(&str, &str)]) {
    table(cases, |text| with(&format!("binding 0: out f32, write {text}"), PARAMS, ""), shape);
}

fn refused(texts: &'static str) -> Vec<(&'static str, &'static str)> {
    texts.split(" ¦ ").map(|text| (text.trim(), "error")).collect()
}

#[test]
fn a_dispatch_is_read_whole() {
    const TILES: &str = "ceil(p / 64), 1, 1";
    const GRID: &str = "ceil(p / 64), q, 1";
    dispatches(&[
        ("(p + 63) >> 6 workgroups", "(p + 63) / 64, 1, 1"),
        ("1 << q workgroups", "1 << q, 1, 1"),
        ("p & 63 workgroups", "p & 63, 1, 1"),
        ("p << 1 workgroups", "p*2, 1, 1"),
        ("p / 64 workgroups, rounded up", TILES),
        ("ceil(p / 64) workgroups (rounded up)", TILES),
        ("ceil(p / 64) workgroups in x, q in y", GRID),
        ("ceil(p / 64) workgroups along X and q along Y", GRID),
        ("ceil(p / 64) workgroups, q in y", GRID),
        ("x = ceil(p / 64), y = q", GRID),
        ("y = q, x = ceil(p / 64), z = 1", GRID),
        ("\n  x: ceil(p / 64)\n  y: q", GRID),
        ("\n  - x: ceil(p / 64) workgroups\n  - y: q workgroups", GRID),
        ("(x, y, z) = (ceil(p / 64), q, 1)", GRID),
        ("[ceil(p / 64), q, 1]", GRID),
        ("grid = (ceil(p / 64), q, 1), workgroup size = (64, 1, 1)", GRID),
        ("(ceil(p / 64), q, 1), x = columns, y = rows", GRID),
        ("(ceil(p / 64), q, 1)\n  id.x = the 64 columns\n  id.y = row", GRID),
        ("(ceil(p/64), q, 1) - one thread per (column, row)", GRID),
        ("(16,256,1)", "16, 256, 1"),
        ("p workgroups along y", "1, p, 1"),
        ("p workgroups, one per row", "p, 1, 1"),
        ("p workgroups (one workgroup per row, 64 threads each)", "p, 1, 1"),
        ("p workgroups, one per row, with the bias folded in", "p, 1, 1"),
        ("p workgroups of 64, folded to 2-D past 65535", "min(p, 65535), ceil(p / 65535), 1"),
        ("p workgroups, each with 64 threads", "p, 1, 1"),
        ("p workgroups. Each reduces one row of q values.", "p, 1, 1"),
        ("p workgroups\nEach thread adds 4 values.", "p, 1, 1"),
        ("ceil(p / 256) workgroups of 64, 4 elements per thread", "ceil(p / 256), 1, 1"),
        ("ceil(p / 4) workgroups of 64 threads, each handling 4 rows", "ceil(p / 4), 1, 1"),
        ("ceil(p / 4) workgroups, 4 rows each", "ceil(p / 4), 1, 1"),
        ("ceil(p / 64) workgroups, one per 64 elements", TILES),
        ("ceil(p / 64) workgroups sized 64", TILES),
        ("ceil(p / 64) workgroups, @workgroup_size(64)", TILES),
        ("ceil(p / 64) workgroups (p threads)", TILES),
        ("p threads in workgroups of 64", TILES),
        ("p threads, one per element", TILES),
        ("ceil(p / 64) workgroups; idle threads return", TILES),
        ("(p, 1, 1) -- each workgroup normalises one row", "p, 1, 1"),
        ("64 threads per workgroup, ceil(p / 64) workgroups", TILES),
        ("1D, ceil(p / 64) workgroups, so that every element is covered", TILES),
        ("(1, 1, 1) — single workgroup. p up to 1e5 is fine.", "1, 1, 1"),
        ("(t, t, 1) where t = ceil(p / 8)", "ceil(p / 8), ceil(p / 8), 1"),
        ("(s, t) where s = ceil(p / 64), t = q", GRID),
    ]);
}

#[test]
fn a_dispatch_with_more_to_it_is_refused() {
    dispatches(&refused(
        "2(p + 1) workgroups ¦ 1,024 workgroups ¦ 1 024 workgroups ¦ 2p workgroups ¦ p² workgroups ¦ \
         p^2 workgroups ¦ p**2 workgroups ¦ 1 << 64 workgroups ¦ p & q workgroups ¦ 1.5 * p workgroups ¦ \
         p workgroups × q ¦ p workgroups x batch ¦ p workgroups x B ¦ p workgroups × 2 ¦ p workgroups + 1 ¦ \
         p workgroups, times q ¦ p workgroups (x2) ¦ p workgroups by q ¦ p workgroups per row ¦ \
         p workgroups for each batch ¦ p workgroups, for each of q rows ¦ p workgroups, once per layer ¦ \
         p workgroups plus one ¦ p workgroups and one for the tail ¦ p workgroups, doubled ¦ \
         twice p workgroups ¦ half of p workgroups ¦ at least p workgroups ¦ up to p workgroups ¦ \
         about p workgroups ¦ p or q workgroups ¦ p workgroups, at most 64 ¦ p workgroups (max 256) ¦ \
         p workgroups, q deep ¦ log2 (p) workgroups ¦ up(p, 64) workgroups ¦ q groups of p workgroups ¦ \
         p workgroups\n  for each of q rows ¦ p workgroups. At most 256. ¦ p workgroups. The y axis is q. ¦ \
          p workgroups. Also q in y. ¦ p workgroups, 2 per row ¦ ceil(p / 64), q workgroups ¦ ceil(p / 64), batch ¦ \
         (ceil(p / 64), batch size) ¦ (ceil(p / 64), batch ¦ ceil(p / 64) – 1 workgroups ¦ \
         1 workgroup if p <= 64, else ceil(p / 64) workgroups ¦ p > 64 ? 2 : 1 workgroups ¦ \
         p workgroups sized 128 ¦ p workgroups, 128 threads each ¦ p workgroups. 128 threads each. ¦ \
         p workgroups (workgroup size 128) ¦ p workgroups of 64 x q ¦ p workgroups\nWorkgroup size: 128 ¦ \
         p workgroups. Double that for stereo. ¦ p workgroups.\nTimes q. ¦ p workgroups\n× q ¦ \
         p workgroups; q workgroups for the second pass ¦ p workgroups. If q > 1, use twice as many. ¦ \
         p workgroups, not folded ¦ (p + 63) / 64 workgroups, rounded up ¦ p workgroups, rounded up to even ¦ \
         (p, 1, 1) × q ¦ (p, q) / 8 ¦ x = p, x = q ¦ x = p, y = q rows ¦ p workgroups where t = 4 ¦ \
         one workgroup for a row ¦ one workgroup per row times q ¦ p elements ¦ ceil(p / 64) threads per row ¦ \
         p workgroups of 64 in x, q of 1 in x ¦ p threads, q workgroups",
    ));
}

#[test]
fn a_shape_may_be_described() {
    shapes(&[
        ("(p * q) >> 1", "[p*q / 2]"),
        ("at least [p][q]", "len >= p*q"),
        ("[batch, p]", "[batch][p]"),
        ("[p] scaled by q", "[p]"),
        ("[p] f32, the q smallest first", "[p]"),
        ("[p] in [0, 1]", "[p]"),
        ("[p] indices in 0..q", "[p]"),
        ("[p], values < q", "[p]"),
        ("[p] — out = a*x + 2*b", "[p]"),
        ("[p] — 1 if valid, else 0", "[p]"),
        ("[p], one per row", "[p]"),
        ("[p] (p floats)", "[p]"),
        ("[p] squared distances, row-major", "[p]"),
        ("[p], the mean of q values", "[p]"),
        ("[p], only written when q > 0", "[p]"),
        ("[p], scaled to 0.5; see pass 2", "[p]"),
        ("[p], zero-padded to full width", "[p]"),
        ("[p], not a dummy", "[p]"),
        ("[p*3], 3 floats per point", "[p*3]"),
        ("[p][2] pairs", "[p][2]"),
        ("[p][q] (p rows, q columns)", "[p][q]"),
        ("[p][q] row-major, p × q", "[p][q]"),
        ("[p][2], cos/sin of -2*pi*m/p", "[p][2]"),
        ("[p] or a dummy when off", "none"),
        ("(p*4 bytes)", "none"),
        ("p floats each", "none"),
    ]);
}

#[test]
fn a_shape_with_more_to_it_is_refused() {
    shapes(&refused(
        "[1,024] ¦ [4,128] ¦ [p, 2q] ¦ [p][0..q] ¦ [p]] ¦ [p^2] ¦ len >= p^2 ¦ len >= p² ¦ len >= 2(p + 1) ¦ \
         len >= 1,024 ¦ len > p ¦ len <= p ¦ len >= p bytes ¦ len >= p rows of q ¦ len >= p, plus q ¦ \
         [p] x 2 ¦ [p] x2 ¦ [p] × q ¦ [p] x batch ¦ [p] * 2 ¦ [p] + 1 ¦ [p] - 1 ¦ [p] – 1 ¦ [p] - q ¦ [p] / 2 ¦ [p] >> 1 ¦ \
         [p]+ ¦ 2 x [p] ¦ 2 × [p] ¦ twice [p] ¦ half of [p] ¦ at most [p] ¦ up to [p] ¦ q rows of [p] ¦ [p] rows of q ¦ [p] of q ¦ \
         [p] by q ¦ [p] pairs ¦ [p] vec4 ¦ [p] complex ¦ [p] bytes ¦ [p] each ¦ [p] per row ¦ [p] for each of q rows ¦ \
         [p], q per row ¦ [p] (q floats each) ¦ [p], two per element ¦ [p] points with 3 floats ¦ [p], times q ¦ \
         [p] (x2 for stereo) ¦ [p] (2x) ¦ [p], plus a sentinel ¦ [p] and one more ¦ [p] or more ¦ [p], or more ¦ [p] at least ¦ \
         [p] (minimum) ¦ [p], doubled ¦ [p], padded to 64 ¦ [p] rounded up to a multiple of 4 ¦ [p], stride 2 ¦ \
         [p] if q == 1, else [p][q] ¦ [p] (if q == 1) ¦ [p], otherwise [q] ¦ [p], [q] ¦ [p] then [q] ¦ [p] (length q) ¦ \
         [p] (re, im) pairs ¦ [p] records of 4 ¦ [p] (really p*q) ¦ [p] from offset q ¦ >= p ¦ \
         [p] in q batches ¦ [p], p % 4 == 0 ¦ [p] where p = 2*q ¦ [p]\n× q ¦ the sums [p] x 2 ¦ \
         p rows of q ¦ 2p floats ¦ p^2 floats ¦ (p) x 2 + ¦ p * q floats, plus 1 ¦ (p elements) per row of q, twice ¦ p or q floats",
    ));
}

#[test]
fn lists_keep_every_item() {
    const BOTH: &str = "p > 0; q > 0";
    let cases = [
        ("Requires:\n- p > 0\n- q > 0", BOTH),
        ("Requires:\n\n  1. p > 0\n\n  2. q > 0", BOTH),
        ("Requires: p > 0\n  - q > 0", BOTH),
        ("Requires: p > 0\nq > 0", BOTH),
        ("Requires:\n  * p > 0 (never empty)\n  * q > 0 — a divisor", BOTH),
        ("Requires: p > 0\nand q > 0", BOTH),
        ("Requires: p > 0\n&& q > 0", "p > 0 && q > 0"),
        ("Requires: p > 0. Requires: q > 0", BOTH),
        ("Requires: p > 0, because it is a divisor", "p > 0"),
        ("Requires: p % 4 == 0 (vec4 loads)", "p % 4 == 0"),
        ("Requires: p > 0 - the divisor", "p > 0"),
        ("- Requires: p > 0\n- Uses no atomics", "p > 0"),
        ("**Requires:** p > 0", "p > 0"),
        ("**Requires**: `p > 0`", "p > 0"),
        ("_Requires:_ p > 0", "p > 0"),
        ("1. Requires: p > 0", "p > 0"),
        ("⚠ Requires: p > 0", "p > 0"),
        ("Requires:\n-p > 0\n-q > 0", BOTH),
        ("Requires: p > 0,\n\n  q > 0", BOTH),
        ("## Requires\n\n- p > 0\n- q > 0", BOTH),
        ("Fills it. Requires: p > 0", "p > 0"),
        ("Fills it (requires: p > 0)", "p > 0"),
        ("Dispatch: p workgroups. Requires: p > 0", "p > 0"),
        ("Preconditions: p > 0, q > 0", BOTH),
        ("Constraints:\n  - p > 0\n  - q > 0", BOTH),
        ("Constraints: energy >= 0", ""),
        ("It needs no `Requires: p > 0`.", ""),
        ("Required: a device with f16", ""),
    ];
    table(&cases, |text| with(OUT, PARAMS, text), requires);
}

#[test]
fn a_list_with_more_to_it_is_refused() {
    let cases = refused(
        "Requires: p == 2 || 4 ¦ Requires: p == 2 or 4 ¦ Requires: p == 2, 4 ¦ Requires: p, q > 0 ¦ \
         Requires: p <= 65,535 ¦ Requires: p < 2^16 ¦ Requires: p < 64k ¦ Requires: p % 4 = 0 ¦ \
         Requires: p > 0 (and q > 0) ¦ Requires: p > 0 (and even) ¦ Requires: p > 0. q must be even. ¦ \
         Requires: p > 0 — also q ¦ Requires: p < 8 (unless masked) ¦ Requires: p > 0\nunless q == 0 ¦ \
         Requires: p > 1 and q > 1 || q == 0 ¦ Requires:\n- p > 0\n- q is even ¦ Requires: p < q – 1 ¦ \
         Where: m = 2(p + 1) ¦ Where: m = p (q + 1) ¦ Where: m = p / 2, rounded up ¦ Where: m = p / 2 (rounded up) ¦ \
         Where: m = p — or q if larger ¦ Where: m = p. Plus 1. ¦ Host: rows cols ¦ Host: rows (and cols) ¦ \
         Variant: a = X TILE=32 ¦ Variant: a = TILE=32 * 2 ¦ \
         Requires: p > 0\nAlso q > 0 ¦ It requires p > 0. ¦ \
         Requries: p > 0 ¦ Require: p > 0 ¦ Required: p > 0 ¦ Requires p > 0 ¦ Requires - p > 0 ¦ @requires p > 0 ¦ \
         Fills it. Requries: p > 0 ¦ Fills it. Requires: p is even ¦ Wher: q = 2*p ¦ Where q = 2*p ¦ \
         Dispach: p workgroups ¦ Hots: p ¦ Varient: a = X ¦ Dispatch (per row): p workgroups ¦ \
         Fills it. Dispatch: p workgroups × q",
    );
    table(&cases, |text| with(OUT, PARAMS, text), requires);
}

#[test]
fn a_sentence_is_no_dispatch() {
    let cases = [
        ("A single workgroup, as the first version had, is too slow.", "none"),
        ("Single workgroup of 64 would be too slow.", "none"),
        ("Single workgroup launches are slow.", "none"),
        ("Single workgroup of 64 per row.", "none"),
        ("A single workgroup handles each row.", "none"),
        ("Single workgroup: no.", "none"),
        ("Launch (p, 1, 1) workgroups to test it alone, or more.", "none"),
        ("Dispatch overhead dominates at (1, 1, 1).", "none"),
        ("Grid: p × q", "none"),
        ("Workgroups: 8 × 8", "none"),
        ("Single-workgroup, 64 threads. Each strides over p.", "1, 1, 1"),
        ("Dispatched with 1 workgroup of 64 threads.", "1, 1, 1"),
        ("Dispatch with (p, q, 1) workgroups.", "p, q, 1"),
        ("Grid: (ceil(p / 64), q)", "ceil(p / 64), q, 1"),
        ("DISPATCH\n========\n\np workgroups", "p, 1, 1"),
        ("## Dispatch\n\n(p, q, 1) workgroups", "p, q, 1"),
        ("Dispatch:\n  workgroup size: 64, 1, 1\n  workgroups: (p, q, 1)", "p, q, 1"),
    ];
    table(&cases, |text| with(OUT, PARAMS, text), dispatch);
}

#[test]
fn an_error_shows_the_line_as_it_should_be_written() {
    for (text, line) in [
        (
            "Dispatch: ceil(p/64) workgroups of 64, twice",
            "`Dispatch: ceil(p / 64) workgroups of 64`",
        ),
        ("Requries: p > 0", "`Requires: p > 0`"),
        ("Requires: p>0 (or 7)", "`Requires: p > 0`"),
        ("Dispatch: 1,024 workgroups", "`1024`"),
    ] {
        let findings = with(OUT, PARAMS, text).diagnostics.to_string();
        assert!(findings.contains(line), "{findings}");
    }
    let findings = with("binding 0: out f32, write [p] x 2", PARAMS, "").diagnostics.to_string();
    assert!(findings.contains("`binding 0: out f32, write [p]`"), "{findings}");
}

#[test]
fn a_packed_shape_is_enforced_or_refused() {
    let cases = [
        ("u32, read [p][row_words] Q4_0 blocks", "[p][row_words]"),
        ("u32, read [p] words, packed", "[p]"),
        ("u32, read [p / 8] nibbles", "[p / 8]"),
        ("u32, read [p] f16 pairs", "[p]"),
        ("u32, read [p] the first half, as 32-bit keys", "[p]"),
        ("u32, read [p] floats", "[p]"),
        ("int8, read [p][q]", "len >= ceil(p*q / 4)"),
        ("f16, read [p]", "len >= ceil(p / 2)"),
        ("u32, read, the weights, [p][q] Q5_K", "len >= ceil(p*q*5 / 32)"),
        ("u32, read [p][q] Q4_0", "error"),
        ("u32, read [p], packed", "error"),
        ("u32, read [p] flags, one bit each", "error"),
    ];
    let read = |text: &str| {
        super::checked(&format!(
            "// binding 0: w {text}\n// Host: p, q, row_words
            @group(0) @binding(0) var<storage> w: array<u32>;
            @compute @workgroup_size(1) fn main() {{ _ = w[0]; }}"
        ))
    };
    table(&cases, read, shape);
}

#[test]
fn a_texture_keeps_its_shape() {
    let cases = [
        ("[h][w]", "[h][w]"),
        ("[w × h]", "[w*h]"),
        ("(w, h)", "[w*h]"),
        ("", "none"),
        ("[h][w][4]", "error"),
        ("[h][wide]", "error"),
        ("[h][w] x 2", "error"),
    ];
    let read = |text: &str| {
        super::checked(&format!(
            "// binding 0: t texture, read {text}\n// Host: w, h
            @group(0) @binding(0) var t: texture_2d<f32>;
            @compute @workgroup_size(1) fn main() {{ _ = textureDimensions(t); }}"
        ))
    };
    table(&cases, read, |contract: &Contract| match &contract.bindings[0].resource {
        cera_compiler::internal::contract::Resource::Texture(texture) => {
            texture.shape.as_ref().map_or("none".to_owned(), ToString::to_string)
        }
        other => format!("{other:?}"),
    });
}
