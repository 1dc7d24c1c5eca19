//! Headers that are inferred from the code: `judge` settles each, and `text` writes it.

mod judge;
mod text;

use std::path::Path;
use std::sync::Arc;

use cera_compiler::build::in_parallel;
use cera_compiler::internal::front::Entry;
use cera_compiler::internal::overlay::Overlay;
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::variant::Variants;
use cera_compiler::internal::{Shader, check, header};
use cera_compiler::{Diagnostic, Diagnostics, Warning};
use cera_contract::Contract;
pub use judge::settle;

use crate::select::Compile;

/// How to draft.
#[derive(Clone, Copy)]
pub struct Request {
    /// Whether the prover judges each header, and not the check alone.
    pub proves: bool,
    /// Whether a kernel that has a header is passed over.
    pub keeps_headers: bool,
}

/// The headers for one file.
pub struct Draft {
    /// How many kernels they are for.
    pub kernels: usize,
    /// What could not be inferred, and what was guessed.
    pub warnings: Diagnostics,
    blocks: Vec<Block>,
}

struct Block {
    /// The entry point that it stands above, unless it is for the whole file.
    entry: Option<String>,
    /// The number of lines before it.
    line: usize,
    text: String,
}

impl Draft {
    pub fn of(path: &Path, compile: &Compile, request: Request) -> Result<Draft, Diagnostics> {
        let (shader, compile) = &open(path, compile)?;
        let (unit, mut entries) = (shader.unit(), Vec::from_iter(compile.entries(shader)?));
        let is_bare = |entry: &&Entry| {
            check::check(unit, entry)
                .diagnostics
                .iter()
                .any(|it| it.name == Some(Warning::NoHeader))
        };
        entries.retain(|entry| !request.keeps_headers || is_bare(entry));
        let are_bare = request.keeps_headers || entries.iter().all(is_bare);

        let mut draft =
            Draft { kernels: entries.len(), warnings: Default::default(), blocks: Vec::new() };
        let mut contracts = Vec::new();
        let all = in_parallel(&entries, |entry| settle(shader, entry, request.proves));
        for (&entry, settled) in entries.iter().zip(all) {
            let settled = settled?;
            let line = header::line_above(unit, entry);
            let block = Block { entry: Some(entry.name.clone()), line, text: settled.text };
            draft.blocks.push(block);
            draft.warnings.extend(settled.warnings);
            contracts.push(settled.contract);
        }
        if entries.len() == unit.entries.len()
            && draft.blocks.iter().all(|block| block.text == draft.blocks[0].text)
        {
            draft.blocks.truncate(1);
            (draft.blocks[0].entry, draft.blocks[0].line) = (None, opening_lines(&unit.file));
        }
        if draft.blocks.is_empty() || !are_bare {
            return Ok(draft);
        }

        let text = String::from_utf8(draft.put_into(unit.file.text().as_bytes()));
        let text: Arc<str> = text.expect("whole lines were put between lines").into();
        let headed = Compile { overlay: Overlay::new([(path, text)]), ..compile.clone() };
        confirm(path, &headed, &contracts)?;
        Ok(draft)
    }

    /// The headers, each with where it goes.
    pub fn printed(&self) -> String {
        let blocks = self.blocks.iter().map(|block| match &block.entry {
            Some(entry) => format!("// Put this block above `{entry}`.\n//\n{}", block.text),
            None => block.text.clone(),
        });
        blocks.collect::<Vec<_>>().join("\n")
    }

