//! A whole Whisper, with a very small seeded architecture, against its definition in `f64`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use cera_audio::whisper::{RATE, Whisper};
use cera_kernels::{Framing, Mel, MelSettings, Runner};
use cera_runtime::{GpuOptions, bytemuck, f16, wgpu};
use cera_tests::reference::transformer::{attend, gelu, linear, norm};
use cera_tests::support::{Outcome, assert_within, gpu, noise, widen};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

const WIDTH: usize = 128;
const HIDDEN: usize = 36;
const MELS: usize = 12;
const VOCABULARY: usize = 601;
/// Both take more than one chunk of keys.
const ROWS: usize = 67;
const CAPACITY: usize = 69;
const DECODER_LAYERS: usize = 2;

const NO_SPEECH: usize = 594;
const START: usize = 595;
const LANGUAGES: [(&str, usize); 3] = [("de", 596), ("en", 597), ("haw", 598)];
const TRANSCRIBE: usize = 599;
const NO_TIMESTAMPS: usize = 600;
const TRANSLATE: usize = 591;

/// The tensors by name. Each value is exact in `f16` and in `bf16`.
struct Model(BTreeMap<String, (Vec<usize>, Vec<f32>)>);

/// The settings that steer the search.
#[derive(Default)]
struct Roles {
    is_multilingual: bool,
    end: usize,
    suppressed: Vec<usize>,
    suppressed_first: Vec<usize>,
    language: Option<&'static str>,
    task: Option<&'static str>,
}

impl Model {
    fn seeded() -> Self {
        Self::with_positions(CAPACITY)
    }

    fn with_positions(capacity: usize) -> Self {
        let mut shapes = vec![
            ("encoder.conv1".to_owned(), vec![WIDTH, MELS, 3]),
            ("encoder.conv2".into(), vec![WIDTH, WIDTH, 3]),
            ("encoder.embed_positions".into(), vec![ROWS, WIDTH]),
            ("encoder.layer_norm".into(), vec![WIDTH]),
            ("decoder.embed_tokens".into(), vec![VOCABULARY, WIDTH]),
            ("decoder.embed_positions".into(), vec![capacity, WIDTH]),
            ("decoder.layer_norm".into(), vec![WIDTH]),
        ];
        let decoder = (0..DECODER_LAYERS).map(|i| (format!("decoder.layers.{i}"), 2));
        for (block, attentions) in decoder.chain([("encoder.layers.0".into(), 1)]) {
            for attention in &["self_attn", "encoder_attn"][..attentions] {
                shapes.push((format!("{block}.{attention}_layer_norm"), vec![WIDTH]));
                let part = |part| (format!("{block}.{attention}.{part}_proj"), vec![WIDTH, WIDTH]);
                shapes.extend(["q", "k", "v", "out"].map(part));
            }
            shapes.push((format!("{block}.final_layer_norm"), vec![WIDTH]));
            shapes.push((format!("{block}.fc1"), vec![HIDDEN, WIDTH]));
            shapes.push((format!("{block}.fc2"), vec![WIDTH, HIDDEN]));
        }

        let mut tensors = BTreeMap::new();
        let mut add = |name: String, shape: Vec<usize>, centre: f32, spread: f32| {
            let values = noise(tensors.len() as u64, shape.iter().product());
            let values = values.iter().map(|value| centre + spread * (value * 16.0).round() / 16.0);
            tensors.insert(format!("model.{name}"), (shape, values.collect()));
        };
        for (layer, shape) in shapes {
            if !layer.contains("embed") && !layer.ends_with("k_proj") {
                add(format!("{layer}.bias"), vec![shape[0]], 0.0, 0.125);
            }
            let (centre, spread) = match shape.len() {
                1 => (1.0, 0.25),
                _ if layer.contains("positions") => (0.0, 2.0),
                _ => (0.0, 0.125),
            };
            add(format!("{layer}.weight"), shape, centre, spread);
        }
        Self(tensors)
    }

