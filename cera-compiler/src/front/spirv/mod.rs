//! SPIR-V, from shaderc or slangc, by way of WGSL.
//!
//! Each instruction that is translated has an arm of its own here, and a test against its
//! compiler's SPIR-V on plain Vulkan. Anything else is refused by its name, at its line. The WGSL has
//! a `let` for each result, and naga reads it as it does a user's:
//!
//! ```text
//! %7 = OpAccessChain %x %0 %i                                (a place, and no text)
//! %8 = OpLoad %7                  let v8 = g5.m0[v6];
//! %9 = OpShiftRightLogical %8 %3  let v9 = i32((u32(v8) >> 3u));
//! ```
//!
//! A variable's type depends on how it is used: an atomic operation needs an `atomic`, and two views
//! of a binding need one array of words. So the module is translated twice. The first text is thrown
//! away, and only the [`Facts`] that were found on the way are kept for the second.

mod arithmetic;
mod atomics;
mod barrier;
mod body;
mod calls;
mod composite;
#[cfg(any(feature = "slang", feature = "glsl"))]
mod debug_info;
mod fixed;
mod flow;
#[cfg(any(feature = "slang", feature = "glsl"))]
mod formats;
mod functions;
mod layout;
mod memory;
mod module;
mod names;
mod print;
mod refusal;
mod subgroup;
pub(super) mod text;
mod texture;
mod types;
mod values;
mod variables;
mod words;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use spirv::{Decoration, Op};

use self::barrier::Around;
use self::body::{Body, Line, Meaning};
use self::calls::{Callee, Instance};
use self::module::Module;
use self::refusal::{Result, damaged, feature};
use self::text::{Id, Instruction};
use super::ir::{Parsed, placed, read_wgsl};
use super::line_map::{LineMap, Origin};
use super::{BufferNotes, Contents, Language};
use crate::Diagnostic;
use crate::front::stored::Output;

/// Constructs within constructs. Each `else if` is one.
const MAX_DEPTH: usize = 2048;
/// Instructions, and the parts of values that are copied one by one.
const MAX_STEPS: usize = 1 << 20;

/// How the module's variables are used.
#[derive(Default)]
struct Facts {
    read: BTreeSet<Id>,
    written: BTreeSet<Id>,
    /// The struct members that lead to each scalar that is used atomically.
    atomic: BTreeMap<Id, BTreeSet<Vec<u32>>>,
    /// The variables on which an atomic operation's result is used.
    observed: BTreeSet<Id>,
    /// The variables with an access that is coherent or volatile.
    qualified: HashSet<(Id, Decoration)>,
    /// The textures and samplers of depth comparisons.
    compared: BTreeSet<Id>,
    /// The sets of buffers that an entry point uses at one binding.
    views: Vec<BTreeSet<Id>>,
    /// For each local variable that is written, the constant table that it always holds, if any.
    held: HashMap<Id, Option<Id>>,
    /// The memory semantics of all fences together.
    fenced: u32,
    /// Whether a case of a `switch` runs on into another.
    falls_through: bool,
}

struct Translator<'a> {
    module: &'a Module<'a>,
    is_slang: bool,
    /// What the run before this one found, and what this one has.
    known: Facts,
    found: Facts,
    /// The function at hand.
    body: Body,
    /// The declarations and the finished functions, and the names of the former.
    lines: Vec<Line>,
    declared: HashSet<String>,
    variables: HashMap<Id, Meaning>,
    /// A function is `None` while it is being written.
    callees: HashMap<Instance, Option<Callee>>,
    /// The name of each function of our own, by its text.
    helpers: HashMap<String, String>,
    /// The variable behind each atomic operation's result.
    atomic_results: HashMap<Id, Id>,
    /// The source's name for each of ours.
    names: HashMap<String, String>,
    /// What each buffer holds, by our name for it.
    buffers: HashMap<String, (Contents, BufferNotes)>,
    fresh_names: usize,
    steps: usize,
}

