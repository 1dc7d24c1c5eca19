//! What the code that `#[kernel]` generates calls. It changes with the macro, and is no API.

use std::borrow::Cow;
use std::sync::OnceLock;

pub use cera_contract::Word;
use cera_contract::{Folded, Program, Scope, Specialisable};

#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub use crate::debug::cpu::{Report, TracedLine};
pub use crate::gpu::{Solved, solve};
#[cfg(any(feature = "glam", feature = "mint"))]
pub use crate::interop::math::Raw;
#[cfg(feature = "serde")]
pub use crate::interop::serial;
pub use crate::launch::{Run, extents, put};
use crate::{Kernel, Pod, Result};

/// A [`Program`] as constants.
pub struct Source {
    /// The contract, as JSON.
    pub contract: &'static str,
    /// [`Program::workgroup_memory`], as text.
    pub workgroup_memory: &'static str,
    /// [`Program::matrices`], [`Program::steering`] and [`Program::views`], as a JSON list.
    pub facts: &'static str,
    /// [`Program::plain`].
    pub plain: &'static str,
    /// [`Program::folded`]: its text and index.
    pub folded: Option<(&'static str, u32)>,
    /// [`Program::specialisable`]: its text and words.
    pub specialisable: Option<(&'static str, &'static [Word])>,
    /// [`Program::printing`], as JSON.
    pub printing: Option<&'static str>,
    /// [`Program::schedules`], as JSON.
    pub schedules: &'static str,
    /// The outputs that a call need not clear, as JSON.
    pub overwrites: &'static str,
    /// With the feature `sanitize`: the instrumented kernel as JSON, or why there is none.
    pub sanitized: Option<Result<&'static str, &'static str>>,
    /// With the feature `cpu`: [`Program::located`], as JSON.
    pub located: Option<&'static str>,
    /// With the feature `reload`: the shader's path, the options and the crate's settings, as JSON.
    pub origin: Option<&'static str>,
}

/// A kernel in a `static`. It costs nothing until it is first used.
pub struct Embedded {
    source: Source,
    loops_end_if: &'static [&'static [&'static str]],
    kernel: OnceLock<Kernel>,
}

impl Embedded {
    /// Keeps `source` for later.
    ///
    /// # Safety
    /// That of [`Kernel::with_ending_loops`], whose conditions are given here as text.
    pub const unsafe fn new(
        source: Source,
        loops_end_if: &'static [&'static [&'static str]],
    ) -> Self {
        Embedded { source, loops_end_if, kernel: OnceLock::new() }
    }

    /// The kernel.
    pub fn get(&self) -> &Kernel {
        self.kernel.get_or_init(|| self.load())
    }

    fn load(&self) -> Kernel {
        const LOCKSTEP: &str = "the macro and the runtime share one version of the contract";
        let Source { contract, workgroup_memory, plain, folded, specialisable, .. } = self.source;
        let (matrices, steering, views) = serde_json::from_str(self.source.facts).expect(LOCKSTEP);
        let program = Program {
            matrices,
            located: self.source.located.map(|json| serde_json::from_str(json).expect(LOCKSTEP)),
            steering,
            views,
            contract: serde_json::from_str(contract).expect(LOCKSTEP),
            workgroup_memory: workgroup_memory.parse().expect(LOCKSTEP),
            printing: self.source.printing.map(|json| serde_json::from_str(json).expect(LOCKSTEP)),
            schedules: serde_json::from_str(self.source.schedules).expect(LOCKSTEP),
            plain: Cow::Borrowed(plain),
            folded: folded.map(|(wgsl, index)| Folded { wgsl: wgsl.into(), index }),
            specialisable: specialisable
                .map(|(wgsl, words)| Specialisable { wgsl: wgsl.into(), words: words.into() }),
        };
        let parse =
            |conditions: &&[&str]| conditions.iter().map(|text| text.parse().ok()).collect();
        let loops_end_if = self.loops_end_if.iter().filter_map(parse).collect();
        // SAFETY: the caller of `new` has vouched for these conditions and this program.
        let mut kernel = unsafe { Kernel::with_ending_loops(program, loops_end_if) };
        kernel.overwrites = serde_json::from_str(self.source.overwrites).expect(LOCKSTEP);
        #[cfg(all(feature = "reload", not(target_family = "wasm")))]
        let kernel = match self.source.origin {
            Some(json) => {
                let (path, options, config) = serde_json::from_str(json).expect(LOCKSTEP);
                kernel.with_origin(crate::launch::Origin { path, options, config })
            }
            None => kernel,
        };
        #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
        if let Some(sanitized) = self.source.sanitized {
            let sanitized = sanitized.map(|json| serde_json::from_str(json).expect(LOCKSTEP));
            return kernel.with_sanitized(sanitized.map_err(str::to_owned));
        }
        kernel
    }
}

/// The element count that the buffer `name` needs.
pub fn len(kernel: &Kernel, arguments: &[u8], name: &str) -> Result<usize> {
    let len = Scope::new(kernel.contract(), arguments, &[]).needed_len(name)?;
    Ok(len.unwrap_or(0) as usize)
}

/// The workgroup count.
pub fn dispatch(kernel: &Kernel, arguments: &[u8]) -> Result<[u32; 3]> {
    Ok(Scope::new(kernel.contract(), arguments, &[]).dispatch()?)
}

/// A param that the launcher computes. The contract has checked that it fits `T`.
pub fn derived<T: Pod>(kernel: &Kernel, arguments: &[u8], name: &str) -> Result<T> {
    let value = Scope::new(kernel.contract(), arguments, &[]).derived(name)?;
    Ok(bytemuck::pod_read_unaligned(&value.to_le_bytes()[..size_of::<T>()]))
}

/// The size of a type that must be plain data.
pub const fn pod_size<T: Pod>() -> usize {
    size_of::<T>()
}

/// The size of the field that `_get` returns.
pub const fn field_size<T, F>(_get: fn(T) -> F) -> usize {
    size_of::<F>()
}
