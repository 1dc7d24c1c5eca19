//! The phrases of a dispatch that give no count: its size, who does what, and how it is folded.

use cera_contract::Expr;

use super::count::{axis_after, times, tuple};
use super::{GROUPS, Reader, Size, THREADS};
use crate::header::cursor::{Cursor, mentions};
use crate::header::remark::{is_compound, is_operator};
use crate::header::symbols::{self, Stated};

#[rustfmt::skip]
pub(super) const SIZE_NAMES: &[&str] = &[
    "workgroup size", "@ workgroup_size", "workgroup_size", "threadgroup size", "group size",
    "local size", "local_size", "block size", "wg size", "wg_size", "numthreads", "sized", "size",
    "wg =", "workgroup =",
];
const SUBGROUPS: &[&str] = &["subgroups", "subgroup", "simdgroups", "warps", "warp", "waves"];
/// How the verbs start that say what a thread or a workgroup works on.
#[rustfmt::skip]
const VERBS: &[&str] = &[
    "handl", "process", "comput", "cover", "does", "doing", "tak", "writ", "own", "reduc", "sum",
    "fill", "produc", "read", "load", "updat", "copi", "copy",
];
const TWO_AXES: &[&str] = &["2 - D", "2D", "x / y", "x and y", "two dimensions", "two axes"];
const FOLDS: &[&str] =
    &["folded", "folds", "recovered", "flattened", "linearized", "linearised", "split", "spread"];

impl<'a> Reader<'a> {
    /// Reads one phrase that is no count.
    pub(super) fn phrase(&mut self, cursor: &mut Cursor<'a>) -> bool {
        let phrases =
            [Self::share, Self::size, Self::load, Self::fold, Self::rounding, Self::definitions];
        phrases.iter().any(|phrase| cursor.attempt(|cursor| phrase(self, cursor)).is_some())
    }

    /// Reads what may follow the noun of a count: `of 256`, `× 256 threads`, `of 4 rows`.
    pub(super) fn size_after(&mut self, cursor: &mut Cursor<'a>) {
        cursor.attempt(|cursor| {
            let could_count = !cursor.eat("of");
            (!could_count || cursor.eat_any(&["×", "x", "*"])).then_some(())?;
            cursor.eat("size");
            let mut size = extents(cursor)?;
            size.could_count = could_count;
            if cursor.eat_any(THREADS) {
                size.could_count = false;
                self.per_group(cursor);
            } else if cursor.sees(GROUPS) {
                return None;
            } else if !could_count && is_noun(*cursor) && axis_after(&mut { *cursor }).is_none() {
                cursor.skip();
                self.per_group(cursor);
                return Some(());
            } else {
                cursor.eat("each");
            }
            self.sizes.push(size);
            Some(())
        });
    }

    /// Reads `workgroup size 256` or `each with 256 threads`.
    fn size(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let is_led = cursor.eat_any(&["each with", "each of", "each has", "each having"])
            || (self.has_count() && cursor.eat_any(&["with", "@"]));
        cursor.eat("a");
        let is_named = cursor.eat_any(SIZE_NAMES)
            || cursor
                .attempt(|it| (it.eat_any(GROUPS) && it.sees(&["of"])).then_some(()))
                .is_some();
        (is_led || is_named).then_some(())?;
        cursor.eat_any(&["=", ":", "of", "is"]);
        let size = extents(cursor)?;
        let is_word = size.span.text().chars().all(char::is_lowercase);
        let has_noun = cursor.eat_any(THREADS);
        (has_noun || (is_named && !is_word && !is_noun(*cursor))).then_some(())?;
        self.per_group(cursor);
        self.sizes.push(size);
        Some(())
    }

    /// Reads "one thread per (row, column)", or "each thread handles 4 rows".
    fn share(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let is_each = cursor.eat("each");
        (is_each || cursor.eat_any(&["one", "1", "a"])).then_some(())?;
        let is_group = cursor.eat_any(GROUPS);
        let is_thread = !is_group && cursor.eat_any(THREADS);
        let has_noun = is_group || is_thread || cursor.eat_any(SUBGROUPS);
        let size = cursor.attempt(|cursor| {
            let size = (is_group && cursor.eat("of")).then(|| extents(cursor))??;
            cursor.eat_any(THREADS);
            Some(size)
        });
        let is_per = !is_each
            && (cursor.eat_any(&["per", "for each", "for every", "to each", "to a", "for a"])
                || (has_noun && cursor.eat_any(&["a", "an", "/"])));
        if !is_per {
            let verb = cursor.name()?.to_ascii_lowercase();
            let is_verb = has_noun && verb.ends_with('s') && !is_operator(&verb) && verb != "is";
            (is_verb || VERBS.iter().any(|stem| verb.starts_with(stem))).then_some(())?;
        }
        let start = *cursor;
        portion(cursor);
        let what = cursor.since(start);
        let is_several = what.contains(|c: char| c.is_ascii_digit())
            || mentions(what, &["pair", "two", "four", "tile", "block", "chunk"]);
        self.one_thread_each |= is_per && is_thread && !is_several;
        self.sizes.extend(size);
        Some(())
    }

    /// Reads `4 rows per workgroup` or `2 subgroups`, which describe a count that is given whole.
    fn load(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.expr().ok()?;
        if cursor.eat_any(SUBGROUPS) {
            self.per_group(cursor);
            return cursor.ends_clause().then_some(());
        }
        let mut nouns = 0;
        while nouns < 3 && is_noun(*cursor) && !cursor.sees(GROUPS) && !cursor.sees(THREADS) {
            cursor.skip();
            nouns += 1;
        }
        if nouns > 0 && self.per_group(cursor) {
            return cursor.ends_clause().then_some(());
        }
        (cursor.eat_any(&["per", "/"]) && (cursor.eat_any(THREADS) || cursor.eat_any(SUBGROUPS)))
            .then_some(())
    }

