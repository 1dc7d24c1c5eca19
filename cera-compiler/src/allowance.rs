//! What `// cera: allow(bounds) reason` excuses: one property, on one line.

use cera_contract::Property;

use crate::source::Span;

/// The positions of those among `allowances` that excuse `property` at one of `places`.
pub(crate) fn excuses(
    allowances: &[Allowance],
    property: Property,
    places: &[Option<Span>],
) -> Vec<usize> {
    let covers =
        |&at: &usize| places.iter().flatten().any(|it| allowances[at].covers(property, it));
    (0..allowances.len()).filter(covers).collect()
}

/// One property that a `cera: allow` comment names.
#[derive(Clone, Debug)]
pub struct Allowance {
    /// The property.
    pub property: Property,
    /// Its name in the comment.
    pub name: Span,
    /// The code on the line that it covers. It is empty if no code follows the comment.
    pub line: Span,
    /// Whether the kernel would not pass its check without it.
    pub lifts_error: bool,
}

impl Allowance {
    /// Whether it excuses `property` of what starts at `place`.
    pub fn covers(&self, property: Property, place: &Span) -> bool {
        self.property == property
            && self.line.line() == place.line()
            && self.line.file().path() == place.file().path()
    }

    /// What a stored proof knows it by. Comments and lines elsewhere may change, and so may its reason.
    pub(crate) fn identity(&self) -> String {
        let (code, file) = (self.line.text(), self.line.file());
        let twins = file.text()[..self.line.range().start].matches(code).count();
        let name = file.path().file_name().unwrap_or_default().to_string_lossy();
        format!("{} {name} {} {code}", self.property, if code.is_empty() { 0 } else { twins })
    }
}