    fn save(&self, folder: &Path, roles: &Roles, dtype: Dtype) -> Outcome {
        let capacity = self.0["model.decoder.embed_positions.weight"].0[0];
        let config = json!({
            "d_model": WIDTH, "num_mel_bins": MELS, "vocab_size": VOCABULARY,
            "max_source_positions": ROWS, "max_target_positions": capacity,
            "encoder_layers": 1, "encoder_ffn_dim": HIDDEN, "encoder_attention_heads": 2,
            "decoder_layers": DECODER_LAYERS, "decoder_ffn_dim": HIDDEN, "decoder_attention_heads": 2,
        });
        let generation = json!({
            "decoder_start_token_id": START, "eos_token_id": roles.end,
            "is_multilingual": roles.is_multilingual, "no_timestamps_token_id": NO_TIMESTAMPS,
            "lang_to_id": BTreeMap::from(LANGUAGES.map(|(code, id)| (format!("<|{code}|>"), id))),
            "task_to_id": { "transcribe": TRANSCRIBE, "translate": TRANSLATE },
            "language": roles.language, "task": roles.task,
            "suppress_tokens": roles.suppressed, "begin_suppress_tokens": roles.suppressed_first,
        });
        // These are the byte-level spellings of a space and of "é".
        let spelled = |id| format!("Ġ{}", word(id).replace('é', "Ã©"));
        let vocab = BTreeMap::from_iter((0..START).map(|id| (spelled(id), id)));
        fs::write(folder.join("config.json"), config.to_string())?;
        fs::write(folder.join("generation_config.json"), generation.to_string())?;
        let added = json!([{ "id": NO_SPEECH, "content": "<|nocaptions|>" }]);
        let tokenizer = json!({ "model": { "vocab": vocab }, "added_tokens": added });
        fs::write(folder.join("tokenizer.json"), tokenizer.to_string())?;

        let bytes = |values: &[f32]| match dtype {
            Dtype::F16 => {
                values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect()
            }
            Dtype::BF16 => values
                .iter()
                .flat_map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes())
                .collect(),
            _ => bytemuck::cast_slice(values).to_vec(),
        };
        let data: Vec<Vec<u8>> = self.0.values().map(|(_, values)| bytes(values)).collect();
        let views = self.0.iter().zip(&data).map(|((name, (shape, _)), data)| {
            (name, TensorView::new(dtype, shape.clone(), data).unwrap())
        });
        Ok(fs::write(folder.join("model.safetensors"), safetensors::serialize(views, None)?)?)
    }

    fn get(&self, name: &str) -> Vec<f64> {
        self.0.get(&format!("model.{name}")).map_or(vec![0.0; WIDTH], |(_, values)| widen(values))
    }

    fn dense(&self, layer: &str, x: &[f64]) -> Vec<f64> {
        linear(x, &self.get(&format!("{layer}.weight")), &self.get(&format!("{layer}.bias")))
    }

    fn norm(&self, layer: &str, x: &[f64]) -> Vec<f64> {
        norm(x, &self.get(&format!("{layer}.weight")), &self.get(&format!("{layer}.bias")))
    }

    fn conv(&self, layer: &str, x: &[f64], channels: usize, stride: usize) -> Vec<f64> {
        let padded = [&vec![0.0; channels], x, &vec![0.0; channels]].concat();
        let patches = padded.windows(3 * channels).step_by(stride * channels);
        let by_channel =
            patches.flat_map(|patch| (0..3 * channels).map(|i| patch[i % 3 * channels + i / 3]));
        gelu(&self.dense(layer, &Vec::from_iter(by_channel)))
    }

    /// The rows of `x`, with one attention layer's result added. Without `audio` they see each other.
    fn attention(
        &self,
        layer: &str,
        x: Vec<f64>,
        audio: Option<&[f64]>,
        is_causal: bool,
    ) -> Vec<f64> {
        let y = self.norm(&format!("{layer}_layer_norm"), &x);
        let [keys, values] =
            ["k", "v"].map(|part| self.dense(&format!("{layer}.{part}_proj"), audio.unwrap_or(&y)));
        let cache = Vec::from_iter(
            keys.chunks(WIDTH).zip(values.chunks(WIDTH)).flat_map(|(k, v)| [k, v].concat()),
        );
        let queries = self.dense(&format!("{layer}.q_proj"), &y);
        let mixed = queries.chunks(WIDTH).enumerate().flat_map(|(row, query)| {
            attend(query, if is_causal { &cache[..(row + 1) * 2 * WIDTH] } else { &cache })
        });
        add(x, &self.dense(&format!("{layer}.out_proj"), &Vec::from_iter(mixed)))
    }

    fn mlp(&self, block: &str, x: Vec<f64>) -> Vec<f64> {
        let y = self.norm(&format!("{block}.final_layer_norm"), &x);
        add(
            x,
            &self.dense(&format!("{block}.fc2"), &gelu(&self.dense(&format!("{block}.fc1"), &y))),
        )
    }

    fn encode(&self, features: &[f64]) -> Vec<f64> {
        let x =
            self.conv("encoder.conv2", &self.conv("encoder.conv1", features, MELS, 1), WIDTH, 2);
        let x = add(x, &self.get("encoder.embed_positions.weight"));
        let x = self.attention("encoder.layers.0.self_attn", x, None, false);
        self.norm("encoder.layer_norm", &self.mlp("encoder.layers.0", x))
    }

    /// The decoder's output after each of `tokens`, with no cache.
    fn states(&self, audio: &[f64], tokens: &[usize]) -> Vec<f64> {
        let table = self.get("decoder.embed_tokens.weight");
        let x = tokens.iter().flat_map(|token| &table[token * WIDTH..][..WIDTH]).copied().collect();
        let mut x = add(x, &self.get("decoder.embed_positions.weight"));
        for block in (0..DECODER_LAYERS).map(|i| format!("decoder.layers.{i}")) {
            x = self.attention(&format!("{block}.self_attn"), x, None, true);
            x = self.attention(&format!("{block}.encoder_attn"), x, Some(audio), false);
            x = self.mlp(&block, x);
        }
        self.norm("decoder.layer_norm", &x)
    }

    fn logits(&self, audio: &[f64], tokens: &[usize]) -> Vec<f64> {
        let table = self.get("decoder.embed_tokens.weight");
        linear(&self.states(audio, tokens), &table, &[0.0; VOCABULARY])
    }

    fn tensor(&mut self, name: &str) -> &mut [f32] {
        &mut self.0.get_mut(&format!("model.{name}")).unwrap().1
    }

    /// Gives `token` the `logits` after the start token, where the decoder's outputs are `states`.
    fn rig(&mut self, token: usize, states: &[Vec<f64>; 2], logits: [f64; 2]) {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let [a, b] = states;
        let (aa, ab, bb) = (dot(a, a), dot(a, b), dot(b, b));
        let shares = [logits[0] * bb - logits[1] * ab, logits[1] * aa - logits[0] * ab];
        let row = &mut self.tensor("decoder.embed_tokens.weight")[token * WIDTH..][..WIDTH];
        for (index, value) in row.iter_mut().enumerate() {
            *value = ((shares[0] * a[index] + shares[1] * b[index]) / (aa * bb - ab * ab)) as f32;
        }
    }
}

