//! Chooses which of slangc's outputs is kept.
//!
//! Its SPIR-V says what the source means. Its WGSL is shorter and can be read, but for some code it
//! means something else, or is no WGSL. So that is kept only if naga takes it, if each built-in in
//! it is one that is tested to give the SPIR-V's results, and if nothing else was lost.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use naga::keywords::wgsl::BUILTIN_IDENTIFIERS;

use super::slangc::{self, Target};
use crate::front::compiled::{Draft, unit_of};
use crate::front::lex::lex;
use crate::front::print::ASSERT;
use crate::front::stored::Output;
use crate::front::{
    Contents, FrontOptions, Language, Unit, is_hlsl, is_spirv, spirv::is_lost_in_wgsl,
};
use crate::source::SourceFile;
use crate::stack::guarded;
use crate::{Diagnostic, Diagnostics, ir};

/// The built-in functions and texture types that the oracle's tests have in slangc's WGSL.
const TESTED: &str = "
    abs acos acosh all any arrayLength asin asinh atan atan2 atanh atomicAdd atomicAnd
    atomicCompareExchangeWeak atomicExchange atomicLoad atomicMax atomicMin atomicOr atomicStore
    atomicSub atomicXor ceil clamp cos cosh countOneBits cross degrees determinant distance dot
    dot4I8Packed dot4U8Packed exp exp2 faceForward firstLeadingBit firstTrailingBit floor
    fma fract frexp ldexp length log log2 max min mix modf normalize
    pack2x16float pack2x16snorm pack2x16unorm pack4x8snorm pack4x8unorm pack4xI8Clamp pack4xU8 pow
    quadSwapDiagonal quadSwapX quadSwapY radians reflect refract reverseBits round saturate select
    sign sin sinh smoothstep sqrt step storageBarrier subgroupAdd subgroupAll subgroupAnd subgroupAny
    subgroupBallot subgroupBroadcastFirst subgroupExclusiveAdd subgroupExclusiveMul subgroupMax
    subgroupMin subgroupMul subgroupOr subgroupXor tan tanh textureBarrier textureDimensions
    textureGather textureLoad textureNumLevels textureSampleGrad textureSampleLevel textureStore
    texture_2d texture_storage_2d transpose trunc unpack2x16float unpack2x16snorm unpack2x16unorm
    unpack4x8snorm unpack4x8unorm unpack4xI8 unpack4xU8 workgroupBarrier";
/// Slang's fences. slangc's WGSL has a barrier for each.
const FENCES: [&str; 3] = ["AllMemoryBarrier", "DeviceMemoryBarrier", "GroupMemoryBarrier"];
/// The scalars of an element whose places are compared.
const COMPARED: usize = 4096;

/// Compiles `file`. `stored` gives a draft the form in which it is kept.
pub(in crate::front) fn compile(
    file: &Arc<SourceFile>,
    options: &FrontOptions,
    stored: impl Fn(Draft) -> Result<Output, Diagnostic>,
) -> Result<Output, Diagnostics> {
    let started = Instant::now();
    let mut first = slangc::compile(file, options, Target::Spirv, Duration::MAX)?;
    if first.as_ref().is_err_and(lacks_assert) {
        first = slangc::compile(file, &with_assert(options), Target::Spirv, Duration::MAX)?;
    }
    let is_renumbered = first.as_ref().is_ok_and(|draft| draft.is_renumbered);
    // Only the translation of SPIR-V sets a specialisation constant from a define.
    let macros = options.checked_defines()?;
    let sets_constant = |output: &Output| output.compiled.record.defines != macros;
    let spirv = match first {
        Err(errors) if is_hlsl(file.path()) => return Err(errors),
        Ok(draft) => stored(draft)?,
        // The source may be written for the WGSL target alone.
        Err(errors) => {
            let wgsl = slangc::compile(file, options, Target::Wgsl, Duration::MAX)?
                .ok()
                .map(stored)
                .transpose()?;
            return wgsl
                .filter(|wgsl| !sets_constant(wgsl) && unit_of(wgsl, options).is_ok())
                .ok_or(errors);
        }
    };
    // The WGSL target hangs on some loops. It otherwise takes about as long as the other.
    let patience = Duration::from_secs(5) + 20 * started.elapsed();
    let needs_spirv = is_hlsl(file.path()) || is_renumbered || sets_constant(&spirv);
    if !options.keeps_locals
        && !needs_spirv
        && !is_doubtful(&spirv)
        && !guarded(file, || Ok::<_, Diagnostic>(is_lost_in_wgsl(&spirv)))?
        && let Ok(draft) = slangc::compile(file, options, Target::Wgsl, patience)?
        && let wgsl = stored(draft)?
        && is_tested(&wgsl.compiled.code)
        && let Ok(unit) = unit_of(&wgsl, options)
        && !may_fail_on_overrides(&unit.module)
        && unit_of(&spirv, options).ok().is_none_or(|meant| same_layouts(&meant, &unit))
    {
        return Ok(wgsl);
    }
    Ok(spirv)
}

