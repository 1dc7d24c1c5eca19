//! Where slangc would read HLSL otherwise than Direct3D's compilers do.

use crate::front::Language;
use crate::front::lex::lex;
use crate::{Diagnostic, Diagnostics};

/// Direct3D's layouts and enums, and no warning of a global without `uniform`.
pub(super) const FLAGS: &str = "-fvk-use-dx-layout -unscoped-enum -warnings-disable 39019";

/// Whether `errors` may come of two loops with one name for their counters. As in old HLSL, slangc
/// lets a counter outlive its loop, but then cannot tell two apart. Read as Slang, each ends with
/// its loop, as in HLSL 2021.
pub(super) fn confuses_counters(errors: &Diagnostics) -> bool {
    errors.iter().any(|error| error.message.starts_with("ambiguous reference"))
}

/// Of slangc's `warnings` that it passed over a `#pragma`, refuses one that would change the
/// kernel, and drops those that would not.
pub(super) fn judge_pragmas(warnings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut kept = Vec::new();
    for warning in warnings {
        let line = warning.labels.first().and_then(|it| it.span.file().line_span(it.span.line()));
        let text = line.as_ref().map_or("", |line| line.text());
        let words: Vec<&str> = lex(text, Language::Slang).map(|token| token.text(text)).collect();
        let (what, help) = match words[..] {
            ["#", "pragma", "kernel", _]
            | ["#", "pragma", "pack_matrix", "(", "column_major", ")"] => {
                continue;
            }
            ["#", "pragma", "kernel", ..] => {
                ("a `#pragma kernel` with defines", "move the defines to a `Variant:` line")
            }
            ["#", "pragma", "pack_matrix", ..] => {
                ("`#pragma pack_matrix`", "write `row_major` before each matrix in a buffer")
            }
            _ => {
                kept.push(warning);
                continue;
            }
        };
        return Err(Diagnostic::error(format!("slangc cannot follow {what}"))
            .label(line, "")
            .help(help));
    }
    Ok(kept)
}
