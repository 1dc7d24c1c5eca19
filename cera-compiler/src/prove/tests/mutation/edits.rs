//! The ways to break a kernel's text. They go by lines, and know as little of its language as they can:
//! what does not compile is dropped later.

use std::fmt;

use cera_contract::Property;

/// What a mutant changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A bound, an operator, a guard, a stride, a shape, a step or a `Requires:` line.
    Formula,
    BarrierDropped,
    /// Up or down by a few statements, which may take it into or out of a block.
    BarrierMoved,
    /// Under the condition of an `if` nearby.
    BarrierGuarded,
    /// For the other memory, or a fence that waits for nobody.
    BarrierSwapped,
    StoreIndex,
    ShortDispatch,
}

impl Kind {
    /// Whether such a change is likely to break `property`.
    pub fn aims_at(self, property: Property) -> bool {
        use Property::*;
        match self {
            Kind::Formula => matches!(property, Bounds | Division | Termination),
            Kind::StoreIndex => matches!(property, Bounds | Races | Coverage),
            Kind::ShortDispatch => property == Coverage,
            _ => matches!(property, Races | Barriers),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Formula => "a formula",
            Kind::BarrierDropped => "a barrier dropped",
            Kind::BarrierMoved => "a barrier moved",
            Kind::BarrierGuarded => "a barrier under a condition",
            Kind::BarrierSwapped => "the wrong kind of barrier",
            Kind::StoreIndex => "a store's index",
            Kind::ShortDispatch => "a shorter dispatch",
        })
    }
}

/// One line of a file, changed or moved.
#[derive(Clone, Debug)]
pub struct Edit {
    pub kind: Kind,
    /// From 0.
    pub line: usize,
    text: String,
    /// The line of the original before which it then stands.
    before: usize,
}

impl Edit {
    pub fn apply(&self, source: &str) -> String {
        let mut lines: Vec<&str> = source.lines().collect();
        lines.remove(self.line);
        lines.insert(self.before - usize::from(self.before > self.line), &self.text);
        lines.join("\n")
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.line + 1)?;
        match self.kind {
            Kind::BarrierDropped => f.write_str("the barrier is dropped"),
            Kind::BarrierMoved => write!(f, "the barrier is moved before line {}", self.before + 1),
            _ => f.write_str(self.text.trim()),
        }
    }
}

/// The names of one kernel that its edits go by.
#[derive(Default)]
pub struct Names {
    /// They may be taken for one another.
    pub params: Vec<String>,
    /// A store to one of these concerns no other invocation.
    pub locals: Vec<String>,
}

/// Every edit of `source`.
pub fn all(source: &str, names: &Names) -> Vec<Edit> {
    let (lines, mut edits): (Vec<&str>, _) = (source.lines().collect(), Vec::new());
    for (line, &old) in lines.iter().enumerate() {
        let mut add = |kind, texts: Vec<String>| {
            let texts = texts.into_iter().filter(|text| text != old);
            edits.extend(texts.map(|text| Edit { kind, line, text, before: line }));
        };
        add(Kind::Formula, formulas(old, &names.params));
        add(Kind::StoreIndex, store_indices(old, &names.locals));
        add(Kind::ShortDispatch, short_dispatches(old).unwrap_or_default());
        let call = old.trim().strip_suffix("();");
        if let Some((_, others)) = BARRIERS.iter().find(|(name, _)| call == Some(name)) {
            add(Kind::BarrierDropped, vec![String::new()]);
            add(Kind::BarrierSwapped, others.iter().map(|other| format!("{other}();")).collect());
            let nearby = lines.iter().take(line + NEARBY).skip(line.saturating_sub(NEARBY));
            let guarded = |condition| format!("if {condition} {{ {} }}", old.trim());
            add(Kind::BarrierGuarded, nearby.filter_map(|it| condition(it)).map(guarded).collect());
            let (kind, text) = (Kind::BarrierMoved, || old.to_owned());
            edits.extend(moves(&lines, line).map(|before| Edit {
                kind,
                line,
                text: text(),
                before,
            }));
        }
    }
    edits
}

