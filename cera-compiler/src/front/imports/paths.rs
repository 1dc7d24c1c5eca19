//! What follows `import` or `#import`: `a::{b, c::d as e}`.

use std::rc::Rc;

use super::words::{Word, joined};
use crate::Diagnostic;
use crate::front::lex::Kind;
use crate::front::limits;
use crate::front::search::module_name;
use crate::source::Span;

/// The name of the import `module::*`, whose path is the module's.
pub(super) const WILDCARD: &str = "*";

/// A name for a module, or for a declaration of one. Which it is shows only where it is used.
pub(super) struct Import {
    pub name: Rc<str>,
    pub path: Vec<Rc<str>>,
    pub span: Span,
}

/// Reads the imports of one statement: `keyword`, and then `words`.
pub(super) fn read(keyword: &Word, words: &[Word]) -> Result<Vec<Import>, Diagnostic> {
    let mut parser = Parser { rest: words, last: keyword, imports: Vec::new() };
    parser.list(&[], 0)?;
    parser.eat(";");
    match parser.rest {
        [] => Ok(parser.imports),
        _ => Err(parser.expected("the end of the import")),
    }
}

struct Parser<'a> {
    rest: &'a [Word],
    last: &'a Word,
    imports: Vec<Import>,
}

impl<'a> Parser<'a> {
    fn next_if(&mut self, is_wanted: impl Fn(&Word) -> bool) -> Option<&'a Word> {
        self.last = self.rest.first().filter(|word| is_wanted(word))?;
        self.rest.split_off_first()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.next_if(|word| &*word.text == text).is_some()
    }

    fn expected(&self, what: &str) -> Diagnostic {
        match self.rest.first() {
            Some(Word { text, span, .. }) => {
                Diagnostic::error(format!("expected {what}, found `{text}`"))
                    .label(span.clone(), "")
            }
            None => Diagnostic::error(format!("expected {what} after `{}`", self.last.text))
                .label(self.last.span.clone(), ""),
        }
    }

    fn list(&mut self, prefix: &[Rc<str>], depth: usize) -> Result<(), Diagnostic> {
        loop {
            self.tree(prefix.to_vec(), depth)?;
            if !self.eat(",") || self.rest.first().is_none_or(|it| matches!(&*it.text, "}" | ";")) {
                return Ok(());
            }
        }
    }

    fn tree(&mut self, mut path: Vec<Rc<str>>, depth: usize) -> Result<(), Diagnostic> {
        let first = self.rest.first().unwrap_or(self.last);
        loop {
            if depth.max(path.len()) > limits::NESTING {
                let message =
                    format!("this import nests too deeply: the limit is {}", limits::NESTING);
                return Err(Diagnostic::error(message).label(self.last.span.clone(), ""));
            }
            if !path.is_empty() && self.eat(WILDCARD) {
                let span = joined(&first.span, &self.last.span);
                self.imports.push(Import { name: WILDCARD.into(), path, span });
                return Ok(());
            }
            if self.eat("{") {
                self.list(&path, depth + 1)?;
                return if self.eat("}") { Ok(()) } else { Err(self.expected("`,` or `}`")) };
            }
            let is_part =
                |it: &Word| it.kind == Kind::Word || it.kind == Kind::String && path.is_empty();
            let part = self.next_if(is_part).ok_or_else(|| self.expected("a name"))?;
            if &*part.text != "self" || path.is_empty() {
                path.push(Rc::clone(&part.text));
            }
            if !self.eat("::") {
                break;
            }
        }
        let mut name = module_name(&path[path.len() - 1]).into();
        if self.eat("as") {
            let alias = self.next_if(|word| word.kind == Kind::Word);
            name = Rc::clone(&alias.ok_or_else(|| self.expected("a name"))?.text);
        } else if depth == 0 && self.rest.first().is_some_and(|next| next.kind == Kind::Word) {
            // naga_oil's older form: `#import module a, b`.
            return self.list(&path, 1);
        }
        self.imports.push(Import { name, path, span: joined(&first.span, &self.last.span) });
        Ok(())
    }
}
