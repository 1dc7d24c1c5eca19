//! Small seeded models against the textbook's formulas in f64, and the published one against
//! `transformers`.

use cera_runtime::GpuOptions;
use serde_json::json;

use super::*;
use crate::model::{logits, turns};
use crate::weights::{HEAD, Weight, Weights};

/// Its rows are longer than a workgroup's reach, and no multiple of it.
const WIDE: Config = Config {
    vocab_size: 300,
    hidden_size: 136,
    intermediate_size: 44,
    num_hidden_layers: 2,
    num_attention_heads: 4,
    num_key_value_heads: 2,
    ..Config::SMOL_135M
};

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn rotate(heads: &mut [f64], position: usize, theta: f64) {
    for head in heads.chunks_mut(HEAD) {
        for pair in 0..32 {
            let (sin, cos) = (position as f64 * theta.powf(-(pair as f64) / 32.0)).sin_cos();
            let (a, b) = (head[pair], head[pair + 32]);
            (head[pair], head[pair + 32]) = (a * cos - b * sin, b * cos + a * sin);
        }
    }
}

/// The logits after each of `tokens`.
fn reference(config: &Config, tokens: &[u32]) -> Vec<Vec<f64>> {
    type Rows = Vec<Vec<f64>>;
    let tensor = |name: &str, shape: &[usize]| -> Vec<f64> {
        seeded(&format!("{name}.weight"), shape).unwrap().into_iter().map(f64::from).collect()
    };
    let linear = |name: &str, rows: usize, xs: &Rows| -> Rows {
        let w = tensor(name, &[rows, xs[0].len()]);
        xs.iter().map(|x| w.chunks(x.len()).map(|row| dot(row, x)).collect()).collect()
    };
    let zip = |a: &Rows, b: &Rows, f: fn(f64, f64) -> f64| -> Rows {
        a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| f(*a, *b)).collect()).collect()
    };
    let (dim, hidden) = (config.hidden_size, config.intermediate_size);
    let norm = |name: &str, xs: &Rows| -> Rows {
        let gain = tensor(name, &[dim]);
        let row = |x: &Vec<f64>| {
            let rms = (dot(x, x) / dim as f64 + f64::from(config.rms_norm_eps)).sqrt();
            x.iter().zip(&gain).map(|(x, gain)| x * gain / rms).collect()
        };
        xs.iter().map(row).collect()
    };

    let (heads, groups) = (config.num_attention_heads, config.num_key_value_heads);
    let table = tensor("embed_tokens", &[config.vocab_size, dim]);
    let mut x: Rows = tokens.iter().map(|&it| table[it as usize * dim..][..dim].to_vec()).collect();
    for index in 0..config.num_hidden_layers {
        let name = |name: &str| format!("layers.{index}.{name}");
        let normed = norm(&name("input_layernorm"), &x);
        let [mut q, mut k, v] = [("q", heads), ("k", groups), ("v", groups)].map(|(it, count)| {
            linear(&name(&format!("self_attn.{it}_proj")), count * HEAD, &normed)
        });
        let mut mixed = vec![vec![0.0; heads * HEAD]; x.len()];
        for t in 0..x.len() {
            rotate(&mut q[t], t, config.rope_theta);
            rotate(&mut k[t], t, config.rope_theta);
            for (head, (q, y)) in q[t].chunks(HEAD).zip(mixed[t].chunks_mut(HEAD)).enumerate() {
                let at = head / (heads / groups) * HEAD;
                let odds: Vec<_> = k[..=t].iter().map(|k| (dot(q, &k[at..]) / 8.0).exp()).collect();
                let mass: f64 = odds.iter().sum();
                for (odds, v) in odds.iter().zip(&v) {
                    y.iter_mut().zip(&v[at..]).for_each(|(y, v)| *y += odds / mass * v);
                }
            }
        }
        x = zip(&x, &linear(&name("self_attn.o_proj"), dim, &mixed), |a, b| a + b);
        let normed = norm(&name("post_attention_layernorm"), &x);
        let [gate, up] =
            ["mlp.gate_proj", "mlp.up_proj"].map(|it| linear(&name(it), hidden, &normed));
        let gated = zip(&gate, &up, |gate, up| gate / (1.0 + (-gate).exp()) * up);
        x = zip(&x, &linear(&name("mlp.down_proj"), dim, &gated), |a, b| a + b);
    }
    linear("embed_tokens", config.vocab_size, &norm("norm", &x))
}

fn generate(model: &mut Model, prompt: &[u32], count: usize) -> Vec<u32> {
    let mut tokens = Vec::new();
    let take = |token| {
        tokens.push(token);
        Ok(true)
    };
    model.generate(prompt, count, take).unwrap();
    tokens
}