/// A token's text. With more in common, the words would count as repetition.
fn word(id: usize) -> String {
    format!("{}{id}", if id.is_multiple_of(5) { "é" } else { "" })
}

fn add(mut x: Vec<f64>, other: &[f64]) -> Vec<f64> {
    x.iter_mut().zip(other).for_each(|(x, other)| *x += other);
    x
}

fn best(logits: &[f64], among: impl Iterator<Item = usize>) -> usize {
    among.max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap()
}

fn probability(logits: &[f64], of: usize, among: impl Iterator<Item = usize>) -> f64 {
    logits[of].exp() / among.map(|id| logits[id].exp()).sum::<f64>()
}

/// Whisper's input for one window. The spectrogram has tests of its own.
fn features(samples: &[f32]) -> Outcome<Vec<f64>> {
    let mut window = samples.to_vec();
    window.resize(2 * ROWS * 160, 0.0);
    let settings =
        MelSettings { framing: Framing { n_fft: 400, hop: 160 }, n_mel: MELS as u32, eps: 1e-20 };
    let mel = Mel::new(gpu(), RATE, settings)?.spectrogram(&Runner::new(gpu()), &window)?;
    let level =
        |i: usize| f64::from(mel.values()[i % MELS * mel.n_frames() + i / MELS]).exp().log10();
    let levels = Vec::from_iter((0..2 * ROWS * MELS).map(level));
    let floor = levels.iter().fold(-10.0, |floor, level| f64::max(floor, level - 8.0));
    Ok(levels.iter().map(|level| (level.max(floor) + 4.0) / 4.0).collect())
}

