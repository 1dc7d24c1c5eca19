//! Every built-in function and operator of each language, on the calls in `built_ins/`.
//!
//! A line there is a result type and an expression: `f3 cross(a3, b3)`. The type is `f`, `i`, `u` or
//! `b`, and a vector's length. Statements may stand before the expression. A line of `#` starts a
//! group, which is one shader. The operands differ from one invocation to the next:
//!
//! | name | is | name | is |
//! |---|---|---|---|
//! | `a`, `b`, `c` | floats | `i`, `j` | signed, with `j` not 0 |
//! | `p` | a float above 0 | `u`, `v` | unsigned, with `v` not 0 |
//! | `t` | a float between -1 and 1 | `k` | unsigned, below 16 |
//! | `w` | NaN, an infinity, a zero or a half | `q`, `r` | true or false |
//!
//! Each is also a vector (`a2`, `a3`, `a4`). `m2`, `m3`, `m4` and `m23` are matrices, and `lane` is
//! the invocation's index.

use std::fmt::Write;

use crate::cases::noise;
use crate::ours::{Compiled, Route};
use crate::{Language, Shader, expected, for_all};

const INVOCATIONS: usize = 64;
/// Each operand's name and type.
const OPERANDS: [(char, char); 13] = [
    ('a', 'f'),
    ('b', 'f'),
    ('c', 'f'),
    ('p', 'f'),
    ('t', 'f'),
    ('w', 'f'),
    ('i', 'i'),
    ('j', 'i'),
    ('u', 'u'),
    ('v', 'u'),
    ('k', 'u'),
    ('q', 'b'),
    ('r', 'b'),
];

fn operand(name: char, rng: &mut fastrand::Rng) -> u32 {
    let edges = [1, 2, 7, u32::MAX, 1 << 31, (1 << 31) - 1, 123_456_789, 0xffff_ff00];
    let integer = if rng.bool() { rng.u32(1..) } else { edges[rng.usize(..edges.len())] };
    let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 0.5, -1.5, 2.5];
    match name {
        'a' | 'b' | 'c' => (rng.f32() * 8.0 - 4.0).to_bits(),
        'p' => (rng.f32() * 4.0 + 0.125).to_bits(),
        't' => (rng.f32() * 1.8 - 0.9).to_bits(),
        'w' => odd[rng.usize(..odd.len())].to_bits(),
        'i' | 'u' if rng.u8(..8) == 0 => 0,
        // The lowest integer over -1 has no result.
        'j' if integer == u32::MAX => 3,
        'k' => rng.u32(..16),
        'q' | 'r' => rng.u32(..2),
        _ => integer,
    }
}

/// One line of a table.
#[derive(Clone, Copy)]
struct Call<'a> {
    kind: char,
    len: usize,
    code: &'a str,
}

pub fn type_name(language: Language, kind: char, len: usize) -> String {
    let at = "fiub".find(kind).unwrap();
    let (wgsl, scalar) = (["f32", "i32", "u32", "bool"][at], ["float", "int", "uint", "bool"][at]);
    match (language, len) {
        (Language::Wgsl, 1) => wgsl.to_owned(),
        (Language::Wgsl, _) => format!("vec{len}<{wgsl}>"),
        (_, 1) => scalar.to_owned(),
        (Language::Glsl, _) => format!("{}vec{len}", ["", "i", "u", "b"][at]),
        (Language::Slang, _) => format!("{scalar}{len}"),
    }
}

