//! Rustdoc from text that was not written as Markdown.

use proc_macro2::TokenStream;
use quote::quote;

/// `#[doc]` attributes for Markdown of our own.
pub fn doc(markdown: impl AsRef<str>) -> TokenStream {
    // With the space that `///` leaves, so that they line up with the user's comments.
    let lines = markdown.as_ref().split('\n').map(|line| format!(" {line}").trim_end().to_owned());
    quote!(#(#[doc = #lines])*)
}

/// `text` as inline code.
pub fn code(text: impl ToString) -> String {
    format!("`{}`", printable(&text.to_string()).replace(['`', '\n'], " "))
}

/// Markdown that shows `prose` as it stands: no links, HTML or doctests. Only `code` keeps its meaning.
pub fn escape(prose: &str) -> String {
    let prose = printable(prose);
    let lines: Vec<&str> = prose.lines().map(str::trim_end).collect();
    let mut blocks = Vec::new();
    let indented = |line: &str| line.starts_with("  ");
    let same_block =
        |a: &&str, b: &&str| a.is_empty() == b.is_empty() && indented(a) == indented(b);
    for block in lines.chunk_by(same_block).filter(|block| !block[0].is_empty()) {
        blocks.push(if indented(block[0]) {
            let text = block.join("\n");
            let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            format!("{fence}text\n{text}\n{fence}")
        } else {
            block.iter().map(|line| escape_line(line.trim_start())).collect::<Vec<_>>().join("\n")
        });
    }
    blocks.join("\n\n")
}

fn escape_line(line: &str) -> String {
    let parts: Vec<&str> = line.split('`').collect();
    let has_code = parts.len() % 2 == 1 && !line.contains("``");
    let mut escaped = if has_code {
        let part = |(index, part): (usize, &&str)| match index % 2 {
            0 => escape_text(part),
            _ => format!("`{part}`"),
        };
        parts.iter().enumerate().map(part).collect()
    } else {
        escape_text(line)
    };
    // What could start a list or underline a heading.
    let digits = escaped.len() - escaped.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let markers: &[char] = if digits == 0 { &['-', '+', '=', ':'] } else { &['.', ')'] };
    if escaped[digits..].starts_with(markers) {
        escaped.insert(digits, '\\');
    }
    escaped
}

fn escape_text(text: &str) -> String {
    let word = |word: &str| {
        // Rustdoc warns of a bare URL, however it is escaped.
        if word.contains("://") {
            return code(word);
        }
        let mut escaped = String::new();
        for c in word.chars() {
            if "\\`*_[]<>&#|~$".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        escaped
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// Without the characters that rustc or clippy refuse in a doc comment.
fn printable(text: &str) -> String {
    let refused = |c: char| {
        c != '\n' && c.is_control()
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.replace('\t', "    ").replace(refused, "")
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn prose_stays_text() {
        assert_eq!(escape("y[i] = <b>*x* `a[i]`"), r"y\[i\] = \<b\>\*x\* `a[i]`");
        assert_eq!(escape("a\n\n    panic!()\nb"), "a\n\n```text\n    panic!()\n```\n\nb");
        assert_eq!(escape("```\nx\n~~~"), "\\`\\`\\`\nx\n\\~\\~\\~");
        assert_eq!(escape("\t```"), "````text\n    ```\n````");
        assert_eq!(escape("- a\n1. b\n==="), "\\- a\n1\\. b\n\\===");
        assert_eq!(escape("see https://example.org\u{202E}"), "see `https://example.org`");
    }
}
