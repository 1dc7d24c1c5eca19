//! Reads a line that a keyword opens, and decides what an unreadable one is: an error, or prose.
//!
//! A documented keyword at the start of a line of the header is a directive, whatever follows.
//! Anywhere else, and in any other spelling, what follows must bear the keyword out.

use cera_contract::Expr;

use super::cursor::{Cursor, mentions};
use super::dispatch::{self, Grid};
use super::keyword::{Found, Keyword, Spelling};
use super::remark::{Doubt, Remarks, Subject};
use super::{Header, assumes, axes, symbols};
use crate::front::{Declared, Entry};
use crate::{Diagnostic, Fix, Warning};

/// Where a comment stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing<'a> {
    /// At the top of the file, or above the entry point.
    #[default]
    Header,
    /// At another declaration that is no function.
    Aside,
    /// At a function with this signature. What it says of the arguments is no directive.
    Function(&'a str),
}

/// What a comment is read for.
#[derive(Clone, Copy, Default)]
pub(super) struct Context<'a> {
    pub standing: Standing<'a>,
    /// The name of the entry point.
    pub entry: Option<&'a str>,
    pub entries: &'a [Entry],
    pub declared: &'a [Declared],
}

impl Context<'_> {
    pub fn is_header(&self) -> bool {
        self.standing == Standing::Header
    }

    pub fn is_argument(&self, name: &str) -> bool {
        matches!(self.standing, Standing::Function(signature) if mentions(signature, &[name]))
    }

    /// Whether `Dispatch (…):` is about another target or another entry point.
    fn is_foreign(&self, qualifier: &str) -> bool {
        let ours = ["wgsl", "wgpu", "vulkan", "webgpu", "both", "all", self.entry.unwrap_or("all")];
        let others =
            ["metal", "msl", "cuda", "hip", "opencl", "hlsl", "d3d", "d3d12", "dx12", "cpu"];
        !mentions(qualifier, &ours)
            && (mentions(qualifier, &others)
                || self.entries.iter().any(|it| mentions(qualifier, &[&it.name])))
    }
}

/// A directive's text.
pub(super) struct Line<'a> {
    pub found: Found<'a>,
    pub start: Cursor<'a>,
    pub body: Cursor<'a>,
    /// Whether a sentence runs into it.
    pub may_be_prose: bool,
}

impl Line<'_> {
    fn is_plural(&self) -> bool {
        self.body.since(self.start).to_ascii_lowercase().contains("variants")
    }

    fn holds_axes(&self) -> bool {
        axes::read(self.body).is_ok_and(|axes| axes.iter().any(|axis| axis.values.len() > 1))
    }

    /// The error for a keyword that is nearly right.
    pub fn near_miss(&self) -> Diagnostic {
        let keyword = self.found.keyword.text();
        let body = self.body.rest().split_whitespace().collect::<Vec<_>>().join(" ");
        Diagnostic::error(format!(
            "this line reads as a directive, but does not start with `{keyword}:`"
        ))
        .label(self.body.span_since(self.start), "")
        .help(format!("write `{keyword}: {body}`, or reword the line if it is prose"))
        .fix(Fix::replace(&self.start.span(), format!("{keyword}: {body}")))
    }
}

