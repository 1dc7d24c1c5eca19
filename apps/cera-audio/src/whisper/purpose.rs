//! The language and the task that a model's files set it to, by the rules of `transformers`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::language::{code, is_code};

pub(super) const TRANSCRIBE: &str = "transcribe";
const TASKS: [&str; 2] = [TRANSCRIBE, "translate"];

/// Positions in the prompt, each with its token or with none.
pub(super) type Forced = Vec<(u32, Option<u32>)>;

/// The keys of `generation_config.json` that say so.
#[derive(Deserialize)]
pub(super) struct Stated {
    language: Option<String>,
    task: Option<String>,
    /// The older form, which counts only without the other two.
    forced_decoder_ids: Option<Forced>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Purpose {
    /// A code. With none, the language is detected.
    pub language: Option<String>,
    pub task: &'static str,
}

impl Purpose {
    /// `older` is from `config.json`, and `controls` has the tokens that are no text, by name.
    pub fn new(
        stated: &Stated,
        older: Option<&Forced>,
        controls: &BTreeMap<String, u32>,
    ) -> Result<Self, String> {
        let (mut language, mut task) = (stated.language.as_deref(), stated.task.as_deref());
        if language.is_none() && task.is_none() {
            let forced = stated.forced_decoder_ids.as_ref().or(older);
            for id in forced.into_iter().flatten().filter_map(|(_, id)| *id) {
                match controls.iter().find(|(_, known)| **known == id).map(|(name, _)| &**name) {
                    Some("notimestamps") => {}
                    Some(name) if TASKS.contains(&name) && task.is_none() => task = Some(name),
                    Some(name) if is_code(name) && language.is_none() => language = Some(name),
                    _ => {
                        let place = if stated.forced_decoder_ids.is_some() {
                            ""
                        } else {
                            " in config.json"
                        };
                        return Err(format!(
                            "forced_decoder_ids{place} has the token {id}, and can hold only one \
                             language, one task and <|notimestamps|>"
                        ));
                    }
                }
            }
        }
        let task = task.unwrap_or(TRANSCRIBE);
        match TASKS.into_iter().find(|known| *known == task) {
            Some(task) => Ok(Self { language: language.map(code), task }),
            None => Err(format!("task is `{task}`, and must be `transcribe` or `translate`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// `config.json` forces English, as that of whisper-tiny does.
    fn read(generation: Value) -> Result<String, String> {
        let names = ["en", "de", "transcribe", "translate", "notimestamps", "startofprev"];
        let controls = names.map(String::from).into_iter().zip(10..).collect();
        let older = vec![(1, Some(10)), (2, Some(12)), (3, Some(14))];
        let purpose = Purpose::new(&from_value(generation).unwrap(), Some(&older), &controls)?;
        Ok(format!("{} {}", purpose.task, purpose.language.as_deref().unwrap_or("any")))
    }

    #[test]
    fn the_newest_form_that_is_present_counts() {
        let forced = json!([[1, 11], [2, 13], [3, 14]]);
        for (generation, purpose) in [
            (json!({ "language": "German", "forced_decoder_ids": [[1, 10]] }), "transcribe de"),
            (json!({ "language": "<|de|>", "task": "translate" }), "translate de"),
            (json!({ "task": "transcribe", "forced_decoder_ids": forced }), "transcribe any"),
            (json!({ "language": null, "forced_decoder_ids": forced }), "translate de"),
            (json!({ "forced_decoder_ids": [[1, null], [2, 12]] }), "transcribe any"),
            (json!({ "forced_decoder_ids": [[1, 14]] }), "transcribe any"),
            (json!({}), "transcribe en"),
        ] {
            assert_eq!(read(generation).unwrap(), purpose);
        }
    }

    #[test]
    fn what_cannot_be_obeyed_is_refused() {
        for (generation, reason) in [
            (json!({ "task": "summarise" }), "task is `summarise`"),
            (json!({ "forced_decoder_ids": [[1, 10], [2, 11]] }), "has the token 11"),
            (json!({ "forced_decoder_ids": [[1, 15]] }), "has the token 15"),
            (json!({ "forced_decoder_ids": [[1, 10], [2, 12], [3, 7]] }), "has the token 7"),
        ] {
            let refusal = read(generation).unwrap_err();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }
}
