//! Compares what cera runs with an oracle that shares nothing with it: a GLSL or Slang compiler's
//! own SPIR-V on plain Vulkan, and WGSL untouched on plain wgpu.
//!
//! `CERA_ORACLE_SEEDS=0..10000` runs that many random programs in place of the usual few.

mod built_ins;
mod cases;
mod ours;
mod plain;
mod random;
mod relowered;
mod vulkan;

use std::path::PathBuf;

/// A shader language.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Language {
    Wgsl,
    Glsl,
    Slang,
}

/// A shader in a folder of its own.
struct Shader {
    language: Language,
    source: String,
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Shader {
    fn new(language: Language, source: String) -> Shader {
        let extension = match language {
            Language::Wgsl => "wgsl",
            Language::Glsl => "comp",
            Language::Slang => "slang",
        };
        Shader::with_extension(language, extension, source)
    }

    fn with_extension(language: Language, extension: &str, source: String) -> Shader {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("subject").with_extension(extension);
        std::fs::write(&path, &source).unwrap();
        Shader { language, source, path, _folder: folder }
    }
}

/// What is bound at one index of group 0.
#[derive(Clone, Debug, PartialEq)]
enum Resource {
    Storage(Vec<u8>),
    Uniform(Vec<u8>),
    /// Square, with [`EDGE`] texels a side: RGBA8 if it is sampled, and one `u32` if it is stored.
    Texture {
        layers: u32,
        is_storage: bool,
        texels: Vec<u8>,
    },
    /// It takes the nearest texel, and clamps.
    Sampler,
}

const EDGE: u32 = 4;

/// One dispatch along x. After it, its storage buffers hold the results.
#[derive(Clone, Debug, PartialEq)]
struct Job {
    resources: Vec<(u32, Resource)>,
    immediates: Vec<u8>,
    groups: u32,
}

impl Job {
    /// The words of the storage buffer at `index`.
    fn words(&self, index: u32) -> Vec<u32> {
        let Some((_, Resource::Storage(bytes))) = self.resources.iter().find(|it| it.0 == index)
        else {
            return Vec::new();
        };
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    /// The first word in which a storage buffer differs from `other`'s.
    fn difference(&self, other: &Job) -> Option<String> {
        self.resources.iter().find_map(|&(index, _)| {
            let pairs = self.words(index).into_iter().zip(other.words(index));
            let (at, (ours, theirs)) = pairs.enumerate().find(|(_, (a, b))| a != b)?;
            Some(format!(
                "word {at} of binding {index} is {ours:#x}, and the oracle's is {theirs:#x}"
            ))
        })
    }
}

/// The oracle's results.
fn expected(shader: &Shader, job: &Job) -> Job {
    match shader.language {
        Language::Wgsl => plain::run(&shader.source, job),
        Language::Glsl | Language::Slang => vulkan::run(&plain::spirv(shader), job),
    }
}

/// Runs `each` on every item, on all cores, and fails with all that it reports.
fn for_all<T: Sync>(items: &[T], each: impl Fn(&T) -> Result<(), String> + Sync) {
    use std::sync::atomic::{AtomicUsize, Ordering};

    assert!(!items.is_empty());
    let next = AtomicUsize::new(0);
    let work = || {
        let mine = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        mine.filter_map(|item| each(item).err()).collect::<Vec<String>>()
    };
    let faults: Vec<String> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(
        faults.is_empty(),
        "{} of {} failed:\n{}",
        faults.len(),
        items.len(),
        faults.join("\n")
    );
}
