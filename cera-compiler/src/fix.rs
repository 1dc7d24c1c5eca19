//! Advice that an editor can carry out.

use crate::source::Span;

/// A change to the user's files that follows a finding's help.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// What it does, for a menu.
    pub title: String,
    /// The text that goes. It is empty where text is only added.
    pub span: Span,
    /// What comes in its place.
    pub text: String,
}

impl Fix {
    /// Writes `text` in place of `span`.
    pub(crate) fn replace(span: &Span, text: impl Into<String>) -> Self {
        let (text, old) = (text.into(), span.text());
        let start = span.range().end - old.trim_start().len();
        let span = span.file().span(start..start + old.trim().len());
        Fix { title: format!("Write `{text}`"), span, text }
    }

    /// Adds `line` to the comment that holds `place`, in that comment's style. It goes to the end of
    /// the paragraph, as a directive may wrap.
    pub(crate) fn add_line(place: &Span, line: &str) -> Self {
        let (file, at) = (place.file(), place.range().start);
        let source = file.text();
        let start = source[..at].rfind('\n').map_or(0, |end| end + 1);
        let end_of = |from: usize| source[from..].find('\n').map_or(source.len(), |it| from + it);
        let (before, mut end) = (&source[start..at], end_of(at));
        let lead = &before[..before.len() - before.trim_start_matches(is_margin).len()];
        let indent = &lead[..lead.len() - lead.trim_start().len()];

        let is_alone = lead.trim_start().starts_with("//");
        let in_block =
            !before.contains("//") && source[..at].rfind("/*") > source[..at].rfind("*/");
        let goes_on = |next: &str| {
            (in_block || (is_alone && next.trim_start().starts_with("//")))
                && next.contains(char::is_alphanumeric)
        };
        let close = source[at..].find("*/").filter(|_| in_block).map_or(source.len(), |it| at + it);
        while end < close && goes_on(&source[end + 1..end_of(end + 1)]) {
            end = end_of(end + 1);
        }
        let end =
            if close < end { source[..close].trim_end_matches([' ', '*']).len() } else { end };
        let margin = match in_block {
            true if before.contains("/*") => format!("{indent}   "),
            _ if in_block || is_alone => lead.to_owned(),
            _ => format!("{indent}// "),
        };
        let text = format!("\n{margin}{line}");
        Fix { title: format!("Add `{line}`"), span: file.span(end..end), text }
    }

    /// Takes `clause` out of its line, with its comma or brackets, and adds `line` in its stead.
    pub(crate) fn move_to_line(clause: &Span, line: &str) -> Self {
        let (file, added) = (clause.file(), Self::add_line(clause, line));
        let (mut before, end) = (&file.text()[..clause.range().start], added.span.range().end);
        let mut after = file.text().get(clause.range().end..end).unwrap_or_default();
        if let Some(outside) = before.strip_suffix('(').zip(after.strip_prefix(')')) {
            (before, after) = outside;
        }
        let start = before.trim_end_matches([' ', '\t', ',', ';']).len();
        Fix { span: file.span(start..end), text: after.to_owned() + &added.text, ..added }
    }

    /// Adds `line` as a comment of its own, above the line of `place`.
    pub(crate) fn add_comment(place: &Span, line: &str) -> Self {
        let (file, start) = (place.file(), place.whole_lines().start);
        let indent: String =
            file.text()[start..].chars().take_while(|c| matches!(c, ' ' | '\t')).collect();
        let text = format!("{indent}// {line}\n");
        Fix { title: format!("Add `{line}`"), span: file.span(start..start), text }
    }
}

/// Whether `c` can stand before the text of a comment's line.
fn is_margin(c: char) -> bool {
    c.is_whitespace() || "/*!".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceFile;

    #[test]
    fn a_line_is_added_in_the_style_of_its_comment() {
        for (before, after) in [
            ("//  a @\n//    b\n//\n// c\nx", "//  a @\n//    b\n//  NEW\n//\n// c\nx"),
            ("/// @", "/// @\n/// NEW"),
            ("/*\n * @\n * b\n */\nx", "/*\n * @\n * b\n * NEW\n */\nx"),
            ("/* @\n   b */ x\ny", "/* @\n   b\n   NEW */ x\ny"),
            ("  x; // @\n  // b\n", "  x; // @\n  // NEW\n  // b\n"),
        ] {
            let at = before.find('@').unwrap();
            let fix = Fix::add_line(&SourceFile::new("a.wgsl", before).span(at..at + 1), "NEW");
            let mut text = before.to_owned();
            text.replace_range(fix.span.range(), &fix.text);
            assert_eq!(text, after);
        }
    }
}
