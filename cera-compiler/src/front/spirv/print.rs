//! `NonSemantic.DebugPrintf`, to which GLSL's and Slang's prints and asserts are compiled.

use super::Translator;
use super::refusal::{Result, damaged};
use super::text::Id;
use super::values::list;
use crate::front::print::escape;

/// The name of the instruction set. Its one instruction takes a format and the values.
pub(super) const SET: &str = "NonSemantic.DebugPrintf";

impl Translator<'_> {
    /// Translates a print with these operands.
    pub(super) fn print(&mut self, operands: &[Id]) -> Result<()> {
        let (format, values) = operands.split_first().ok_or_else(damaged)?;
        let format = self.module.strings.get(format).ok_or_else(damaged)?;
        let mut arguments = vec![format!("\"{}\"", escape(format))];
        for &id in values {
            arguments.push(self.value(id)?.text);
        }
        self.body.push(format!("debugPrintf({});", list(arguments)));
        Ok(())
    }
}
