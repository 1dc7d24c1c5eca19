//! Why a module is not translated, in the words of its source.

use crate::Diagnostic;
use crate::source::Span;

pub(super) type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    cause: Cause,
    help: Option<&'static str>,
    line: Option<Span>,
}

#[derive(Clone, Debug)]
enum Cause {
    /// No compiler writes this.
    Damaged,
    /// Something that has the same name in GLSL and Slang, or none.
    Feature(String),
    /// An instruction, by SPIR-V's name, and what is said of it.
    Instruction(String, &'static str),
}

pub(super) fn damaged() -> Refusal {
    Refusal { cause: Cause::Damaged, help: None, line: None }
}

/// Refuses `what`, a singular noun.
pub(super) fn feature(what: impl Into<String>) -> Refusal {
    Refusal { cause: Cause::Feature(what.into()), help: None, line: None }
}

pub(super) fn buffer_pointer() -> Refusal {
    feature("a pointer to a buffer (a `buffer_reference`)")
        .help("bind the buffer, and pass an index into it")
}

/// Refuses the call that was compiled to `op`.
pub(super) fn instruction(op: impl std::fmt::Debug) -> Refusal {
    misuse(op, "")
}

/// As [`instruction`], for one that is refused only when it is used as `how` says.
pub(super) fn misuse(op: impl std::fmt::Debug, how: &'static str) -> Refusal {
    Refusal { cause: Cause::Instruction(format!("{op:?}"), how), help: None, line: None }
}

impl Refusal {
    pub fn help(self, help: &'static str) -> Self {
        Refusal { help: Some(help), ..self }
    }

    /// Places it at `line`, unless it has a place.
    pub fn at(self, line: &Option<Span>) -> Self {
        Refusal { line: self.line.or_else(|| line.clone()), ..self }
    }

    pub fn into_error(self) -> Diagnostic {
        let Refusal { cause, help, line } = self;
        let what = match cause {
            Cause::Damaged => {
                return Diagnostic::error("its SPIR-V cannot be read").label(line, "");
            }
            Cause::Feature(what) => what,
            Cause::Instruction(op, how) => {
                let call = line.as_ref().and_then(|line| call_named_like(line.text(), &op));
                let name =
                    call.map_or_else(|| format!("SPIR-V's `Op{op}`"), |it| format!("`{it}`"));
                format!("{name} {how}").trim_end().to_owned()
            }
        };
        let error =
            Diagnostic::error(format!("{what} has no counterpart in WGSL, which wgpu runs"));
        help.into_iter().fold(error.label(line, ""), Diagnostic::help)
    }
}

/// The call in `line` whose name shares the longest stretch with `op`: `clock2x32ARB` for
/// `ReadClockKHR`. Both languages name their built-ins much as SPIR-V does, so no table is needed.
fn call_named_like<'a>(line: &'a str, op: &str) -> Option<&'a str> {
    const LEAST_SHARED: usize = 4;
    let op = op.to_ascii_lowercase();
    let shared = |name: &str| {
        let name = name.to_ascii_lowercase();
        let ends = |start: usize| {
            (start..=name.len()).take_while(|&end| op.contains(&name[start..end])).count()
        };
        (0..name.len()).map(|start| ends(start) - 1).max().unwrap_or(0)
    };
    let before_brackets = line.split_inclusive('(').filter_map(|part| part.strip_suffix('('));
    let names = before_brackets.filter_map(|part| {
        part.trim_end().rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
    });
    names.filter(|name| shared(name) >= LEAST_SHARED).max_by_key(|name| shared(name))
}
