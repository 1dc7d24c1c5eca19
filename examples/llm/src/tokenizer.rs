//! Text to tokens and back: the byte-level BPE of a `tokenizer.json`.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::Value;

/// What no token may span, in a text from which each digit has been split.
const WORD: &str = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const SYSTEM: &str = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";

pub struct Tokenizer {
    ids: HashMap<String, u32>,
    spellings: HashMap<u32, String>,
    /// For each `"left right"` that merges, its turn.
    ranks: HashMap<String, usize>,
    word: Regex,
    /// The letter that spells each byte.
    letters: Vec<char>,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, u32>,
    merges: Vec<String>,
}

impl Tokenizer {
    pub fn parse(mut file: Value) -> Result<Self> {
        let splits = &file["pre_tokenizer"]["pretokenizers"];
        let is_known = splits[0]["individual_digits"] == true && splits[1]["use_regex"] == true;
        ensure!(is_known && file["normalizer"].is_null(), "it splits text otherwise than SmolLM2");
        let Bpe { vocab: ids, merges } = serde_json::from_value(file["model"].take())?;
        let mut spare = '\u{100}'..;
        let letters = (0..=u8::MAX).filter_map(|byte| match byte {
            b'!'..=b'~' | 0xa1..=0xac | 0xae.. => Some(char::from(byte)),
            _ => spare.next(),
        });
        Ok(Self {
            spellings: ids.iter().map(|(spelling, &id)| (id, spelling.clone())).collect(),
            ids,
            ranks: merges.into_iter().zip(0..).collect(),
            word: Regex::new(WORD)?,
            letters: letters.collect(),
        })
    }

    /// The prompt that asks `question`, and the token that ends the answer.
    pub fn chat(&self, question: &str) -> Result<(Vec<u32>, u32)> {
        let (start, end) = (self.id("<|im_start|>")?, self.id("<|im_end|>")?);
        let mut prompt = Vec::new();
        for turn in [format!("system\n{SYSTEM}"), format!("user\n{question}")] {
            prompt.extend([vec![start], self.encode(&turn)?, vec![end], self.encode("\n")?]);
        }
        prompt.extend([vec![start], self.encode("assistant\n")?]);
        Ok((prompt.concat(), end))
    }

    /// Text that spells a control token stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for piece in text.split_inclusive(char::is_numeric) {
            let (words, digit) = piece.split_at(piece.trim_end_matches(char::is_numeric).len());
            for word in self.word.find_iter(words).chain(self.word.find_iter(digit)) {
                let word = word?.as_str();
                for part in self.merge(word) {
                    tokens.push(self.id(&part).with_context(|| format!("cannot read {word:?}"))?);
                }
            }
        }
        Ok(tokens)
    }

    /// A token's bytes, which may be a part of a character.
    pub fn decode(&self, token: u32) -> Result<Vec<u8>> {
        let byte = |letter| Some(self.letters.iter().position(|&it| it == letter)? as u8);
        let bytes = self.spellings.get(&token).and_then(|it| it.chars().map(byte).collect());
        bytes.with_context(|| format!("token {token} has no text"))
    }

    fn merge(&self, word: &str) -> Vec<String> {
        let mut parts: Vec<_> =
            word.bytes().map(|byte| self.letters[usize::from(byte)].to_string()).collect();
        let rank = |(at, pair): (usize, &[String])| Some((self.ranks.get(&pair.join(" "))?, at));
        while let Some((_, at)) = parts.windows(2).enumerate().filter_map(rank).min() {
            let right = parts.remove(at + 1);
            parts[at] += &right;
        }
        parts
    }

    fn id(&self, spelling: &str) -> Result<u32> {
        self.ids.get(spelling).copied().with_context(|| format!("no token spells {spelling:?}"))
    }
}