/// The barriers of WGSL, Slang and GLSL, and what each is mistaken for.
const BARRIERS: [(&str, &[&str]); 6] = [
    ("workgroupBarrier", &["storageBarrier"]),
    ("storageBarrier", &["workgroupBarrier"]),
    (
        "GroupMemoryBarrierWithGroupSync",
        &["DeviceMemoryBarrierWithGroupSync", "GroupMemoryBarrier"],
    ),
    ("DeviceMemoryBarrierWithGroupSync", &["GroupMemoryBarrierWithGroupSync"]),
    ("barrier", &["memoryBarrierShared", "memoryBarrierBuffer"]),
    ("memoryBarrierBuffer", &["memoryBarrierShared"]),
];

/// The lines on each side of a barrier in which conditions are looked for.
const NEARBY: usize = 12;
/// The most statements and braces that a barrier is moved past.
const REACH: usize = 4;

/// The lines near `line` before which a statement can stand, but for its own place.
fn moves<'a>(lines: &'a [&str], line: usize) -> impl Iterator<Item = usize> + 'a {
    let follows_statement = |&before: &usize| {
        let last = lines[before - 1];
        !last.trim_start().starts_with("//") && last.ends_with([';', '{', '}'])
    };
    // The nearest one above is its own place, but for comments between.
    let up = (1..=line).rev().filter(follows_statement).skip(1).take(REACH);
    up.chain((line + 2..lines.len()).filter(follows_statement).take(REACH))
}

/// The condition of the `if` that starts `line`.
fn condition(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix("if ")?;
    Some(rest.split_once(" {").map_or(rest, |(condition, _)| condition))
}

/// `line` with each of its stores elsewhere: where another invocation stores, or where none does.
fn store_indices(line: &str, locals: &[String]) -> Vec<String> {
    let mut mutants = Vec::new();
    for (close, _) in line.match_indices(']').filter(|_| line.starts_with(' ')) {
        let assigns = [" = ", " += ", " *= "].iter().any(|it| line[close + 1..].starts_with(it));
        let mut depth = 0;
        let open = line[..=close].rfind(|c| {
            depth += i32::from(c == ']') - i32::from(c == '[');
            depth == 0
        });
        let Some(open) = open.filter(|_| assigns) else { continue };
        let (before, index, after) = (&line[..=open], &line[open + 1..close], &line[close..]);
        let variable = before.rsplit(' ').next().and_then(|place| place.split(['[', '.']).next());
        if locals.iter().all(|local| Some(local.as_str()) != variable) {
            let changes = ["/ 2", "* 2", "+ 1", "^ 1", "% 16"].map(|it| format!("({index}) {it}"));
            let changes = changes.into_iter().chain(["0".to_owned()]);
            mutants.extend(changes.map(|index| format!("{before}{index}{after}")));
        }
    }
    mutants
}

/// A `Dispatch:` line with fewer workgroups on one axis.
fn short_dispatches(line: &str) -> Option<Vec<String>> {
    let (head, rest) = line.split_once("Dispatch: ")?;
    let (counts, size) = rest.split_once(" workgroup")?;
    let mut depth = 0;
    let axes: Vec<&str> = match counts.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
        Some(list) => (list.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && c == ','
        }))
        .map(str::trim)
        .collect(),
        None => vec![counts],
    };
    let mut mutants = Vec::new();
    for (at, &axis) in axes.iter().enumerate().filter(|(_, axis)| **axis != "1") {
        let shorter = [
            axis.replacen("ceil(", "(", 1),
            format!("ceil(({axis}) / 2)"),
            format!("max({axis} - 1, 0)"),
            format!("min({axis}, 3)"),
        ];
        for count in shorter.iter().filter(|count| *count != axis) {
            let mut axes = axes.clone();
            axes[at] = count;
            axes.resize(3, "1");
            mutants.push(format!("{head}Dispatch: ({}) workgroup{size}", axes.join(", ")));
        }
    }
    Some(mutants)
}