/// The IR of a compiler's SPIR-V.
pub(super) fn parse(
    output: &Output,
    language: Language,
) -> std::result::Result<Parsed, Diagnostic> {
    let file = &output.files[0];
    let refused = |refusal: refusal::Refusal| placed(refusal.into_error(), file);
    let mut instructions = text::read(output).ok_or_else(damaged).map_err(refused)?;
    fixed::fix(&mut instructions, &output.compiled.record.defines)
        .map_err(|it| placed(it, file))?;
    let module = Module::read(&instructions).map_err(refused)?;
    let first = Translator::run(&module, language, Facts::default()).map_err(refused)?;
    let mut second = Translator::run(&module, language, first.found).map_err(refused)?;

    let (mut text, mut line_map) = (String::new(), LineMap::default());
    let enable = ("enable f16, wgpu_f64, wgpu_debug_printf;".to_owned(), None);
    for (line, source) in [enable].into_iter().chain(std::mem::take(&mut second.lines)) {
        line_map.push(text.len(), Origin::Line(source));
        text.extend([&line, "\n"]);
    }
    let mut ir = read_wgsl(file, &text, &line_map)
        .map_err(|error| error.help("this is about the WGSL that was made of the source"))?;
    let globals = ir.global_variables.iter();
    let contents = globals
        .filter_map(|(handle, it)| Some((handle, second.buffers.remove(it.name.as_ref()?)?)));
    let (contents, notes) = contents.map(|(at, both)| ((at, both.0), (at, both.1))).unzip();
    names::restore(&mut ir, &second.names);
    let bindings = module.variables.iter().filter_map(|(&id, variable)| {
        let (group, index) = variable.slot?;
        Some((group, index, second.variable_name(id)?))
    });
    Ok(Parsed {
        bindings: bindings.collect(),
        contents,
        notes,
        spirv: Some(output.compiled.code.clone()),
        ..Parsed::new(ir, line_map)
    })
}

/// Whether slangc's SPIR-V has something that its WGSL target gets wrong: a fence, which becomes a
/// barrier, a case that falls through, on which it can hang, or the string of a print.
#[cfg(feature = "slang")]
pub(super) fn is_lost_in_wgsl(output: &Output) -> bool {
    let Some(instructions) = text::read(output) else { return true };
    let falls_through = |module| {
        let run = Translator::run(&module, Language::Slang, Facts::default());
        run.is_ok_and(|run| run.found.falls_through)
    };
    instructions.iter().any(|it| matches!(it.op, Op::MemoryBarrier | Op::String))
        || (instructions.iter().any(|it| it.op == Op::Switch)
            && Module::read(&instructions).is_ok_and(falls_through))
}

impl<'a> Translator<'a> {
    fn run(module: &'a Module<'a>, language: Language, known: Facts) -> Result<Self> {
        let mut this = Translator {
            module,
            is_slang: language == Language::Slang,
            known,
            found: Facts::default(),
            body: Body::default(),
            lines: Vec::new(),
            declared: HashSet::new(),
            variables: HashMap::new(),
            callees: HashMap::new(),
            helpers: HashMap::new(),
            atomic_results: HashMap::new(),
            names: HashMap::new(),
            buffers: HashMap::new(),
            fresh_names: 0,
            steps: 0,
        };
        // The header may be the only user of a specialisation constant.
        for &id in module.constants.keys().filter(|&&id| module.has(id, Decoration::SpecId)) {
            this.overridable(id)?;
        }
        module.entries.iter().try_for_each(|entry| this.entry_point(entry))?;
        Ok(this)
    }

    /// Translates an instruction that does not end its block.
    fn instruction(&mut self, it: &Instruction, around: Around<'_>) -> Result<()> {
        self.spend()?;
        let (op, operands) = (it.op, &it.operands[..]);
        match op {
            Op::SelectionMerge | Op::LoopMerge | Op::AssumeTrueKHR => Ok(()),
            Op::FunctionCall => self.call(operands),
            Op::ExtInst => self.extended(operands),
            Op::ConvertUToPtr | Op::ConvertPtrToU => Err(refusal::buffer_pointer()),
            _ if self.memory(op, operands)?
                || self.arithmetic(op, operands)?
                || self.composite(op, operands)?
                || self.barrier(op, operands, around)?
                || self.atomic(op, operands)?
                || self.subgroup(op, operands)?
                || self.texture(op, operands)? =>
            {
                Ok(())
            }
            _ => Err(refusal::instruction(op)),
        }
    }

    fn spend(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            Err(feature(format!("code of more than {MAX_STEPS} steps")))
        } else {
            Ok(())
        }
    }

    /// Adds the declaration of `name`, unless it is there.
    fn declare(&mut self, name: &str, text: String) {
        if self.declared.insert(name.to_owned()) {
            self.lines.push((text, self.body.line.clone()));
        }
    }

    /// Notes that `name` stands for the result `id`.
    fn note_name(&mut self, name: &str, id: Id) {
        // glslang adds a function's parameter types to its name.
        let source = self.module.name(id, None).and_then(|name| name.split('(').next());
        self.names.extend(source.map(|source| (name.to_owned(), source.to_owned())));
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.fresh_names += 1;
        format!("{stem}_{}", self.fresh_names)
    }

    /// The name of a function of our own, whose `text` starts at its parameters.
    fn helper(&mut self, stem: &str, text: &str) -> String {
        if !self.helpers.contains_key(text) {
            let name = self.fresh_name(stem);
            self.lines.push((format!("fn {name}{text}"), None));
            self.helpers.insert(text.to_owned(), name);
        }
        self.helpers[text].clone()
    }
}
