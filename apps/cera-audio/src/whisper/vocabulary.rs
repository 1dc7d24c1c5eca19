//! What the tokens mean: their text from `tokenizer.json`, and their roles from
//! `generation_config.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Deserialize;

use super::config::{Config, read_json};
use super::language::{ENGLISH, is_code};
use super::purpose::{Purpose, Stated, TRANSCRIBE};
use crate::{Error, Result};

pub(super) struct Vocabulary {
    /// The bytes of each token. Those that are no text have none.
    pieces: Vec<Vec<u8>>,
    pub start: u32,
    pub end: u32,
    /// What follows the start token where nobody speaks.
    pub no_speech: u32,
    /// What follows the language in the prompt.
    task: Vec<u32>,
    /// The code of the language that the model is set to.
    pub language: Option<String>,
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
    #[serde(flatten)]
    stated: Stated,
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
    pub fn read(generation: &Path, tokenizer: &Path, config: &Config) -> Result<Self> {
        let malformed = |problem: String| Error::Malformed { path: generation.to_owned(), problem };
        let roles: Generation = read_json(generation)?;
        let tokens: Tokenizer = read_json(tokenizer)?;
        let size = config.vocab_size;
        let controls = controls(&roles, &tokens);
        let role = |name: &str| {
            controls.get(name).copied().ok_or_else(|| {
                malformed(format!("neither it nor the tokenizer has the token <|{name}|>"))
            })
        };
        let purpose = Purpose::new(&roles.stated, config.forced_decoder_ids.as_ref(), &controls)
            .map_err(malformed)?;

        let no_timestamps = role("notimestamps")?;
        let mut task = vec![no_timestamps];
        let mut languages = BTreeMap::new();
        if roles.is_multilingual.unwrap_or(roles.lang_to_id.is_some() || size >= MULTILINGUAL) {
            task.insert(0, role(purpose.task)?);
            let is_listed = |code: &str| {
                roles.lang_to_id.as_ref().is_none_or(|ids| ids.contains_key(&format!("<|{code}|>")))
            };
            languages = controls.clone();
            languages.retain(|name, _| is_code(name) && is_listed(name));
            if languages.is_empty() {
                return Err(malformed("the model is multilingual, but has no languages".into()));
            }
        } else if purpose.task != TRANSCRIBE {
            return Err(malformed(format!("an English-only model cannot {}", purpose.task)));
        }

        let vocabulary = Self {
            pieces: pieces(&tokens, size)
                .map_err(|problem| Error::Malformed { path: tokenizer.to_owned(), problem })?,
            start: roles.decoder_start_token_id,
            end: roles.eos_token_id,
            // The published models all have it in this place, under one of these names.
            no_speech: (role("nospeech").or_else(|_| role("nocaptions")))
                .unwrap_or(no_timestamps.saturating_sub(1)),
            task,
            language: purpose.language,
            languages,
            suppressed: roles.suppress_tokens.unwrap_or_default(),
            suppressed_first: roles.begin_suppress_tokens.unwrap_or_default(),
        };
        if let Some(code) = &vocabulary.language {
            vocabulary.check_language(code).map_err(malformed)?;
        }
        let Self { start, end, no_speech, task, languages, .. } = &vocabulary;
        let ids = [start, end].into_iter().chain(task).chain(languages.values());
        let beyond = ids.chain([no_speech]).find(|id| **id >= size);
        match beyond {
            Some(id) => Err(malformed(format!("token {id} is beyond the vocab_size of {size}"))),
            None => Ok(vocabulary),
        }
    }

    /// The languages' codes, in alphabetical order.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        let codes = self.languages.keys().map(String::as_str);
        codes.chain(self.languages.is_empty().then_some(ENGLISH))
    }

    pub fn check_language(&self, code: &str) -> Result<(), String> {
        if self.codes().any(|known| known == code) {
            return Ok(());
        }
        let known = self.codes().collect::<Vec<_>>().join(", ");
        Err(format!("the model has no language `{code}`; it has {known}"))
    }

    /// What stands before the text. An English-only model takes no `language` token.
    pub fn prompt(&self, language: Option<u32>) -> Vec<u32> {
        [self.start].into_iter().chain(language).chain(self.task.iter().copied()).collect()
    }

    /// The text of `tokens`, with no white space around it. One character may span several of them.
    pub fn text(&self, tokens: &[u32]) -> String {
        let pieces = tokens.iter().filter_map(|&id| self.pieces.get(id as usize));
        String::from_utf8_lossy(&pieces.flatten().copied().collect::<Vec<u8>>()).trim().to_owned()
    }
}

/// The least vocabulary of a multilingual model, for configs that do not say which kind theirs is.
const MULTILINGUAL: u32 = 51_865;

/// The tokens that are no text, by what stands between their `<|` and `|>`. Where the two files
/// disagree, `generation_config.json` wins.
fn controls(roles: &Generation, tokenizer: &Tokenizer) -> BTreeMap<String, u32> {
    let added = tokenizer.added_tokens.iter().map(|token| (&token.content, &token.id));
    let spelled = added.chain(roles.lang_to_id.iter().flatten()).filter_map(|(token, id)| {
        Some((token.strip_prefix("<|")?.strip_suffix("|>")?.to_owned(), *id))
    });
    let tasks = roles.task_to_id.clone().unwrap_or_default();
    let no_timestamps = roles.no_timestamps_token_id.map(|id| ("notimestamps".to_owned(), id));
    spelled.chain(tasks).chain(no_timestamps).collect()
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