/// Bounds off by one, wrong arithmetic, and loops that may not end.
const SLIPS: [(&str, &str); 26] = [
    (" < ", " <= "),
    (" < ", " != "),
    (" <= ", " < "),
    (" >= ", " > "),
    (" > ", " >= "),
    (" == ", " != "),
    (" + ", " - "),
    (" - ", " + "),
    (" * ", " + "),
    (" / ", " % "),
    (" % ", " / "),
    (" && ", " || "),
    (" || ", " && "),
    ("min(", "max("),
    ("]", " + 1u]"),
    (" - 1u", ""),
    (" + 1u", ""),
    (" + 1;", " + 2;"),
    ("]", " + 1]"),
    ("if (", "if (true || "),
    ("if (", "if (false && "),
    ("++", "--"),
    ("++", " *= 2u"),
    (" += ", " *= "),
    (" += ", " -= "),
    (">>= 1u", ">>= 0u"),
];

/// Every change of a formula on `line`. `params` are the names that may be taken for one another.
fn formulas(line: &str, params: &[String]) -> Vec<String> {
    let replaced = |old: &str, new: &str, whole_word: bool| -> Vec<String> {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let parts = line.match_indices(old).map(|(at, _)| (&line[..at], &line[at + old.len()..]));
        let parts = parts
            .filter(|(a, b)| !(whole_word && (a.ends_with(is_word) || b.starts_with(is_word))));
        parts.map(|(before, after)| format!("{before}{new}{after}")).collect()
    };
    // A swapped stride in the code, or a wrong shape in the header.
    let neighbours = params.iter().zip(params.iter().cycle().skip(1));
    let mut mutants: Vec<String> =
        neighbours.flat_map(|(old, new)| replaced(old, new, true)).collect();
    if line.starts_with("//") {
        let is_shape = line.contains("binding") && !line.contains("params");
        mutants.extend(replaced("]", " - 1]", false));
        mutants.retain(|_| is_shape || line.contains("Dispatch:"));
        mutants.extend(line.contains("Requires:").then(|| "//".to_owned()));
    } else if line.starts_with(' ') {
        mutants.extend(SLIPS.iter().flat_map(|(old, new)| replaced(old, new, false)));
        // A dropped guard, in WGSL.
        if let Some((before, rest)) = line.split_once("if ")
            && let Some((_, after)) = rest.split_once(" {")
        {
            mutants.extend(["true", "false"].map(|cond| format!("{before}if {cond} {{{after}")));
        }
    } else {
        mutants.clear();
    }
    mutants
}

#[test]
fn each_kind_gives_the_text_that_it_names() {
    const SOURCE: &str = "// Dispatch: (ceil(n / 8), min(m, 9)) workgroups of 8
    own[t] = 0;
    tile[at[t]] = own[t];
    workgroupBarrier();
    if t < 4u {
        y[t] += tile[t + 4u];
    }";
    let edits = all(SOURCE, &Names { locals: vec!["own".to_owned()], ..Names::default() });
    let of = |kind| edits.iter().filter(move |edit| edit.kind == kind);
    let shown = |kind| of(kind).map(Edit::to_string).collect::<Vec<_>>();
    assert_eq!(shown(Kind::BarrierGuarded), ["4: if t < 4u { workgroupBarrier(); }"]);
    assert_eq!(shown(Kind::BarrierSwapped), ["4: storageBarrier();"]);
    assert_eq!(
        shown(Kind::StoreIndex).into_iter().step_by(6).collect::<Vec<_>>(),
        ["3: tile[(at[t]) / 2] = own[t];", "6: y[(t) / 2] += tile[t + 4u];"]
    );
    assert_eq!(
        shown(Kind::ShortDispatch).into_iter().step_by(6).collect::<Vec<_>>(),
        [
            "1: // Dispatch: ((n / 8), min(m, 9), 1) workgroups of 8",
            "1: // Dispatch: (ceil(n / 8), min(min(m, 9), 3), 1) workgroups of 8"
        ]
    );
    let place = |edit: &Edit| edit.apply(SOURCE).lines().position(|it| it.contains("Barrier"));
    assert_eq!(of(Kind::BarrierDropped).map(place).collect::<Vec<_>>(), [None]);
    assert_eq!(of(Kind::BarrierMoved).map(place).collect::<Vec<_>>(), [2, 4, 5].map(Some));
}