fn load(gpu: &cera_runtime::Gpu, model: &Model, roles: &Roles, dtype: Dtype) -> Outcome<Whisper> {
    let folder = tempfile::tempdir()?;
    model.save(folder.path(), roles, dtype)?;
    Ok(Whisper::load(gpu, folder.path())?)
}

fn ids(tokens: &[u32]) -> Vec<usize> {
    tokens.iter().map(|&token| token as usize).collect()
}

#[test]
fn every_step_matches_the_definition_within_the_default_limits() -> Outcome {
    // The small binding also splits the embedding in two.
    let limits =
        wgpu::Limits { max_storage_buffer_binding_size: 256 << 10, ..wgpu::Limits::defaults() };
    let gpu = GpuOptions::new().limits(limits).open()?;
    let (model, samples, run) = (Model::seeded(), noise(1, 15_000), Runner::new(&gpu));
    // The end is suppressed, so the search runs to the last position.
    let suppressed = Vec::from_iter((0..VOCABULARY).step_by(3).chain(START..VOCABULARY));
    let roles = Roles {
        is_multilingual: true,
        end: 0,
        suppressed,
        suppressed_first: Vec::from_iter(0..590),
        ..Roles::default()
    };
    let whisper = load(&gpu, &model, &roles, Dtype::F32)?;

    let (encoded, audio) = (whisper.encode(&run, &samples)?, model.encode(&features(&samples)?));
    assert_within("whisper encoder", &gpu.download(&encoded)?, &audio, 1e-4);

    let decoded = whisper.decode(&run, encoded, None)?;
    let language = LANGUAGES.iter().find(|(code, _)| *code == decoded.language).unwrap().1;
    let sequence =
        [vec![START, language, TRANSCRIBE, NO_TIMESTAMPS], ids(&decoded.tokens)].concat();
    assert_eq!(sequence.len(), CAPACITY);
    let logits = model.logits(&audio, &sequence);
    assert_eq!(language, best(&logits, LANGUAGES.iter().map(|(_, id)| *id)));
    let mut log_probability = 0.0;
    for position in 4..CAPACITY {
        let is_banned = |id: &usize| {
            roles.suppressed.contains(id) || position == 4 && roles.suppressed_first.contains(id)
        };
        let logits = &logits[(position - 1) * VOCABULARY..];
        let allowed = (0..VOCABULARY).filter(|id| !is_banned(id));
        assert_eq!(sequence[position], best(logits, allowed.clone()), "position {position}");
        log_probability += probability(logits, sequence[position], allowed).ln();
    }
    let mean = log_probability / (decoded.tokens.len() + 1) as f64;
    let no_speech = probability(&logits, NO_SPEECH, 0..VOCABULARY).ln();
    let measured = [decoded.mean_log_probability, decoded.no_speech_probability.ln()];
    assert_within("log-probabilities", &measured, &[mean, no_speech], 1e-4);
    let words = Vec::from_iter(ids(&decoded.tokens).into_iter().map(word));
    assert_eq!(decoded.text, words.join(" "));
    let distinct = std::collections::BTreeSet::from_iter(&words).len();
    assert!(distinct > 20, "only {distinct} different tokens, so the test shows little");
    Ok(())
}