    /// Reads "folded to 2-D", "2-D and recovered", or the number of axes alone.
    fn fold(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        if cursor.eat_any(&["2 - D", "2D"]) {
            self.is_2d = true;
            return Some(());
        }
        if cursor.eat_any(&["1 - D", "1D", "3 - D", "3D"]) {
            return Some(());
        }
        let opens = [",", "(", ";"].iter().any(|sign| cursor.after(sign));
        let is_plain = cursor.sees(&["folded"]);
        let follows_axes = cursor.eat("and") || opens || is_plain;
        cursor.eat_any(FOLDS).then_some(())?;
        let is_led = cursor.eat_any(&["to", "into", "across", "over", "along", "onto", "in"]);
        cursor.eat_any(&["a", "the"]);
        let names_axes = cursor.eat_any(TWO_AXES);
        let stands_alone = !is_led && (cursor.ends_clause() || cursor.sees(&["via", "by"]));
        (names_axes || (stands_alone && ((self.is_2d && follows_axes) || (is_plain && opens))))
            .then_some(())?;
        cursor.eat_any(&["grid", "dispatch"]);
        cursor.eat_any(&["by", "if needed", "when needed", "if necessary"]);
        cursor.attempt(|cursor| {
            cursor.eat_any(&["if", "when"]);
            (cursor.eat_any(&["past", "beyond", "above", "over", "at"]) && cursor.eat("65535"))
                .then_some(())
        });
        self.folded = true;
        Some(())
    }

    fn rounding(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let start = *cursor;
        (cursor.eat_any(&["rounded up", "rounding up", "round up"]) && cursor.ends_clause())
            .then(|| self.rounded_up = Some(cursor.span_since(start)))
    }

    /// Reads `where tiles = ceil(n / 64)`, and more definitions after it.
    fn definitions(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        cursor.eat_any(&["where", "with"]).then_some(())?;
        let mut item = |cursor: &mut Cursor<'a>| {
            let start = *cursor;
            let value = symbols::definition(cursor).ok()?;
            // `where n = number of cells` only explains the name.
            if matches!(value.1, Expr::Symbol(_)) && is_noun(*cursor) && !cursor.sees(&["and"]) {
                return Some(());
            }
            (cursor.ends_clause() || cursor.at_line_start() || cursor.sees(&["and"]))
                .then(|| self.definitions.push(Stated { value, span: cursor.span_since(start) }))
        };
        item(cursor)?;
        while cursor.attempt(|it| it.eat_any(&[", and", ",", "and"]).then(|| item(it))?).is_some() {
        }
        Some(())
    }
}

/// Whether a plain word comes next on this line.
fn is_noun(cursor: Cursor<'_>) -> bool {
    !cursor.at_line_start() && !cursor.sees(&["where", "with", "so", "folded", "x"]) && { cursor }
        .name()
        .is_some_and(|word| !is_operator(word) || is_compound(cursor))
}

/// Passes what one thread or workgroup works on: `(row, column)`, `8x8 tile`, `block of 4 rows`.
fn portion(cursor: &mut Cursor<'_>) {
    let mut may_count = true;
    loop {
        let is_counted = may_count
            && (cursor.attempt(|it| it.sees(&["("]).then(|| it.group())?).is_some()
                || cursor.eat_any(&["two", "four", "eight"])
                || cursor
                    .attempt(|it| it.expr().ok().filter(|it| it.constant().is_some()))
                    .is_some());
        if !is_counted
            && (!is_noun(*cursor)
                || cursor.sees(&["and"])
                || axis_after(&mut { *cursor }).is_some())
        {
            return;
        }
        may_count = !is_counted && cursor.sees(&["of", "a", "an", "one"]);
        while !is_counted && is_compound(*cursor) {
            cursor.skip();
            cursor.skip();
        }
        if !is_counted {
            cursor.skip();
        }
    }
}

/// Reads a workgroup size: `256`, `8 × 8` or `(8, 8, 1)`.
fn extents(cursor: &mut Cursor<'_>) -> Option<Size> {
    let start = *cursor;
    // A dash after the size starts prose, not a subtraction.
    let line = cursor.line();
    let mut own = line.take(line.rest().find(" - ").unwrap_or(line.rest().len()));
    let extents = own.attempt(tuple).or_else(|| times(&mut own).ok()).filter(|it| it.len() <= 3)?;
    cursor.advance(own.since(start).len());
    Some(Size { extents, could_count: false, span: cursor.span_since(start) })
}

/// Reads what follows `Workgroup size:`.
pub(in crate::header) fn size_line(mut cursor: Cursor<'_>) -> Option<Size> {
    let start = cursor;
    cursor.eat_any(SIZE_NAMES);
    let mut size = extents(&mut cursor)?;
    while let Some(extent) = cursor.attempt(|it| {
        (it.eat(",") && size.extents.len() < 3).then(|| it.number().filter(|_| it.ends_clause()))?
    }) {
        size.extents.push(extent.into());
    }
    size.span = cursor.span_since(start);
    let is_word = size.span.text().chars().all(|c| c.is_lowercase() || c == '-');
    (cursor.eat_any(THREADS) || (cursor.ends_clause() && !is_word)).then_some(size)
}
