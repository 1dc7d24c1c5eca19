//! Seeded random programs, in each language and by each route.
//!
//! They hold nothing that a language leaves undefined, and their floats are small whole numbers, so
//! every driver must give the same bits however it fuses or regroups them.

mod expression;
mod program;
mod statement;
mod types;

use self::program::{GROUPS, INVOCATIONS};
use crate::ours::{Compiled, Route};
use crate::{Language, Shader, expected, for_all};

/// The language of a seed's program.
fn language(seed: u64) -> Language {
    [Language::Wgsl, Language::Glsl, Language::Slang][seed as usize % 3]
}

fn check(shader: &Shader, seed: u64) -> Result<(), String> {
    let compiled = Compiled::new(shader)?;
    let mut rng = fastrand::Rng::with_seed(seed);
    // Each word is also a small float.
    let fill = |_, len: usize| {
        (0..len / 4).flat_map(|_| f32::from(rng.i8(-8..=8)).to_le_bytes()).collect()
    };
    let job = compiled.job(GROUPS, |_| INVOCATIONS.into(), fill);
    let theirs = expected(shader, &job).normalised();
    [Route::Plain, Route::Folded, Route::Specialised, Route::Relowered, Route::Cpu]
        .into_iter()
        .try_for_each(|route| {
            let difference = compiled.run(&job, route)?.normalised().difference(&theirs);
            difference.map_or(Ok(()), |difference| Err(format!("{route:?}: {difference}")))
        })
}

impl crate::Job {
    /// With 0 for -0, which drivers need not tell apart.
    fn normalised(mut self) -> Self {
        for (_, resource) in &mut self.resources {
            if let crate::Resource::Storage(bytes) = resource {
                let words = bytes.as_chunks_mut().0.iter_mut();
                words
                    .filter(|word| **word == (-0f32).to_le_bytes())
                    .for_each(|word| *word = [0; 4]);
            }
        }
        self
    }
}

#[test]
fn programs_give_the_oracles_bits() {
    let seeds = std::env::var("CERA_ORACLE_SEEDS").unwrap_or_else(|_| "0..18".to_owned());
    let (first, end) = seeds.split_once("..").expect("CERA_ORACLE_SEEDS is a range");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let seeds: Vec<u64> =
        seeds.filter(|&seed| cfg!(feature = "glsl") || language(seed) != Language::Glsl).collect();
    for_all(&seeds, |&seed| {
        let shader = Shader::new(language(seed), program::write(language(seed), seed));
        let checked = std::panic::catch_unwind(|| check(&shader, seed));
        checked.unwrap_or_else(|_| Err("a panic".to_owned())).map_err(|fault| {
            let name = format!("cera-oracle-{seed}.{}", shader.path.extension().unwrap().display());
            let kept = std::env::temp_dir().join(name);
            std::fs::write(&kept, &shader.source).unwrap();
            format!("{}: {fault}", kept.display())
        })
    });
}
