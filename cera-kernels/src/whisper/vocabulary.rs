//! What the tokens mean: their text from `tokenizer.json`, and their roles from
//! `generation_config.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Deserialize;

use super::config::read_json;
use crate::{Error, Result};

pub(super) struct Vocabulary {
    /// The bytes of each token. Those that are no text have none.
    pieces: Vec<Vec<u8>>,
    pub start: u32,
    pub end: u32,
    /// What follows the language in the prompt.
    pub task: Vec<u32>,
    /// The token of each language's code. An English-only model has none.
    pub languages: BTreeMap<String, u32>,
    /// Tokens that are never chosen.
    pub suppressed: Vec<u32>,
    /// Further tokens that are not chosen first.
    pub suppressed_first: Vec<u32>,
}

#[derive(Deserialize)]
struct Generation {
    decoder_start_token_id: u32,
    eos_token_id: u32,
    is_multilingual: Option<bool>,
    lang_to_id: Option<BTreeMap<String, u32>>,
    task_to_id: Option<BTreeMap<String, u32>>,
    no_timestamps_token_id: Option<u32>,
    suppress_tokens: Option<Vec<u32>>,
    begin_suppress_tokens: Option<Vec<u32>>,
}

#[derive(Deserialize)]
struct Tokenizer {
    model: TokenizerModel,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: HashMap<String, u32>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
}

impl Vocabulary {
    pub fn read(generation: &Path, tokenizer: &Path, size: u32) -> Result<Self> {
        let malformed = |problem: String| Error::Malformed { path: generation.to_owned(), problem };
        let roles: Generation = read_json(generation)?;
        let tokens: Tokenizer = read_json(tokenizer)?;
        let role = |listed: Option<u32>, name: &str| {
            let added = tokens.added_tokens.iter().find(|token| token.content == name);
            let id = listed.or(added.map(|token| token.id));
            id.ok_or_else(|| {
                malformed(format!("neither it nor the tokenizer has the token {name}"))
            })
        };

        let mut task = vec![role(roles.no_timestamps_token_id, "<|notimestamps|>")?];
        let mut languages = BTreeMap::new();
        if roles.is_multilingual.unwrap_or(roles.lang_to_id.is_some() || size >= MULTILINGUAL) {
            let listed = roles.task_to_id.and_then(|tasks| tasks.get("transcribe").copied());
            task.insert(0, role(listed, "<|transcribe|>")?);
            let added = || {
                tokens.added_tokens.iter().map(|token| (token.content.clone(), token.id)).collect()
            };
            let named = roles.lang_to_id.unwrap_or_else(added);
            languages.extend(named.iter().filter_map(|(name, &id)| Some((language(name)?, id))));
            if languages.is_empty() {
                return Err(malformed("the model is multilingual, but has no languages".into()));
            }
        }

        let vocabulary = Self {
            pieces: pieces(&tokens, size)
                .map_err(|problem| Error::Malformed { path: tokenizer.to_owned(), problem })?,
            start: roles.decoder_start_token_id,
            end: roles.eos_token_id,
            task,
            languages,
            suppressed: roles.suppress_tokens.unwrap_or_default(),
            suppressed_first: roles.begin_suppress_tokens.unwrap_or_default(),
        };
        let Self { start, end, task, languages, .. } = &vocabulary;
        let beyond =
            [start, end].into_iter().chain(task).chain(languages.values()).find(|id| **id >= size);
        match beyond {
            Some(id) => Err(malformed(format!("token {id} is beyond the vocab_size of {size}"))),
            None => Ok(vocabulary),
        }
    }

    /// The text of `tokens`. One character may span several of them.
    pub fn text(&self, tokens: &[u32]) -> String {
        let pieces = tokens.iter().filter_map(|&id| self.pieces.get(id as usize));
        String::from_utf8_lossy(&pieces.flatten().copied().collect::<Vec<u8>>()).into_owned()
    }
}

/// The least vocabulary of a multilingual model, for configs that do not say which kind theirs is.
const MULTILINGUAL: u32 = 51_865;

/// The code in a token such as `<|en|>` or `<|haw|>`.
fn language(token: &str) -> Option<String> {
    let code = token.strip_prefix("<|")?.strip_suffix("|>")?;
    let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|c| c.is_ascii_lowercase());
    is_code.then(|| code.to_owned())
}

/// Undoes the byte-level spelling, in which a visible Latin-1 character stands for its own byte,
/// and the other bytes are numbered from U+0100 on.
fn pieces(tokenizer: &Tokenizer, size: u32) -> Result<Vec<Vec<u8>>, String> {
    let is_visible = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
    let invisible: Vec<u8> = (0..=u8::MAX).filter(|byte| !is_visible(byte)).collect();
    let byte =
        |c: char| u8::try_from(c).ok().or_else(|| invisible.get(c as usize - 0x100).copied());

    let mut pieces = vec![Vec::new(); size as usize];
    for (spelling, &id) in &tokenizer.model.vocab {
        if let Some(piece) = pieces.get_mut(id as usize) {
            let bytes = spelling.chars().map(byte).collect::<Option<_>>();
            *piece = bytes.ok_or_else(|| format!("token {id} is not of a byte-level tokenizer"))?;
        }
    }
    for token in &tokenizer.added_tokens {
        if let Some(piece) = pieces.get_mut(token.id as usize) {
            let is_control = token.content.starts_with("<|");
            *piece = if is_control { Vec::new() } else { token.content.clone().into_bytes() };
        }
    }
    Ok(pieces)
}
