//! Languages: their names, and which one a window is in.

use std::collections::BTreeMap;

/// The only language of a model that has no language tokens.
pub(super) const ENGLISH: &str = "en";

/// The English names that a model's settings may use, with their codes.
const NAMES: &str = "\
    afrikaans=af, albanian=sq, amharic=am, arabic=ar, armenian=hy, assamese=as, azerbaijani=az, \
    bashkir=ba, basque=eu, belarusian=be, bengali=bn, bosnian=bs, breton=br, bulgarian=bg, \
    burmese=my, cantonese=yue, castilian=es, catalan=ca, chinese=zh, croatian=hr, czech=cs, \
    danish=da, dutch=nl, english=en, estonian=et, faroese=fo, finnish=fi, flemish=nl, french=fr, \
    galician=gl, georgian=ka, german=de, greek=el, gujarati=gu, haitian=ht, haitian creole=ht, \
    hausa=ha, hawaiian=haw, hebrew=he, hindi=hi, hungarian=hu, icelandic=is, indonesian=id, \
    italian=it, japanese=ja, javanese=jw, kannada=kn, kazakh=kk, khmer=km, korean=ko, lao=lo, \
    latin=la, latvian=lv, letzeburgesch=lb, lingala=ln, lithuanian=lt, luxembourgish=lb, \
    macedonian=mk, malagasy=mg, malay=ms, malayalam=ml, maltese=mt, mandarin=zh, maori=mi, \
    marathi=mr, moldavian=ro, moldovan=ro, mongolian=mn, myanmar=my, nepali=ne, norwegian=no, \
    nynorsk=nn, occitan=oc, panjabi=pa, pashto=ps, persian=fa, polish=pl, portuguese=pt, \
    punjabi=pa, pushto=ps, romanian=ro, russian=ru, sanskrit=sa, serbian=sr, shona=sn, \
    sindhi=sd, sinhala=si, sinhalese=si, slovak=sk, slovenian=sl, somali=so, spanish=es, \
    sundanese=su, swahili=sw, swedish=sv, tagalog=tl, tajik=tg, tamil=ta, tatar=tt, telugu=te, \
    thai=th, tibetan=bo, turkish=tr, turkmen=tk, ukrainian=uk, urdu=ur, uzbek=uz, valencian=ca, \
    vietnamese=vi, welsh=cy, yiddish=yi, yoruba=yo";

/// Each this many tokens heard in a language add one to the factor on its probability.
const TOKENS_PER_STEP: f32 = 5.0;
/// About one window of speech. The factor stops growing here, so that any language can take over.
const MOST_TOKENS: usize = 100;

/// Whether `name` has the form of `en` or `haw`.
pub(super) fn is_code(name: &str) -> bool {
    (2..=3).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_lowercase())
}

/// The code for a code, a name or a token, such as `de`, `German` or `<|de|>`.
pub(super) fn code(language: &str) -> String {
    let language = language.to_ascii_lowercase();
    let bare = language.strip_prefix("<|").and_then(|rest| rest.strip_suffix("|>"));
    let named = || NAMES.split(", ").find_map(|row| row.strip_prefix(&language)?.strip_prefix('='));
    bare.or_else(named).unwrap_or(&language).to_owned()
}

/// How much of a clip has been in each language so far.
///
/// Every window's language is detected anew, and what was heard before only weighs in. So a few
/// words made up for noise count for little, a window of speech carries the doubtful ones after it,
/// and a clear change of language is followed.
#[derive(Default)]
pub(super) struct Heard(BTreeMap<String, usize>);

impl Heard {
    pub fn add(&mut self, code: &str, tokens: usize) {
        *self.0.entry(code.to_owned()).or_default() += tokens;
    }

    /// The best of a window's `logits`, which come with their languages' codes.
    pub fn choose<'a>(&self, logits: impl Iterator<Item = (&'a str, f32)>) -> Option<&'a str> {
        let weighed = logits.map(|(code, logit)| {
            let tokens = self.0.get(code).map_or(0, |&tokens| tokens.min(MOST_TOKENS));
            (code, logit + (tokens as f32 / TOKENS_PER_STEP).ln_1p())
        });
        weighed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(code, _)| code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_code() {
        for spelling in ["de", "DE", "german", "German", "<|de|>"] {
            assert_eq!(code(spelling), "de");
        }
        let spellings = ["afrikaans", "haitian creole", "malay", "yoruba", "germ", ""];
        assert_eq!(spellings.map(code), ["af", "ht", "ms", "yo", "germ", ""]);
    }

    #[test]
    fn earlier_windows_weigh_in_by_their_length_and_never_decide_alone() {
        let after_english = |tokens, spanish: f32, english: f32| {
            let mut heard = Heard::default();
            heard.add("en", tokens);
            heard.choose([("en", english.ln()), ("es", spanish.ln())].into_iter()).unwrap()
        };
        assert_eq!(after_english(0, 0.3, 0.29), "es");
        assert_eq!(after_english(3, 0.5, 0.2), "es");
        assert_eq!(after_english(60, 0.5, 0.2), "en");
        assert_eq!(after_english(100_000, 0.9, 0.02), "es");
    }
}