#[test]
fn an_english_only_model_stops_at_the_end_token_in_every_precision() -> Outcome {
    let (model, samples, run) = (Model::seeded(), noise(2, 100), Runner::new(gpu()));
    let audio = model.encode(&features(&samples)?);
    let mut sequence = vec![START, NO_TIMESTAMPS];
    // The first token that differs from the one before it will be the end.
    while sequence[2..].iter().all(|&token| token == sequence[2]) {
        let logits = model.logits(&audio, &sequence);
        sequence.push(best(&logits[(sequence.len() - 1) * VOCABULARY..], 0..VOCABULARY));
    }
    let roles = Roles { end: sequence.pop().unwrap(), ..Roles::default() };
    for dtype in [Dtype::F32, Dtype::F16, Dtype::BF16] {
        let whisper = load(gpu(), &model, &roles, dtype)?;
        let transcript = whisper.transcribe(&run, &samples, Some("en"))?;
        assert_eq!(ids(&transcript.segments[0].tokens), sequence[2..], "{dtype}");
        let refusal = whisper.transcribe(&run, &samples, Some("de")).unwrap_err();
        assert_eq!(refusal.to_string(), "the model has no language `de`; it has en");
    }
    Ok(())
}

#[test]
fn clips_of_any_length() -> Outcome {
    let roles = Roles {
        is_multilingual: true,
        end: 0,
        suppressed: Vec::from_iter(1..VOCABULARY),
        ..Roles::default()
    };
    let (whisper, run) = (load(gpu(), &Model::seeded(), &roles, Dtype::F32)?, Runner::new(gpu()));
    for silent in [vec![], vec![0.0; 50_000]] {
        let transcript = whisper.transcribe(&run, &silent, None)?;
        assert_eq!(
            (&*transcript.text, transcript.language, transcript.segments),
            ("", None, vec![])
        );
    }
    assert_eq!(whisper.transcribe(&run, &[0.5], None)?.segments.len(), 1);

    let segments = whisper.transcribe(&run, &noise(3, 3 * RATE as usize), Some("haw"))?.segments;
    assert_eq!((segments.len(), segments[0].start, segments[2].end), (3, 0.0, 3.0));
    assert!(segments.windows(2).all(|pair| pair[0].end == pair[1].start));
    assert!(segments.iter().all(|segment| segment.language == "haw"));
    Ok(())
}

/// Every search ends at its first token.
fn terse() -> Roles {
    Roles { suppressed: Vec::from_iter(1..VOCABULARY), ..Roles::default() }
}

/// A dozen tokens and the end are left, none of them likely.
fn brief() -> Roles {
    let suppressed = Vec::from_iter((1..100).chain(112..VOCABULARY));
    Roles { is_multilingual: true, suppressed, suppressed_first: vec![0], ..Roles::default() }
}

#[test]
fn noise_gives_no_text_and_does_not_fix_the_language() -> Outcome {
    // The pause ends the first window.
    let hiss = [noise(1, 17_000), vec![0.0; 4440]].concat();
    let tone = Vec::from_iter((0..4000).map(|i| (i as f32 * 0.3).sin()));
    let (mut model, run) = (Model::with_positions(8), Runner::new(gpu()));
    let clip = [&hiss[..], &tone].concat();
    let cut = 19_760;
    let state = |window| Outcome::Ok(model.states(&model.encode(&features(window)?), &[START]));
    let states = [state(&clip[..cut])?, state(&clip[cut..])?];
    for ((_, token), logits) in LANGUAGES.into_iter().zip([[0.0, 1.0], [0.0, 0.0], [9.0, 0.0]]) {
        model.rig(token, &states, logits);
    }

    for (no_speech, languages) in [(15.0, &["de"][..]), (0.0, &["haw", "de"])] {
        model.rig(NO_SPEECH, &states, [no_speech, 0.0]);
        let whisper = load(gpu(), &model, &brief(), Dtype::F32)?;
        let segments = whisper.transcribe(&run, &clip, None)?.segments;
        assert_eq!(Vec::from_iter(segments.iter().map(|segment| &*segment.language)), languages);
        assert_eq!(segments.last().unwrap().start, cut as f64 / f64::from(RATE));

        let first = whisper.decode(&run, whisper.encode(&run, &clip[..cut])?, None)?;
        let is_noise = no_speech > 0.0;
        assert_eq!(
            [!first.is_speech, first.text.is_empty(), first.tokens.is_empty()],
            [is_noise; 3]
        );
    }
    Ok(())
}

