//! Fuzz targets for the parsers that we wrote. `fuzz/run TARGET` fuzzes one, and the test here runs
//! each on its samples.

mod files;
mod header;
mod npy;
mod preprocess;
mod stored;

use std::fs;
use std::path::Path;

/// One parser, and what a fuzzer starts from.
pub struct Target {
    name: &'static str,
    /// Whether the parser accepts the input. A panic is a find.
    pub run: fn(&[u8]) -> bool,
    samples: fn() -> Vec<Vec<u8>>,
    /// Pieces of the grammar, with `~` between them.
    words: &'static str,
}

const TARGETS: [&Target; 4] = [&header::TARGET, &preprocess::TARGET, &stored::TARGET, &npy::TARGET];

/// The target that `CERA_FUZZ` names.
pub fn chosen() -> &'static Target {
    let name = std::env::var("CERA_FUZZ").unwrap_or_default();
    TARGETS.into_iter().find(|target| target.name == name).expect("CERA_FUZZ names no target")
}

impl Target {
    /// Writes `corpus/` and the dictionary `words` into `dir`.
    pub fn write_samples(&self, dir: &Path) {
        for sample in (self.samples)() {
            fs::write(dir.join("corpus").join(files::sha256(&sample)), sample).unwrap();
        }
        let escape = |word: &str| word.bytes().map(|it| format!("\\x{it:02x}")).collect::<String>();
        let words = self.words.split('~').map(|word| format!("\"{}\"\n", escape(word)));
        fs::write(dir.join("words"), words.collect::<String>()).unwrap();
    }
}

#[test]
fn most_samples_reach_the_end_of_their_parser() {
    for target in TARGETS {
        let samples = (target.samples)();
        let accepted = samples.iter().filter(|sample| (target.run)(sample)).count();
        assert!(2 * accepted > samples.len(), "{}: {accepted} of {}", target.name, samples.len());
    }
}
