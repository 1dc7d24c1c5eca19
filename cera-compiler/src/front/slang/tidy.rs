//! Turns slangc's raw output into what is stored.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::front::Language;
use crate::front::compiled::Draft;
use crate::front::lex::lex;

/// What one compilation gives, from slangc or from its library.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Raw {
    /// SPIR-V, or WGSL with `#line` directives.
    pub code: Vec<u8>,
    /// What the compiler printed.
    pub log: String,
    /// As JSON.
    pub reflection: String,
    pub dependencies: Vec<PathBuf>,
}

impl Raw {
    /// The code's words, if it is SPIR-V.
    pub fn spirv(&self) -> Option<Vec<u32>> {
        let words: Vec<u32> =
            self.code.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
        (words.first() == Some(&spirv::MAGIC_NUMBER)).then_some(words)
    }
}

/// There is none if the reflection cannot be read, or lists entry points of code with no function.
pub(super) fn draft(shader: PathBuf, raw: &Raw, tool: String) -> Option<Draft> {
    let mut draft = Draft { tool, files: vec![shader], ..Draft::default() };
    draft.files.extend(raw.dependencies.iter().cloned());
    // It ends with the formats of prints, whose escapes are C's and not JSON's.
    let cut = raw.reflection.split_once(r#""hashedStrings":"#);
    let json = cut.map_or(raw.reflection.clone(), |(start, _)| format!(r#"{start}"": 0}}"#));
    let reflection: Value = serde_json::from_str(&json).ok().filter(Value::is_object)?;
    let list = |key: &str| reflection[key].as_array().map_or(&[][..], Vec::as_slice);
    draft.bindings = list("parameters").iter().filter_map(binding).collect();

    if let Some(mut binary) = raw.spirv() {
        let own = list("entryPoints").iter().filter_map(|entry| entry["parameters"].as_array());
        let parameters: Vec<&Value> = list("parameters").iter().chain(own.flatten()).collect();
        super::formats::note_channels(&mut binary, &parameters);
        draft.is_renumbered =
            super::registers::renumber(&mut binary, &mut draft.bindings, &raw.log);
        let mut files: HashMap<String, usize> = HashMap::new();
        draft.code = crate::front::spirv::text::write(&binary, |path| {
            Some(*files.entry(path.to_owned()).or_insert_with(|| {
                draft.files.push(path.into());
                draft.files.len() - 1
            }))
        });
        return Some(draft);
    }

    let wgsl = String::from_utf8_lossy(&raw.code);
    let wgsl = wgsl.trim_end_matches('\0');
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for token in lex(wgsl, Language::Wgsl) {
        *uses.entry(token.text(wgsl)).or_default() += 1;
    }
    if !list("entryPoints").is_empty() && !uses.contains_key("fn") {
        return None;
    }
    // slangc leaves an entry point's name alone, even where WGSL reserves it or has a built-in
    // of that name that the code calls.
    for name in list("entryPoints").iter().filter_map(|entry| entry["name"].as_str()) {
        use naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
        let hides_builtin = BUILTIN_IDENTIFIERS.contains(&name) && uses.get(name) > Some(&1);
        if RESERVED.contains(&name) || hides_builtin {
            draft.renamed.insert(format!("{name}_entry"), name.to_owned());
        }
    }

    let mut files: HashMap<&str, usize> = HashMap::new();
    let (mut file, mut number) = (None, 0);
    for line in wgsl.lines() {
        if let Some(directive) = line.strip_prefix("#line ") {
            let (first, path) = directive.split_once(' ').unwrap_or((directive, ""));
            number = first.parse().unwrap_or(0);
            if !path.is_empty() {
                file = Some(*files.entry(path).or_insert_with(|| {
                    draft.files.push(unquote(path));
                    draft.files.len() - 1
                }));
            }
            continue;
        }
        // slangc's blank lines follow the source's line numbers, and would clutter every diff.
        let mut line = line.trim_end().to_owned();
        if !line.is_empty() {
            // A push constant comes out as a uniform with no binding.
            if let Some(rest) = line.strip_prefix("var<uniform>") {
                line = format!("var<immediate>{rest}");
            }
            for (new, old) in &draft.renamed {
                if let Some(rest) = line.strip_prefix(&format!("fn {old}(")) {
                    line = format!("fn {new}({rest}");
                }
            }
            if draft.code.last().is_some_and(|(last, _)| last.starts_with('}')) {
                draft.code.push((String::new(), None));
            }
            draft.code.push((line, file.map(|file| (file, number))));
        }
        number += 1;
    }
    Some(draft)
}

/// The path in a `#line` directive, whose bytes beyond ASCII may be octal escapes.
fn unquote(quoted: &str) -> PathBuf {
    let mut rest = quoted.trim().trim_matches('"').as_bytes();
    let mut bytes = Vec::new();
    loop {
        rest = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                bytes.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return String::from_utf8_lossy(&bytes).into_owned().into(),
        };
    }
}

fn binding(parameter: &Value) -> Option<(u32, u32, String)> {
    let binding = &parameter["binding"];
    let number = |key: &str| u32::try_from(binding[key].as_u64()?).ok();
    let is_slot = binding["kind"] == "descriptorTableSlot" && parameter["type"]["kind"] != "struct";
    let name = parameter["name"].as_str().filter(|_| is_slot)?;
    Some((number("space").unwrap_or(0), number("index")?, name.to_owned()))
}
