//! A nest and what the analyses find in it, as text: what `cargo cera explain --ir` prints.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Write;

use cera_contract::Contract;

use crate::analysis::{Access, Accesses, Mode, Ranges, Uniformity};
use crate::index::{Atom, Cond, Definition, Node, Poly, Source};
use crate::print::Names;
use crate::{Def, Kind, Nest, OpId};

/// The atoms and conditions of one formula that are spelt out. They share parts, so a formula can
/// be exponentially longer than the code.
const MOST_PARTS: u32 = 40;
/// The algebra wraps to an `i32` by adding this, wrapping to a `u32`, and taking it away again.
const SIGN: i128 = 1 << 31;

/// The code, with its divergent branches and its barriers marked, and then the table of accesses.
/// Loads from fixed places in read-only memory, such as the params, are left out of that.
pub fn report(nest: &Nest, contract: Option<&Contract>) -> String {
    let (names, uniformity) = (Names::new(nest), Uniformity::of(nest));
    let mut barriers = HashMap::new();
    nest.walk(nest.body, &mut |op| {
        if let Kind::Barrier { waits: true, .. } | Kind::UniformLoad { .. } = nest[op].kind {
            barriers.insert(op, barriers.len() + 1);
        }
    });
    let mut text = names.code(&|op| match (&nest[op].kind, barriers.get(&op)) {
        (&Kind::If { condition, .. }, _) if !uniformity.is_uniform(condition) => {
            Some("divergent".into())
        }
        (_, Some(number)) if uniformity.runs_together(op) => Some(format!("phase {number}")),
        (_, Some(number)) => Some(format!("phase {number}; not reached by all")),
        _ => None,
    });
    let (accesses, ranges) = (Accesses::of(nest), Ranges::of(nest, contract));
    let table = Table { nest, names, accesses, ranges, barriers, parts: Cell::new(0) };
    text += "\naccesses\n";
    table.accesses.rows.iter().for_each(|access| table.row(&mut text, access));
    text
}

struct Table<'a> {
    nest: &'a Nest,
    names: Names<'a>,
    accesses: Accesses,
    ranges: Ranges,
    /// The number of the phase that each barrier begins.
    barriers: HashMap<OpId, usize>,
    /// The parts that the formula at hand may still have.
    parts: Cell<u32>,
}