/// Adds a directive to `header`. It returns whether prose follows it, or nothing if it is prose.
pub(super) fn read(line: Line<'_>, context: Context<'_>, header: &mut Header) -> Option<bool> {
    let Found { keyword, spelling, qualifier } = line.found;
    if qualifier.is_some_and(|inside| context.is_foreign(inside.rest())) {
        return Some(false);
    }
    // In and above functions, "Invariant:" and "requires n > 0" speak of some point in the code.
    let is_keyword = spelling != Spelling::Synonym && line.body.after(":");
    (is_keyword
        || spelling == Spelling::Exact
        || !matches!(context.standing, Standing::Function(_)))
    .then_some(())?;
    let is_sure = spelling == Spelling::Exact && !line.may_be_prose && context.is_header();
    let mut remarks = Remarks::new(Subject::Count);
    if let Some(mut inside) =
        qualifier.filter(|it| !it.sees(&["both", "all", "x , y", "1 - D", "2 - D", "3 - D"]))
    {
        while !inside.is_done() {
            remarks.pass(&mut inside);
        }
    }
    if remarks.is_loud() {
        let error = remarks.judge(&[], &format!("{}: …", keyword.text())).err();
        header.refuse(error.filter(|_| is_sure)?);
        return Some(false);
    }
    match keyword {
        Keyword::Dispatch => return read_dispatch(&line, is_sure, header),
        Keyword::Size => header.sizes.push(dispatch::size_line(line.body)?),
        Keyword::Requires => read_conditions(&line, spelling, is_sure, context, header)?,
        Keyword::Assumes => {
            // Conditions on symbols alone count as those after `Constraints:` do.
            if spelling != Spelling::NearMiss && !matches!(context.standing, Standing::Function(_))
            {
                read_conditions(&line, Spelling::Synonym, false, context, header);
            }
            assumes::read(&line, is_sure, context, header)?
        }
        Keyword::Where => read_definitions(&line, is_sure, context, header)?,
        Keyword::Host => match symbols::names(line.body) {
            Ok((names, _)) if spelling == Spelling::NearMiss => {
                let symbols = names.into_iter().map(|name| name.value).collect();
                header.doubts.push(Doubt { symbols, finding: line.near_miss() });
                return None;
            }
            Ok((names, _)) if is_sure => header.host.extend(names),
            Ok((names, _)) if spelling == Spelling::Exact => header.possible_host.extend(names),
            Err(error) if is_sure => header.refuse(error),
            _ => return None,
        },
        Keyword::Variant if line.is_plural() && axes::is_meant(line.body) => {
            match axes::read(line.body) {
                _ if line.may_be_prose && line.start.rest().starts_with(char::is_lowercase) => {
                    return None;
                }
                Ok(axes) => header.axes.extend(axes),
                Err(error) if context.is_header() => header.variant_errors.push(error),
                Err(_) => return None,
            }
        }
        Keyword::Variant if is_sure && line.holds_axes() => {
            let error = Diagnostic::error("a `Variant:` line has one value for each define");
            let error = error.label(line.body.span(), "").help("for axes, write `Variants:`");
            header.variant_errors.push(error);
        }
        Keyword::Variant => match symbols::variant(line.body) {
            Ok(_) if spelling == Spelling::NearMiss => header.variant_errors.push(line.near_miss()),
            Ok(variant) if spelling == Spelling::Exact => header.variants.push(variant),
            Err(error) if is_sure => header.variant_errors.push(error),
            _ => return None,
        },
    }
    Some(false)
}

fn read_dispatch(line: &Line<'_>, is_sure: bool, header: &mut Header) -> Option<bool> {
    let spelling = line.found.spelling;
    let dispatch = match dispatch::read(line.body) {
        Ok(dispatch) => dispatch,
        Err(unread) => {
            let is_named =
                spelling == Spelling::Exact || line.start.sees(&["workgroups", "launch"]);
            (is_sure || (unread.has_count && is_named)).then_some(())?;
            header.dispatch_is_unreadable = true;
            header.errors.push(unread.error);
            return Some(false);
        }
    };
    // `Grid: w × h` may be a simulation's, and `Workgroups: 8 × 8` their size.
    let counts = dispatch.grid.counts();
    let is_grid = match dispatch.grid {
        _ if spelling == Spelling::Exact && !matches!(counts, [Expr::Symbol(_)]) => true,
        _ if line.start.sees(&["dispatch", "workgroup count", "num"])
            && spelling != Spelling::Exact =>
        {
            true
        }
        _ if counts.iter().all(|count| count.constant().is_some_and(|count| count > 1)) => {
            !matches!(dispatch.grid, Grid::Bare(_) | Grid::Axes(_))
        }
        Grid::Bare(_) | Grid::Axes(_) if line.start.sees(&["grid"]) => {
            counts.iter().any(|count| *count == Expr::Int(1) || count.to_string().contains('/'))
                || mentions(line.body.rest(), &["workgroups", "threadgroups"])
        }
        Grid::Bare(_) => !matches!(counts, [Expr::Symbol(_)]) || line.start.sees(&["workgroups"]),
        _ => true,
    };
    (is_sure || is_grid).then_some(())?;
    let has_prose = dispatch.has_prose;
    match spelling {
        Spelling::Exact => header.add_dispatch(dispatch),
        Spelling::Synonym => {
            header.implied_dispatch = header.implied_dispatch.take().or(Some(dispatch))
        }
        Spelling::NearMiss => {
            header.dispatch_is_unreadable = true;
            header.errors.push(line.near_miss());
        }
    }
    Some(has_prose)
}