/// A shader that writes four words for each call and invocation. `head` declares its resources.
fn source(language: Language, head: &str, calls: &[Call<'_>]) -> String {
    let declare = |ty: &str, name: &str, value: &str| match language {
        Language::Wgsl => format!("let {name}: {ty} = {value};\n"),
        _ => format!("{ty} {name} = {value};\n"),
    };
    let (to_float, to_bits, uint) = match language {
        Language::Wgsl => ("bitcast<f32>", "bitcast<u32>", "u32"),
        Language::Glsl => ("uintBitsToFloat", "floatBitsToUint", "uint"),
        Language::Slang => ("asfloat", "asuint", "uint"),
    };
    let mut body = String::new();
    for (place, (name, kind)) in OPERANDS.into_iter().enumerate() {
        let component = |at| {
            let word = format!("x[lane * {}u + {}u]", 4 * OPERANDS.len(), 4 * place + at);
            format!(
                "{}({word})",
                if kind == 'f' { to_float.to_owned() } else { type_name(language, kind, 1) }
            )
        };
        let ty = |len| type_name(language, kind, len);
        body += &declare(
            &ty(4),
            &format!("{name}4"),
            &format!("{}({})", ty(4), [0, 1, 2, 3].map(component).join(", ")),
        );
        for (len, suffix, picks) in [(3, "3", "yzw"), (2, "2", "wx"), (1, "", "z")] {
            body += &declare(&ty(len), &format!("{name}{suffix}"), &format!("{name}4.{picks}"));
        }
    }
    for (name, shape, vectors) in [
        ("m2", "2x2", "a2, b2"),
        ("m3", "3x3", "a3, b3, c3"),
        ("m4", "4x4", "a4, b4, c4, p4"),
        ("m23", "2x3", "b3, t3"),
    ] {
        let ty = match language {
            Language::Wgsl => format!("mat{shape}f"),
            Language::Glsl => format!("mat{shape}"),
            Language::Slang => format!("float{shape}"),
        };
        body += &declare(&ty, name, &format!("{ty}({vectors})"));
    }
    for (place, &Call { kind, len, code }) in calls.iter().enumerate() {
        let (before, expression) = code.split_at(code.rfind([';', '}']).map_or(0, |at| at + 1));
        write!(
            body,
            "{{ {before} {}",
            declare(&type_name(language, kind, len), "result", expression)
        )
        .unwrap();
        for at in 0..len {
            let (cast, part) = (
                if kind == 'f' { to_bits } else { uint },
                if len == 1 { String::new() } else { format!("[{at}]") },
            );
            writeln!(
                body,
                "y[lane * 4u + {}u] = {cast}(result{part});",
                4 * INVOCATIONS * place + at
            )
            .unwrap();
        }
        body += "}\n";
    }
    format!("{head}\n{body}}}\n")
}

fn agree(kind: char, route: Route, ours: u32, theirs: u32) -> bool {
    // The CPU rounds correctly, where Vulkan lets a device's inverse sine be 4,096 ulps off.
    let tolerance = if route == Route::Cpu { 5e-4 } else { 2e-5 };
    let [a, b] = [ours, theirs].map(f32::from_bits);
    ours == theirs
        || kind == 'f'
            && ((a.is_nan() && b.is_nan())
                || (a - b).abs() <= tolerance * b.abs().clamp(1.0, f32::MAX))
}

/// Runs the calls as one shader, and gives whether it went through slangc's SPIR-V.
fn compare(language: Language, head: &str, calls: &[Call<'_>]) -> Result<bool, String> {
    let shader = Shader::new(language, source(language, head, calls));
    let compiled =
        Compiled::new(&shader).map_err(|error| format!("{} …: {error}", calls[0].code))?;
    let len =
        |index| (4 * INVOCATIONS * if index == 0 { OPERANDS.len() } else { calls.len() }) as u64;
    let job = compiled.job(1, len, |index, len| match index {
        Some(0) => {
            let (mut rng, names) = (
                fastrand::Rng::with_seed(1),
                OPERANDS.iter().flat_map(|&(name, _)| [name; 4]).cycle(),
            );
            names.take(len / 4).flat_map(|name| operand(name, &mut rng).to_le_bytes()).collect()
        }
        _ => noise(index, len),
    });
    let (theirs, mut faults) = (expected(&shader, &job).words(1), Vec::new());
    for route in [Route::Plain].into_iter().chain(compiled.suits_the_cpu().then_some(Route::Cpu)) {
        let ours = compiled.run(&job, route).map_err(|it| format!("{} …: {it}", calls[0].code))?;
        let ours = ours.words(1);
        let results = ours.chunks(4 * INVOCATIONS).zip(theirs.chunks(4 * INVOCATIONS));
        faults.extend(calls.iter().zip(results).filter_map(|(call, (ours, theirs))| {
            // Of a NaN and a number, either may be the least. The CPU takes the number.
            let is_open = |word: &u32| {
                route == Route::Cpu
                    && ["min(", "max("].iter().any(|it| call.code.starts_with(it))
                    && call.kind == 'f'
                    && f32::from_bits(*word).is_nan()
            };
            let mut pairs = ours.iter().zip(theirs).enumerate().filter(|(_, it)| !is_open(it.1));
            let (at, (&a, &b)) = pairs.find(|(_, (a, b))| !agree(call.kind, route, **a, **b))?;
            let [a, b] = [a, b].map(|word| match call.kind {
                'f' => f32::from_bits(word).to_string(),
                _ => format!("{word:#x}"),
            });
            let (code, lane) = (call.code, at / 4);
            Some(format!("{route:?}: {code}: {a} in invocation {lane}, and the oracle has {b}"))
        }));
    }
    if faults.is_empty() {
        Ok(compiled.compiled.unit().spirv.is_some())
    } else {
        Err(faults.join("\n"))
    }
}

/// What stands before the first group, and each group's title and calls.
fn groups(table: &str) -> (&str, Vec<(&str, Vec<Call<'_>>)>) {
    let mut parts = table.split("\n# ");
    let head = parts.next().unwrap();
    let groups = parts.map(|group| {
        let (title, lines) = group.split_once('\n').unwrap();
        let calls = lines.lines().filter_map(|line| {
            let (ty, code) = line.split_once(' ')?;
            Some(Call { kind: ty.chars().next()?, len: ty[1..].parse().unwrap_or(1), code })
        });
        (title, calls.collect())
    });
    (head, groups.collect())
}

#[test]
fn wgsl() {
    let (head, groups) = groups(include_str!("built_ins/wgsl.txt"));
    for_all(&groups, |(_, calls)| compare(Language::Wgsl, head, calls).map(drop));
}

#[test]
#[cfg(feature = "glsl")]
fn glsl() {
    let (head, groups) = groups(include_str!("built_ins/glsl.txt"));
    for_all(&groups, |(_, calls)| compare(Language::Glsl, head, calls).map(drop));
}

/// A group whose title starts with `kept` goes through slangc's WGSL, and is also tried through its
/// SPIR-V.
#[test]
fn slang() {
    let (head, groups) = groups(include_str!("built_ins/slang.txt"));
    let fenced = format!("{head}\nGroupMemoryBarrier();");
    let runs = groups.iter().flat_map(|(title, calls)| {
        let kept = title.starts_with("kept").then_some((title, head, calls, false));
        [(title, fenced.as_str(), calls, true)].into_iter().chain(kept)
    });
    for_all(&runs.collect::<Vec<_>>(), |&(title, head, calls, through_spirv)| {
        let is_right_way = compare(Language::Slang, head, calls)? == through_spirv;
        is_right_way.then_some(()).ok_or(format!("`{title}` took the other way"))
    });
}

/// One call that does not survive slangc's WGSL takes its whole file through the SPIR-V, and would
/// hide another that is wrongly trusted.
#[test]
#[ignore = "starts slangc three times for each call"]
fn slang_one_by_one() {
    let (head, groups) = groups(include_str!("built_ins/slang.txt"));
    let calls: Vec<_> = groups.iter().flat_map(|(_, calls)| calls).collect();
    for_all(&calls, |&&call| compare(Language::Slang, head, &[call]).map(drop));
}
