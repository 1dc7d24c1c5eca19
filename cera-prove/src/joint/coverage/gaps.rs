//! Shows that no store falls into a gap of a [view](crate::view).

use cera_ir::index::Cond;

use super::unwritten_in;
use crate::joint::Joint;
use crate::symbolic::{Doubt, Obligation};

impl Joint<'_, '_> {
    /// An obligation for the first store to `binding` that is not shown to be to an element of its
    /// view, if it is one.
    pub(super) fn stray_store(&mut self, binding: usize) -> Option<Obligation> {
        let (subject, whole) = (self.subject, self.launch.views[binding].as_ref()?);
        let has_head = subject.contract.bindings[binding].buffer()?.head_size() > 0;
        let mut stores = self.trace.accesses.iter().filter(|it| {
            it.mode.writes() && subject.binding(it.global).is_some_and(|it| it.0 == binding)
        });
        let stray = stores.find(|store| match self.launch.view(subject, store.global) {
            Some(_) if has_head && store.index_in(&whole.len).is_none() => false,
            Some(view) => self.coordinates_in(view, store).is_none(),
            None => true,
        })?;
        let terms = &self.logic.terms;
        let is_data = stray.indices().any(|index| terms.has_data(&terms.poly_support(index)));
        let open = unwritten_in(subject, binding, [stray.span], Cond::FALSE);
        Some(Obligation { context: stray.known(), doubt: is_data.then_some(Doubt::Data), ..open })
    }
}