    /// The bytes of the file with the headers among them, in its encoding and with its line ends.
    pub fn put_into(&self, bytes: &[u8]) -> Vec<u8> {
        let wide =
            |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let encode = |text: &str| -> Vec<u8> {
            match bytes {
                [0xff, 0xfe, ..] => wide(text, u16::to_le_bytes),
                [0xfe, 0xff, ..] => wide(text, u16::to_be_bytes),
                _ => text.into(),
            }
        };
        let ends = ["\r\n", "\n", "\r"].map(|end| (end, encode(end)));
        let (mark, width) = (encode("\u{feff}"), ends[1].1.len());
        let mut at = if bytes.starts_with(&mark) { mark.len() } else { 0 };
        let (mut starts, mut line_end) = (vec![at], None);
        while at < bytes.len() {
            let end = ends.iter().find(|end| bytes[at..].starts_with(&end.1));
            at += end.map_or(width, |end| end.1.len());
            starts.extend(end.map(|_| at));
            line_end = line_end.or(end.map(|end| end.0));
        }
        let mut blocks: Vec<&Block> = self.blocks.iter().collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(block.line));
        let mut bytes = bytes.to_vec();
        for Block { entry, line, text } in blocks {
            let text = match (entry, line) {
                // The file's first comment would count for all its entry points.
                (Some(_), 0) => format!("// Each entry point has its own header.\n\n{text}"),
                (Some(_), _) => text.clone(),
                (None, 0) => format!("{text}\n"),
                (None, _) => format!("//\n{text}"),
            };
            let at = starts[*line];
            bytes.splice(at..at, encode(&text.replace('\n', line_end.unwrap_or("\n"))));
        }
        bytes
    }
}

/// The shader and its flags. One that only compiles under its variants is taken in the first.
fn open(path: &Path, compile: &Compile) -> Result<(Shader, Compile), Diagnostics> {
    let (file, options) = (SourceFile::read(path)?, compile.options(path)?);
    let errors = match Shader::compile(&file, compile.variant.as_deref(), &options) {
        Ok(shader) => return Ok((shader, compile.clone())),
        Err(errors) => errors,
    };
    let variants = Variants::of(&file)?;
    let first = variants.all(&options)?.into_iter().find_map(|it| it.name);
    match first.filter(|_| compile.variant.is_none() && variants.excuses(None, &options, &errors)) {
        Some(name) => open(path, &Compile { variant: Some(name), ..compile.clone() }),
        None => Err(errors),
    }
}

/// Among the file's own comments, each header must give the contract that it gave alone. It must also
/// pass the check in the file's other variants.
fn confirm(path: &Path, headed: &Compile, contracts: &[Contract]) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let drafted = |entry: &Entry| contracts.iter().find(|it| it.entry == entry.name);
    headed.each_kernel(path, false, |shader, entry, _| {
        let Some(contract) = drafted(entry) else { return };
        match shader.kernel(entry) {
            Ok(kernel) if kernel.contract() == contract => {}
            Ok(_) => {
                let message =
                    format!("the file's comments would change the header of `{}`", entry.name);
                let error = Diagnostic::error(message).label(entry.span.clone(), "");
                errors.push(error.help("`cargo cera explain` shows what they are taken to say"));
            }
            Err(found) => errors.extend(found),
        }
    })?;
    let all = Variants::of(&headed.overlay.read(path)?)?.all(&headed.options(path)?)?;
    if errors.is_empty() && all.iter().any(|it| it.name.is_some()) {
        Compile { variant: None, ..headed.clone() }.each_kernel(
            path,
            true,
            |shader, entry, variant| {
                let found =
                    drafted(entry).and_then(|_| shader.kernel(entry).err()).unwrap_or_default();
                let help =
                    format!("the draft does not fit the variant `{}`", variant.unwrap_or("plain"));
                errors.extend(found.into_iter().map(|error| error.help(&help)));
            },
        )?;
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// The lines of the comment that opens the file as a paragraph of its own. A header continues it.
fn opening_lines(file: &SourceFile) -> usize {
    let is_comment = |line: &&str| line.trim_start().starts_with("//") && !line.ends_with('\\');
    let count = file.text().lines().take_while(is_comment).count();
    if file.text().lines().nth(count).is_some_and(|next| next.trim().is_empty()) {
        count
    } else {
        0
    }
}