impl Table<'_> {
    fn row(&self, text: &mut String, access: &Access) {
        let nest = self.nest;
        let place = nest[access.op].kind.place().expect("an access has a place");
        let is_read_only = nest[access.root].is_read_only();
        if is_read_only && nest.offset(place).is_some() {
            return;
        }
        let mode = match access.mode {
            Mode::Read => "read",
            Mode::Write => "write",
            Mode::Update => "update",
        };
        let index = |at: usize, _| self.afresh().poly(&access.indices[at].poly);
        let _ = writeln!(text, "  {mode} {}", self.names.place(place, &index));

        let mut line = |title: &str, separator: &str, items: Vec<String>| {
            if !items.is_empty() {
                let _ = writeln!(text, "    {title} {}", items.join(separator));
            }
        };
        line("in", ", ", access.loops.iter().map(|&op| self.names.label(op).to_owned()).collect());
        line("if", " && ", access.guard.iter().map(|&cond| self.afresh().cond(cond)).collect());
        let computed = place.path.iter().filter(|step| nest.integer(step.index).is_none());
        let ranges = computed.filter_map(|step| self.ranges.at(access.op, step.index));
        line("range", ", ", ranges.map(|(least, most)| format!("{least} ..= {most}")).collect());
        if !is_read_only && access.phase != [None] {
            let phases = access.phase.iter().map(|last| last.map_or(0, |op| self.barriers[&op]));
            line("phase", " or ", phases.map(|number| number.to_string()).collect());
        }
    }

    fn afresh(&self) -> &Self {
        self.parts.set(MOST_PARTS);
        self
    }

    fn has_room(&self) -> bool {
        self.parts.replace(self.parts.get().saturating_sub(1)) > 0
    }

    /// What `atom` is the `i32` of, but for [`SIGN`].
    fn signed(&self, atom: Atom) -> Option<Poly> {
        let shifted = self.accesses.terms.unwrapped(atom)? - SIGN;
        (shifted.offset().abs() < SIGN / 2).then_some(shifted)
    }

    /// `poly` in atoms that are written `i32(x)`, which is `wrap(x + SIGN) - SIGN`.
    fn with_signs(&self, poly: &Poly) -> Option<Poly> {
        let shift = |atom| self.signed(atom).map(|_| Poly::from(atom) + SIGN);
        poly.substitute(&shift)
    }

    fn poly(&self, poly: &Poly) -> String {
        self.with_signs(poly).map_or("…".into(), |poly| self.sum(&poly))
    }

    fn sum(&self, poly: &Poly) -> String {
        let mut terms: Vec<_> = poly.terms().iter().collect();
        terms.sort_by_key(|(monomial, by)| (*by < 0, std::cmp::Reverse(monomial.len())));
        let mut text = String::new();
        for (monomial, by) in terms {
            text += match (text.is_empty(), *by < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let number = (by.abs() != 1 || monomial.is_empty()).then(|| by.abs().to_string());
            let atoms = monomial.iter().rev().map(|&atom| self.atom(atom));
            text += &number.into_iter().chain(atoms).collect::<Vec<_>>().join("*");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    fn atom(&self, atom: Atom) -> String {
        let terms = &self.accesses.terms;
        let call = |name: &str, a, b| format!("{name}({}, {})", self.poly(a), self.poly(b));
        match (terms.definition(atom), terms.unwrapped(atom)) {
            (&Definition::Free(source), _) => {
                let value = self.accesses.atoms[&atom];
                match self.nest[value].def {
                    Def::Result(op)
                        if source == Source::Launch
                            && let Kind::Load { place } = &self.nest[op].kind =>
                    {
                        self.names.place(place, &|_, index| self.names.value(index))
                    }
                    _ => self.names.value(value),
                }
            }
            _ if !self.has_room() => "…".into(),
            _ if let Some(inner) = self.signed(atom) => format!("i32({})", self.poly(&inner)),
            (_, Some(inner)) => format!("wrap({})", self.poly(inner)),
            (Definition::Quotient(a, b), _) => call("div", a, b),
            (Definition::Remainder(a, b), _) => call("mod", a, b),
            (Definition::Function(name, a, b), _) => call(name, a, b),
            (Definition::Element(_, buffer, at), _) => format!("@{buffer}[{}]", self.poly(at)),
            (Definition::Choice(cond, a, b), _) => {
                format!("({} ? {} : {})", self.cond(*cond), self.poly(a), self.poly(b))
            }
        }
    }

    fn cond(&self, cond: Cond) -> String {
        let terms = &self.accesses.terms;
        match (terms.literal(cond).and_then(|it| self.with_signs(&it)), terms.node(cond.node)) {
            _ if !self.has_room() => "…".into(),
            // `b - a - 1 >= 0` reads as `a < b`.
            (Some(poly), _) => {
                let is_strict = poly.offset() < 0;
                let poly = poly + i128::from(is_strict);
                let [small, large] =
                    [-1, 1].map(|sign| self.sum(&poly.map_coefficients(|by| (sign * by).max(0))));
                format!("{small} {} {large}", if is_strict { "<" } else { "<=" })
            }
            (None, Node::All(parts)) if !parts.is_empty() => {
                let parts =
                    parts.iter().map(|&part| self.cond(if cond.negated { !part } else { part }));
                format!(
                    "({})",
                    parts.collect::<Vec<_>>().join(if cond.negated { " || " } else { " && " })
                )
            }
            (None, Node::All(_)) => (!cond.negated).to_string(),
            (None, _) => "…".into(),
        }
    }
}
