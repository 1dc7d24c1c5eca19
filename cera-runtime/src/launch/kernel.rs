//! A kernel as the runtime holds it.

use std::sync::OnceLock;

use cera_contract::{Contract, Expr, Program, Scope, Signature};

/// A compiled and checked kernel. Each [`Gpu`](crate::Gpu) makes its pipelines on first use.
///
/// `#[kernel]` embeds one, which `Name::kernel()` returns. [`Kernel::new`] makes one at run time.
///
/// ```
/// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
/// let contract = Scale::kernel().contract();
/// assert_eq!((contract.name.as_str(), contract.bindings.len()), ("scale", 2));
/// # Ok::<(), cera_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) id: u64,
    program: Program,
    digest: OnceLock<[u8; 32]>,
    /// Whether the shader may ask how long a binding is, so that padding one would show.
    pub(crate) sees_lengths: bool,
    /// Every loop of `program` ends in a launch that meets all the conditions of one of these lists.
    loops_end_if: Vec<Vec<Expr>>,
    /// Bindings that are written in full and never read, in a launch that meets their conditions.
    pub(crate) overwrites: Vec<(usize, Vec<Expr>)>,
    signature: OnceLock<Signature>,
    /// The kernel of the program's `printing`.
    #[cfg(not(target_family = "wasm"))]
    recorder: Option<std::sync::Arc<Kernel>>,
    #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
    instrumented: Option<Result<std::sync::Arc<Instrumented>, String>>,
    #[cfg(all(feature = "reload", not(target_family = "wasm")))]
    pub(crate) origin: Option<std::sync::Arc<Origin>>,
    #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
    pub(crate) interpreted: std::sync::Arc<super::interpreted::Interpreted>,
}

/// The form of a kernel that runs under the sanitizer.
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
#[derive(Clone, Debug)]
pub(crate) struct Instrumented {
    pub kernel: Kernel,
    pub sanitized: cera_contract::Sanitized,
}

/// What selects a kernel among the files, so that it can be compiled again.
#[cfg(all(feature = "reload", not(target_family = "wasm")))]
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub path: std::path::PathBuf,
    pub options: cera_compiler::Selection,
    /// The settings of the crate that declares it.
    pub config: Option<cera_compiler::internal::config::Config>,
}

impl Kernel {
    /// A kernel from what the compiler produced. Keep it for as long as you launch it: pipelines
    /// are cached for each `Kernel`, not for each text.
    pub fn new(program: Program) -> Self {
        Kernel {
            id: crate::device::unique_id(),
            sees_lengths: program.plain.contains("arrayLength"),
            #[cfg(not(target_family = "wasm"))]
            recorder: program.printing.as_ref().map(|it| Kernel::new(it.program.clone()).into()),
            program,
            digest: OnceLock::new(),
            loops_end_if: Vec::new(),
            overwrites: Vec::new(),
            signature: OnceLock::new(),
            #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
            instrumented: None,
            #[cfg(all(feature = "reload", not(target_family = "wasm")))]
            origin: None,
            #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
            interpreted: Default::default(),
        }
    }

    /// As [`new`](Self::new), for a kernel that may run without wgpu's loop counters. The bounds and
    /// division checks stay on.
    ///
    /// # Safety
    /// In each text of `program`, every loop must end in any direct launch that its contract accepts
    /// and that meets all the conditions of one list in `loops_end_if`, whatever the buffers hold.
    /// GPU compilers assume that loops end, and may delete the bounds checks around one that does not.
    pub unsafe fn with_ending_loops(program: Program, loops_end_if: Vec<Vec<Expr>>) -> Self {
        Kernel { loops_end_if, ..Kernel::new(program) }
    }

    /// Adds the form that runs under the sanitizer, or the reason why there is none.
    #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
    #[must_use]
    pub fn with_sanitized(self, sanitized: Result<cera_contract::Sanitized, String>) -> Self {
        let instrumented = sanitized.map(|sanitized| {
            // The checks ask for lengths too, and are not misled by padding.
            let sees_lengths = self.sees_lengths;
            let kernel = Kernel { sees_lengths, ..Kernel::new(sanitized.program.clone()) };
            std::sync::Arc::new(Instrumented { kernel, sanitized })
        });
        Kernel { instrumented: Some(instrumented), ..self }
    }

    #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
    pub(crate) fn instrumented(&self) -> crate::error::Result<&std::sync::Arc<Instrumented>> {
        let reason = match &self.instrumented {
            Some(Ok(instrumented)) => return Ok(instrumented),
            Some(Err(reason)) => reason,
            None => "it was made without `Kernel::with_sanitized`",
        };
        Err(crate::error::Error::NoSanitizer(format!("{}: {reason}", self.contract().name)))
    }

    /// The form that runs while prints are on, if it has a print or an assert.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn printing(&self) -> Option<(&Kernel, &cera_contract::Printing)> {
        self.recorder.as_deref().zip(self.program.printing.as_deref())
    }

    /// What its launches must satisfy.
    pub fn contract(&self) -> &Contract {
        &self.program.contract
    }

    /// Its contract and its shader texts.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// What tells it from other kernels, in any process.
    pub(super) fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| {
            let contract = serde_json::to_vec(self.contract()).unwrap_or_default();
            crate::device::store::digest([self.program.plain.as_bytes(), &contract])
        })
    }

    pub(crate) fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| Signature::new(self.contract()))
    }

    /// Whether the validated launch that `scope` describes leaves no trace of what `binding` held.
    pub(crate) fn overwrites(&self, binding: usize, scope: &Scope<'_>) -> bool {
        self.overwrites.iter().any(|(it, conditions)| *it == binding && scope.holds(conditions))
    }

    /// Whether every loop is known to end in the validated launch that `scope` describes.
    pub(super) fn loops_end(&self, scope: &Scope<'_>) -> bool {
        self.loops_end_if.iter().any(|conditions| scope.holds(conditions))
    }
}

#[cfg(all(feature = "reload", not(target_family = "wasm")))]
impl Kernel {
    /// The file that [reloading](crate::GpuOptions::reload) follows for this kernel.
    pub fn source(&self) -> Option<&std::path::Path> {
        Some(&self.origin.as_ref()?.path)
    }

    /// The same kernel, following the shader at `path`. This lets one that was made at run time
    /// be reloaded too.
    #[must_use]
    pub fn reloaded_from(self, path: impl Into<std::path::PathBuf>) -> Self {
        let mut options = self.origin.as_ref().map(|it| it.options.clone()).unwrap_or_default();
        options.entry = Some(self.contract().entry.clone());
        self.with_origin(Origin { path: path.into(), options, config: None })
    }

    pub(crate) fn with_origin(self, origin: Origin) -> Self {
        Kernel { id: crate::device::unique_id(), origin: Some(origin.into()), ..self }
    }

    /// Whether it would run as `other` does.
    pub(crate) fn is_like(&self, other: &Kernel) -> bool {
        let code = |kernel: &Kernel| Program { located: None, ..kernel.program.clone() };
        code(self) == code(other) && self.loops_end_if == other.loops_end_if
    }
}