fn owned<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.map(str::to_owned).collect()
}

fn read_conditions(
    line: &Line<'_>,
    spelling: Spelling,
    is_sure: bool,
    context: Context<'_>,
    header: &mut Header,
) -> Option<()> {
    let mut first = line.body.line();
    first.bullet();
    let first =
        first.expr().ok().filter(|first| !first.symbols().any(|name| context.is_argument(name)));
    let is_directive =
        spelling == Spelling::Exact && !matches!(context.standing, Standing::Function(_));
    let item = if is_directive { symbols::requirement } else { symbols::condition };
    match (symbols::conditions(line.body, Keyword::Requires, item), spelling) {
        (Err(error), _) if is_sure => header.refuse(error),
        (Ok((mut conditions, doubts)), _) if is_directive => {
            header.requires.append(&mut conditions);
            header.doubts.extend(doubts);
        }
        (Ok((mut conditions, doubts)), Spelling::Exact | Spelling::Synonym) => {
            conditions.retain(|it| !it.value.symbols().any(|name| context.is_argument(name)));
            header.possible_requires.append(&mut conditions);
            let symbols = owned(first?.symbols());
            header.doubts.extend(doubts.into_iter().map(|doubt| Doubt {
                symbols: [&doubt.symbols[..], &symbols].concat(),
                finding: if spelling == Spelling::Exact {
                    doubt.finding
                } else {
                    unchecked(doubt.finding)
                },
            }));
            return None;
        }
        (read, _) => {
            let first = first.filter(|it| it.is_condition() || spelling == Spelling::Exact)?;
            let finding = match (read, spelling) {
                (Err(error), Spelling::Exact) => error,
                // With no colon, it may be a sentence that only starts with a condition.
                (Err(error), _) if spelling == Spelling::Synonym || !line.body.after(":") => {
                    unchecked(error)
                }
                _ => line.near_miss(),
            };
            let is_stated = first.is_condition() || first.symbols().next().is_some();
            header
                .doubts
                .extend(is_stated.then(|| Doubt { symbols: owned(first.symbols()), finding }));
            return None;
        }
    }
    Some(())
}

/// The warning for conditions in prose that `error` keeps from being read.
fn unchecked(error: Diagnostic) -> Diagnostic {
    let warning = Diagnostic::warning(
        "this comment states conditions that cannot all be read, so launches may break them",
    );
    let place = error.labels.into_iter().next().map(|label| label.span);
    (warning.named(Warning::UncheckedCondition).label(place, "reading stops here"))
        .help("state them on a line such as `Requires: k > 0, h % k == 0`")
}

fn read_definitions(
    line: &Line<'_>,
    is_sure: bool,
    context: Context<'_>,
    header: &mut Header,
) -> Option<()> {
    let is_exact = line.found.spelling == Spelling::Exact;
    let is_placed = match context.standing {
        Standing::Header => true,
        Standing::Aside => line.start.rest().trim_start_matches(['*', '_']).starts_with('W'),
        Standing::Function(_) => false,
    };
    let error = match symbols::definitions(line.body) {
        Ok((mut definitions, doubts)) if is_exact && is_placed => {
            header.definitions.append(&mut definitions);
            header.doubts.extend(doubts);
            return Some(());
        }
        Err(error) if is_sure => {
            header.refuse(error);
            return Some(());
        }
        Err(error) if is_exact => error,
        Ok(_) if is_exact => Diagnostic::error("a definition stands outside the header")
            .label(line.body.span(), "")
            .help("move this line to the comment at the top, or above the entry point"),
        Err(_) if !line.body.after(":") => return None,
        _ => line.near_miss(),
    };
    // Prose defines its own letters, too. It is the header's business only if all are symbols.
    let (name, value) = symbols::definition(&mut { line.body }).ok()?;
    let symbols = owned(value.symbols().chain([name.as_str()]));
    if !symbols.iter().any(|name| context.is_argument(name)) {
        header.doubts.push(Doubt { symbols, finding: error });
    }
    None
}