#[test]
fn a_model_keeps_to_its_own_language_and_task() -> Outcome {
    let (model, samples, run) = (Model::with_positions(12), noise(2, 100), Runner::new(gpu()));
    let audio = model.encode(&features(&samples)?);
    // One token and the end are left, so the text's probability shows what the prompt was.
    let suppressed = Vec::from_iter(2..VOCABULARY);
    let roles =
        Roles { language: Some("Hawaiian"), task: Some("translate"), suppressed, ..brief() };
    let whisper = load(gpu(), &model, &roles, Dtype::F32)?;
    for (given, (code, token)) in [(None, LANGUAGES[2]), (Some("german"), LANGUAGES[0])] {
        let decoded = whisper.decode(&run, whisper.encode(&run, &samples)?, given)?;
        assert_eq!(decoded.language, code);
        let sequence =
            [vec![START, token, TRANSLATE, NO_TIMESTAMPS], ids(&decoded.tokens), vec![0]].concat();
        let logits = model.logits(&audio, &sequence);
        let each = (5..sequence.len())
            .map(|at| probability(&logits[(at - 1) * VOCABULARY..], sequence[at], 0..2).ln());
        let mean = each.sum::<f64>() / (sequence.len() - 4) as f64;
        assert_within(code, &[decoded.mean_log_probability], &[mean], 1e-4);
    }

    for (roles, reason) in [
        (Roles { language: Some("french"), ..brief() }, "no language `fr`; it has de, en, haw"),
        (Roles { language: Some("de"), ..terse() }, "no language `de`; it has en"),
        (Roles { task: Some("translate"), ..terse() }, "an English-only model cannot translate"),
    ] {
        let refusal = load(gpu(), &model, &roles, Dtype::F32).err().unwrap().to_string();
        assert!(
            refusal.contains("generation_config.json: ") && refusal.ends_with(reason),
            "{refusal}"
        );
    }
    Ok(())
}

#[test]
fn a_loop_is_left_by_the_same_draws_each_time() -> Outcome {
    let (mut model, samples, run) = (Model::with_positions(28), noise(2, 100), Runner::new(gpu()));
    // A model that cannot tell the positions apart says the same thing for ever.
    model.tensor("decoder.embed_positions.weight").fill(0.0);
    let whisper = load(gpu(), &model, &brief(), Dtype::F32)?;
    let decode = || whisper.decode(&run, whisper.encode(&run, &samples)?, None);
    let (first, second) = (decode()?, decode()?);
    assert!(
        first.temperature > 0.0 && first.tokens.windows(2).any(|pair| pair[0] != pair[1]),
        "{first:?}"
    );
    assert_eq!((first.temperature, first.tokens), (second.temperature, second.tokens));
    Ok(())
}

#[test]
fn speech_with_more_tokens_than_positions_is_taken_in_shorter_windows() -> Outcome {
    let mut model = Model::with_positions(8);
    // It is sure of each token, and never ends.
    model.tensor("decoder.layer_norm.weight").iter_mut().for_each(|gain| *gain *= 16.0);
    let roles = Roles { suppressed: vec![0], ..Roles::default() };
    let whisper = load(gpu(), &model, &roles, Dtype::F32)?;
    let segments = whisper.transcribe(&Runner::new(gpu()), &noise(1, 4000), None)?.segments;
    let times = Vec::from_iter(segments.iter().map(|segment| (segment.start, segment.end)));
    assert_eq!(times, [(0.0, 0.125), (0.125, 0.25)]);
    Ok(())
}