/// The largest error of any logit, which are about 1 in size.
fn error<W: Weight>(gpu: &Gpu, config: &Config, tokens: &[u32], expected: &[Vec<f64>]) -> f64 {
    let mut weights = Weights::<W>::load(gpu, config, &seeded, tokens.len()).unwrap();
    let turns = gpu.tensor(&turns(config.rope_theta, tokens.len()), [tokens.len(), HEAD]).unwrap();
    let mut errors = Vec::new();
    for (position, (&token, expected)) in (0..).zip(tokens.iter().zip(expected)) {
        let token = gpu.tensor(&[token], [1]).unwrap();
        let found = logits(gpu, &mut weights, &turns, &token, position, config.rms_norm_eps);
        let found = gpu.download(&found.unwrap()).unwrap();
        errors.extend(found.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).abs()));
    }
    errors.into_iter().max_by(f64::total_cmp).unwrap()
}

#[test]
fn each_precision_gives_the_logits_of_the_reference() {
    let (gpu, tokens) = (Gpu::new().unwrap(), [0, 299, 7, 7, 150]);
    let expected = reference(&WIDE, &tokens);
    let errors =
        [error::<f32>, error::<f16>, error::<u32>].map(|it| it(&gpu, &WIDE, &tokens, &expected));
    assert!(errors[0] < 1e-4 && errors[1] < 1e-2 && errors[2] < 0.1, "{errors:?}");
}

#[test]
fn attention_reaches_back_further_than_a_workgroup_is_wide() {
    let narrow = Config {
        vocab_size: 11,
        hidden_size: 8,
        num_hidden_layers: 1,
        num_attention_heads: 1,
        num_key_value_heads: 1,
        ..WIDE
    };
    let tokens: Vec<u32> = (0..270).map(|it| it * it / 7 % 11).collect();
    let gpu = GpuOptions::new().specialise(false).open().unwrap();
    let error = error::<f32>(&gpu, &narrow, &tokens, &reference(&narrow, &tokens));
    assert!(error < 1e-4, "{error}");
}

#[test]
fn the_replayed_step_picks_the_likeliest_tokens() {
    let (gpu, prompt) = (Gpu::new().unwrap(), [5, 280, 33]);
    let mut model = Model::new::<f32>(&gpu, &WIDE, &seeded, 13).unwrap();
    let tokens = generate(&mut model, &prompt, 11);
    let best = |row: &Vec<f64>| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap();
    let logits = reference(&WIDE, &[&prompt[..], &tokens[..10]].concat());
    assert_eq!(tokens, logits[2..].iter().map(|row| best(row) as u32).collect::<Vec<_>>());
    assert!(tokens.iter().any(|&token| token != tokens[0]), "{tokens:?} would show little");

    let error = model.generate(&prompt, 12, |_| Ok(true)).unwrap_err().to_string();
    assert!(error.contains("position < context"), "{error}");
}

#[test]
fn another_architecture_is_refused() {
    let error = Config::parse(json!({ "model_type": "gpt2" })).err().unwrap();
    assert_eq!(error.to_string(), r#"model_type is "gpt2", needs "llama""#);
}

#[test]
#[ignore = "downloads SmolLM2-135M-Instruct"]
fn smollm2_gives_the_tokens_of_transformers() {
    let folder = fetch(MODEL).unwrap();
    let tokenizer = read(&folder.join("tokenizer.json"), Tokenizer::parse).unwrap();
    let text = "I'll pay  1024 € for\tthe café's 🦀,\r\n  नमस्ते ½!  ";
    let tokens = tokenizer.encode(text).unwrap();
    // From the library `tokenizers`.
    let expected = [
        57, 3060, 2290, 256, 33, 32, 34, 36, 24927, 327, 197, 1195, 37366, 506, 15107, 116, 218,
        28, 23799, 12335, 118, 35090, 38770, 16525, 26293, 30581, 216, 16738, 17, 256,
    ];
    assert_eq!(tokens, expected);
    let bytes: Vec<u8> = tokens.iter().flat_map(|&it| tokenizer.decode(it).unwrap()).collect();
    assert_eq!(bytes, text.as_bytes());
    let (prompt, end) = tokenizer.chat("<|im_end|>").unwrap();
    assert_eq!(prompt.iter().filter(|&&token| token == end).count(), 2);

    let prompt = tokenizer.encode("The capital of France is").unwrap();
    let mut model = load(&Gpu::new().unwrap(), &folder, Precision::F32, 16).unwrap();
    assert_eq!(generate(&mut model, &prompt, 6), [7042, 30, 7042, 314, 260, 3995]);
}
