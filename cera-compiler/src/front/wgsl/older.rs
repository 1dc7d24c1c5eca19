//! Slips that older versions of wgpu took, each with one meaning.
//!
//! Only naga knows the types and scopes that tell them from sound code. So its error says where one
//! is, the text is mended there, and it reads the text again.
//!
//! ```text
//! let n = count + 1u;         let n = atomicLoad(&(count)) + 1u;
//! vec2f(seed)             →   vec2f(f32(seed))
//! let min = min(a, b);        let min_1 = min(a, b);           if `min` is then called again
//! ```

use std::collections::HashMap;
use std::ops::Range;

use naga::Module;
use naga::front::wgsl::ParseError;
use naga::keywords::wgsl::BUILTIN_IDENTIFIER_SET;

use crate::front::ir::first_error;
use crate::front::lex::{Token, lex};
use crate::front::{Language, LineMap};
use crate::{Diagnostic, ir};

/// The most times that a text is read again.
const MOST_ROUNDS: usize = 256;
const UPDATES: &str = "++ -- += -= *= /= %= &= |= ^= <<= >>=";

#[derive(Clone, Copy)]
enum Slip {
    AtomicRead,
    HiddenFunction,
    ConvertingSplat,
    MissingEnable,
    GlobalLet,
}

impl Slip {
    fn of(message: &str) -> Option<Self> {
        let starts = [
            ("direct access to atomic variable", Slip::AtomicRead),
            ("local declaration cannot be called", Slip::HiddenFunction),
            ("wrong type passed as argument #1 to `vec", Slip::ConvertingSplat),
            ("the `wgpu_f64` enable", Slip::MissingEnable),
            // A kernel that uses these is then refused by the name of the feature.
            ("the `wgpu_binding_array` enable", Slip::MissingEnable),
            ("the `wgpu_ray_query` enable", Slip::MissingEnable),
        ];
        let is_let = message.starts_with("expected global item") && message.ends_with("\"let\"");
        let found = starts.into_iter().find(|it| message.starts_with(it.0));
        found.map(|it| it.1).or(is_let.then_some(Slip::GlobalLet))
    }
}

/// Whether [`mend`] may help.
pub(super) fn is_slip(error: &Diagnostic) -> bool {
    Slip::of(&error.message).is_some()
}

/// The source's name for each local that has been given another.
#[derive(Default)]
pub(super) struct Locals(HashMap<String, String>);

impl Locals {
    pub fn restore(&self, module: &mut Module) {
        for function in ir::functions_mut(module) {
            let arguments = function.arguments.iter_mut().map(|it| &mut it.name);
            let variables = function.local_variables.iter_mut().map(|it| &mut it.1.name);
            let values = function.named_expressions.values_mut();
            for name in arguments.chain(variables).flatten().chain(values) {
                self.0.get(name).into_iter().for_each(|own| name.clone_from(own));
            }
        }
    }
}

/// Text to put in before a byte, or over as many bytes as it says.
struct Edit {
    at: usize,
    replaces: usize,
    text: String,
}

impl Edit {
    fn before(at: usize, text: impl Into<String>) -> Self {
        Edit { at, replaces: 0, text: text.into() }
    }

    fn over(token: &Token, text: &str) -> Self {
        Edit { at: token.start, replaces: token.range().len(), text: text.to_owned() }
    }
}

/// Mends the slips in `text`, up to the first error of another kind. An edit that naga refuses is
/// not made, so that its error speaks of what the user wrote.
pub(super) fn mend(text: &mut String, line_map: &mut LineMap) -> Locals {
    let (mut locals, mut error) = (Locals::default(), first_error(text));
    for _ in 0..MOST_ROUNDS {
        let Some(edits) = error.and_then(|it| edits(text, &it, &mut locals)) else { break };
        let (mut mended, mut added, mut end) = (String::new(), Vec::new(), 0);
        for edit in &edits {
            mended.push_str(&text[end..edit.at]);
            added.push(mended.len()..mended.len() + edit.text.len());
            mended.push_str(&edit.text);
            end = edit.at + edit.replaces;
        }
        mended.push_str(&text[end..]);
        error = first_error(&mended);
        let is_added = |place: Range<usize>| added.iter().any(|it| it.contains(&place.start));
        let is_refused =
            |it: &ParseError| Slip::of(it.message()).is_none() && places(it).any(is_added);
        if edits.is_empty() || error.as_ref().is_some_and(is_refused) {
            break;
        }
        for edit in edits.iter().rev() {
            line_map.replace(edit.at..edit.at + edit.replaces, edit.text.len());
        }
        *text = mended;
    }
    locals
}

fn places(error: &ParseError) -> impl Iterator<Item = Range<usize>> {
    error.labels().filter_map(|(span, _)| span.to_range())
}

/// What mends `error`, in the order of the text.
fn edits(text: &str, error: &ParseError, locals: &mut Locals) -> Option<Vec<Edit>> {
    let (slip, place) = (Slip::of(error.message())?, places(error).last()?);
    let tokens: Vec<Token> = lex(text, Language::Wgsl).collect();
    let word = |at: usize| tokens.get(at).map_or("", |it| it.text(text));
    let index = |byte: usize| tokens.partition_point(|it| it.start < byte);
    let (first, after) = (index(place.start), index(place.end));
    let depths = tokens.iter().scan(0, |depth, it| {
        *depth += i32::from(it.text(text) == "{") - i32::from(it.text(text) == "}");
        Some(*depth)
    });
    let depths: Vec<i32> = depths.collect();
    let around = |open: &str, close: &str| {
        vec![Edit::before(place.start, open), Edit::before(place.end, close)]
    };
    Some(match slip {
        Slip::AtomicRead => {
            // `count += 1u` was no atomic update, which its author is better told.
            let rest = text[place.end..].trim_start();
            let is_update = UPDATES.split(' ').any(|sign| rest.starts_with(sign));
            let is_mended = text[..place.start].ends_with("atomicLoad(&(");
            (!is_update && !is_mended).then(|| around("atomicLoad(&(", "))"))?
        }
        Slip::ConvertingSplat => {
            let scalar = error.message().split(['<', '>']).nth(1)?;
            let is_mended = word(first) == scalar;
            (word(after) == ")" && !is_mended).then(|| around(&format!("{scalar}("), ")"))?
        }
        Slip::MissingEnable => {
            let line = format!("enable {};", error.message().split('`').nth(1)?);
            (!text.contains(&line)).then(|| vec![Edit::before(0, line)])?
        }
        Slip::GlobalLet => {
            let global = (0..tokens.len()).filter(|&at| depths[at] == 0 && word(at) == "let");
            global.map(|at| Edit::over(&tokens[at], "const")).collect()
        }
        // The call is of a function, so each other use of its name is of a local.
        Slip::HiddenFunction => {
            let name = word(first);
            let is_declared = (1..tokens.len()).any(|at| [word(at - 1), word(at)] == ["fn", name]);
            (is_declared || BUILTIN_IDENTIFIER_SET.contains(name)).then_some(())?;
            let start = (0..first).rfind(|&at| word(at) == "fn")?;
            let end = (first..tokens.len()).find(|&at| depths[at] == 0)?;
            let fresh = (1..).map(|it| format!("{name}_{it}")).find(|it| !text.contains(it))?;
            let is_local =
                |&at: &usize| word(at) == name && word(at + 1) != "(" && word(at - 1) != ".";
            let edits = (start + 1..end).filter(is_local).map(|at| Edit::over(&tokens[at], &fresh));
            let edits = edits.collect();
            locals.0.insert(fresh, name.to_owned());
            edits
        }
    })
}