#[test]
fn gpu_memory_is_the_weights_and_one_window() -> Outcome {
    // The sanitizer's shadows would count too.
    let (gpu, model) = (GpuOptions::new().sanitize(false).open()?, Model::seeded());
    let (whisper, run) = (load(&gpu, &model, &terse(), Dtype::F32)?, Runner::new(&gpu));
    whisper.transcribe(&run, &noise(4, 1000), None)?;
    let first = gpu.memory();
    assert!(
        whisper.transcribe(&run, &noise(5, 4 * whisper.window_len()), None)?.segments.len() > 3
    );
    assert_eq!(gpu.memory(), first);

    let weights: usize = model.0.values().map(|(_, values)| values.len()).sum();
    // So small an encoder fits in the caches. The frames do not, and come on top.
    let caches = DECODER_LAYERS * (ROWS + CAPACITY) * 2 * WIDTH;
    let (frames, encoded, tables) = (2 * ROWS * 400, ROWS * WIDTH, 10_000);
    let floats = weights + caches + frames + encoded + tables;
    assert!(first.peak as usize <= 4 * floats, "{first:?}");
    Ok(())
}

#[test]
fn a_window_owes_nothing_to_the_one_before() -> Outcome {
    let (whisper, run) = (load(gpu(), &Model::seeded(), &terse(), Dtype::F32)?, Runner::new(gpu()));
    let samples = noise(6, 1000);
    let first = whisper.encode(&run, &samples)?;
    let expected = widen(&gpu().download(&first)?);
    whisper.decode(&run, gpu().upload(&vec![f32::NAN; ROWS * WIDTH])?, None)?;
    let again = whisper.encode(&run, &samples)?;
    assert_within("a second window", &gpu().download(&again)?, &expected, 1e-4);
    assert_within("the first window", &gpu().download(&first)?, &expected, 0.0);
    Ok(())
}

#[test]
fn a_damaged_folder_is_refused_with_the_file_and_the_cause() -> Outcome {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    fn replace(bytes: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
        String::from_utf8(bytes).unwrap().replace(from, to).into_bytes()
    }
    let cases: [(&str, Damage, &str); 8] = [
        ("model.safetensors", |bytes| bytes[..bytes.len() - 1].to_vec(), "its header promises"),
        ("model.safetensors", |_| b"<html></html>".to_vec(), "do not start with a header"),
        (
            "config.json",
            |bytes| replace(bytes, ":36", ":40"),
            "fc1.weight` has the shape [36, 128]",
        ),
        ("config.json", |bytes| replace(bytes, "r_layers\":1", "r_layers\":2"), "has no tensor"),
        (
            "config.json",
            |bytes| replace(bytes, "heads\":2", "heads\":4"),
            "config.json: only heads of 64",
        ),
        ("config.json", |_| br#"{"model_type":"bert"}"#.to_vec(), "`bert`, not `whisper`"),
        ("generation_config.json", |bytes| replace(bytes, ":595", ":601"), "token 601 is beyond"),
        ("tokenizer.json", |bytes| bytes[..20].to_vec(), "tokenizer.json: EOF"),
    ];
    let folder = tempfile::tempdir()?;
    Model::seeded().save(folder.path(), &Roles::default(), Dtype::F32)?;
    for (name, damage, reason) in cases {
        let path = folder.path().join(name);
        let intact = fs::read(&path)?;
        fs::write(&path, damage(intact.clone()))?;
        let message = Whisper::load(gpu(), folder.path()).err().unwrap().to_string();
        assert!(message.contains(reason), "{message}");
        fs::write(&path, intact)?;
    }
    Ok(())
}