fn lacks_assert(errors: &Diagnostics) -> bool {
    let mut labels = errors.iter().flat_map(|error| &error.labels);
    labels.any(|label| label.message.starts_with("undefined identifier 'assert'"))
}

/// `options` with a macro `assert`. Only a macro reaches the modules that the source imports, and
/// one from the command line takes no parameters, so it is a lambda. slangc gives its code no line,
/// so it carries its own place, which `spirv::text` takes out again.
fn with_assert(options: &FrontOptions) -> FrontOptions {
    let lambda = format!("((bool holds) => {{ printf(\"{ASSERT}\" __FILE__, holds, __LINE__); }})");
    let mut options = options.clone();
    options.defines.push(("assert".to_owned(), lambda));
    options
}

/// Whether the source names a fence or a layout. slangc's WGSL passes over a `ScalarDataLayout`.
fn is_doubtful(output: &Output) -> bool {
    output.files.iter().any(|file| {
        let mut words = lex(file.text(), Language::Slang).map(|token| token.text(file.text()));
        words.any(|word| FENCES.contains(&word) || word.ends_with("DataLayout"))
    })
}

/// Whether a function shifts or divides values that depend on overrides alone. To WGSL an overflow
/// or a zero divisor there is an error when the pipeline is made.
fn may_fail_on_overrides(module: &naga::Module) -> bool {
    use naga::BinaryOperator::{Divide, Modulo, ShiftLeft, ShiftRight};
    ir::functions(module).any(|function| {
        let mut constant = HashSet::new();
        function.expressions.iter().any(|(handle, expression)| {
            ir::is_constant(expression, &constant)
                && constant.insert(handle)
                && matches!(
                    expression,
                    naga::Expression::Binary { op: Divide | Modulo | ShiftLeft | ShiftRight, .. }
                )
        })
    })
}

/// Whether the bound buffers of both have their scalars in the same places.
fn same_layouts(meant: &Unit, unit: &Unit) -> bool {
    let layouts = |unit: &Unit| -> HashMap<_, _> {
        let globals = unit.module.global_variables.iter();
        let buffers = globals.filter(|(_, it)| it.binding.is_some());
        let layouts = buffers.filter_map(|(handle, global)| {
            let (element, stride) = match Contents::of(unit, handle).ok()? {
                Contents::Runtime { element, stride, .. } => (element, stride),
                Contents::Fixed(whole) => (whole, 0),
            };
            let offsets: Vec<u32> =
                element.scalars().take(COMPARED).map(|leaf| leaf.offset).collect();
            Some((global.name.clone(), (stride, offsets)))
        });
        layouts.collect()
    };
    let (meant, got) = (layouts(meant), layouts(unit));
    meant.iter().all(|(name, layout)| got.get(name).is_none_or(|got| got == layout))
}

fn is_tested(wgsl: &str) -> bool {
    let words: Vec<&str> = lex(wgsl, Language::Wgsl).map(|token| token.text(wgsl)).collect();
    let is_conversion = |word: &str| word == "bool" || word[1..].parse::<u8>().is_ok();
    let named = words.windows(2).filter(|it| it[1] == "(" || it[0].starts_with("texture_"));
    let named: HashSet<&str> = named.map(|it| it[0]).collect();
    let mut built_in =
        BUILTIN_IDENTIFIERS.iter().filter(|word| named.contains(**word) && !is_conversion(word));
    // slangc negates a vector as `vec2<f32>(0) - x`, and leaves out the brackets of `x = a + b`.
    !words.windows(5).any(|it| it == [">", "(", "0", ")", "-"])
        && built_in.all(|word| TESTED.split_whitespace().any(|tested| tested == *word))
}

/// Whether compiling again would give `stored`, as far as that can be told without doing so. Under
/// `any_version`, it is enough that the slangc which wrote it would.
pub(crate) fn is_current(stored: &Output, any_version: bool) -> bool {
    let code = &stored.compiled.code;
    slangc::tool().is_none_or(|tool| {
        (any_version || tool == stored.compiled.record.tool)
            && (is_spirv(code) || (is_tested(code) && !is_doubtful(stored)))
    })
}
