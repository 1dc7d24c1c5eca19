//! Runs the shaders in `cases`, which have their expectations inside.
//!
//! A file starts with declarations that its cases share. A case starts at `// case: NAME`.
//!
//! | line | means |
//! |---|---|
//! | `// groups: 3 2` | the dispatch; 1 by default |
//! | `// subgroup: 8` | the size of a subgroup |
//! | `// n: 5` | the param and every override |
//! | `// len: 8`, `// x: 1 2 3` | the length of each buffer, which holds 0, 1, 2…; or the contents of one |
//! | `// same: y x` | `y` is bound to the buffer of `x`, from its second element |
//! | `// extent: 4 2 1`, `// levels: 2`, `// format: …`, `// sampler: …` | of every texture |
//! | `// assumes: x < n`, `// scratch: y`, `// options: finite unzeroed` | what is looked for |
//! | `// lone: 3`, `// only: 0 1`, `// data: 2`, `// wanted: races` | a trial in place of the launch |
//! | `// gives y: 1 2 3` | what `y` starts with afterwards |
//! | `// ends: TEXT` | a fault that has no line, or `Lost` |
//! | `code // ! TEXT`, `code // !! other` | the fault and its line, and the line of the other access |
//! | `code // = VALUE` | the last value that the line sets in invocation `// trace:`, 0 by default |

mod api;
mod order;
mod setup;
mod speed;

use cera_contract::{Property, Resource, Type};
use naga::{ImageClass, Span, StorageFormat, TypeInner};

use self::setup::Subject;
use crate::{
    Address, Bound, End, Interpreter, Kernel, Launch, Memory, Options, Outcome, Sampler, Site,
    Texture, Trial, Unwritten, scalar,
};

macro_rules! files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check_file(include_str!(concat!("cases/", stringify!($name), ".wgsl")));
        }
    )*};
}

files!(builtins, control, faults, races, subgroups, textures, trials);

fn check_file(file: &str) {
    let (shared, cases) = file.split_once("// case: ").unwrap();
    let failures = cases.split("// case: ").flat_map(|case| {
        let name = case.lines().next().unwrap();
        Case::new(format!("{shared}// {case}"))
            .check()
            .into_iter()
            .map(move |it| format!("{name}: {it}\n"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

struct Case {
    text: String,
    /// What it expects that is not so.
    failures: Vec<String>,
}

impl Case {
    fn new(text: String) -> Self {
        Case { text, failures: Vec::new() }
    }

    fn setting(&self, key: &str) -> Option<&str> {
        let start = format!("// {key}: ");
        self.text.lines().rev().find_map(|line| line.strip_prefix(&start))
    }

    fn has(&self, key: &str, word: &str) -> bool {
        self.setting(key).is_some_and(|words| words.split(' ').any(|it| it == word))
    }

    fn numbers(&self, key: &str) -> Option<Vec<f64>> {
        Some(self.setting(key)?.split(' ').map(|it| it.parse().unwrap()).collect())
    }

    fn triple(&self, key: &str, default: u32) -> [u32; 3] {
        let given = self.numbers(key).unwrap_or_default();
        [0, 1, 2].map(|axis| given.get(axis).map_or(default, |&it| it as u32))
    }

    /// Each line that has `mark`, by number, and what follows the mark.
    fn marked(&self, mark: &str) -> Vec<(u32, String)> {
        let lines = (1..).zip(self.text.lines());
        lines
            .filter_map(|(number, line)| Some((number, line.split_once(mark)?.1.to_owned())))
            .collect()
    }

    fn line(&self, span: Span) -> u32 {
        if span.is_defined() { span.location(&self.text).line_number } else { 0 }
    }

    fn expect<T: PartialEq + std::fmt::Debug>(&mut self, found: T, expected: T) {
        if found != expected {
            self.failures.push(format!("expected {expected:?}, found {found:?}"));
        }
    }

    fn expect_end(&mut self, found: Option<(Span, String, Option<Span>)>) {
        let unmarked = self.setting("ends").map(|text| (0, text.to_owned()));
        let expected = self.marked("// ! ").pop().or(unmarked);
        self.expect(found.as_ref().map(|it| (self.line(it.0), it.1.clone())), expected);
        if let Some((line, _)) = self.marked("// !! other").pop() {
            self.expect(found.and_then(|it| it.2).map(|span| self.line(span)), Some(line));
        }
    }

    fn check(mut self) -> Vec<String> {
        let assumes: Vec<_> =
            self.setting("assumes").iter().flat_map(|it| it.split(", ")).collect();
        let subject = Subject::new(&self.text, self.triple("groups", 1), &assumes);
        let len = self.numbers("len").map_or(64, |it| it[0] as u64);
        let lens = subject
            .contract
            .bindings
            .iter()
            .map(|it| self.numbers(&it.name).map_or(len, |it| it.len() as u64));
        let trial = subject.trial(self.triple("n", 0)[0], lens.collect(), self.triple("extent", 1));
        if self.setting("lone").or(self.setting("only")).is_some() {
            self.try_out(&subject, trial);
        } else {
            self.launch(subject, &trial);
        }
        self.failures
    }

    fn try_out(&mut self, subject: &Subject, trial: Trial) {
        let trial =
            Trial { id: self.triple("lone", 0), data: self.triple("data", 0)[0].into(), ..trial };
        let only = self.setting("wanted").map(|name| Property::named(name).unwrap());
        let wanted = |site: Site| only.is_none_or(|only| site.property == only);
        let interpreter = Interpreter::new(&subject.module, &subject.info, &subject.contract);
        let end = match self.numbers("only") {
            Some(groups) => {
                let groups: Vec<_> = groups.iter().map(|&x| [x as u32, 0, 0]).collect();
                interpreter.run_workgroups(&trial, &groups, &wanted, &mut 100_000).map(drop)
            }
            None => interpreter.run(&trial, &wanted, &mut 10_000),
        };
        self.expect_end(end.err().map(|end| match end {
            End::Fault(it) => {
                let text = format!("{} {} {}", it.site.property, it.invocation[0], it.what);
                (it.site.span, text, it.other.map(|it| it.1))
            }
            end => (Span::UNDEFINED, format!("{end:?}"), None),
        }));
    }

    fn launch(&mut self, subject: Subject, trial: &Trial) {
        let contract = subject.contract.clone();
        let (bindings, start): (Vec<_>, Vec<_>) =
            (0..trial.lens.len()).map(|index| self.bind(&subject, index, trial)).unzip();
        let kernel = Kernel::new(subject.module, subject.info, subject.contract);
        let values = self.marked("// = ");
        let run = |threads: usize| -> (Outcome, Vec<Vec<u8>>) {
            let options = &Options {
                threads,
                zeroed_workgroup_memory: !self.has("options", "unzeroed"),
                finite: self.has("options", "finite"),
                subgroup_size: self.triple("subgroup", 32)[0] as usize,
                trace: (!values.is_empty()).then(|| self.triple("trace", 0)),
                ..Options::default()
            };
            let (mut all, is_scratch) =
                (start.clone(), |index: usize| self.has("scratch", &contract.bindings[index].name));
            let mut marks: Vec<_> = (0..all.len())
                .map(|it| is_scratch(it).then(|| Unwritten::all(all[it].len())))
                .collect();
            let memories = all
                .iter_mut()
                .zip(&mut marks)
                .map(|(bytes, it)| Memory { bytes, unwritten: it.as_mut() });
            let Trial { arguments, lens, plan, .. } = trial;
            let launch = Launch { arguments, lens, plan, bindings: &bindings, options };
            (kernel.run(launch, &mut memories.collect::<Vec<_>>()), all)
        };
        let ((outcome, after), others) = (run(1), [run(2), run(5)]);
        for other in others {
            self.expect((&other.0, &other.1), (&outcome, &after));
        }
        if outcome.fault.is_some() {
            self.expect(&after, &start);
        }
        let warning = outcome.warning.map(|it| ("warning: ", it));
        self.expect_end(outcome.fault.map(|it| ("", it)).or(warning).map(|(level, it)| {
            let who = it.invocation.map_or(String::new(), |id| format!(" {}", id[0]));
            (it.span, format!("{level}{:?}{who} {}", it.kind, it.what), it.other.map(|it| it.1))
        }));
        for (line, value) in values {
            let steps = outcome.trace.iter().filter(|step| self.line(step.span) == line);
            let last = steps.flat_map(|step| &step.sets).last().map(|set| set.1.clone());
            self.expect((line, last), (line, Some(value)));
        }
        for (binding, bytes) in contract.bindings.iter().zip(&after) {
            let Some(expected) = self.numbers(&format!("gives {}", binding.name)) else { continue };
            let ty = element(&binding.resource);
            let number =
                |bytes| scalar::convert(ty, naga::Scalar::F64, scalar::read(bytes, 0, ty.width));
            let found = bytes.chunks(ty.width.into()).map(|it| f64::from_bits(number(it)));
            self.expect(found.take(expected.len()).collect(), expected);
        }
    }

    /// Binding `index`, and the bytes of the memory of that number.
    fn bind(&self, subject: &Subject, index: usize, trial: &Trial) -> (Bound, Vec<u8>) {
        let binding = &subject.contract.bindings[index];
        let (ty, len) = (element(&binding.resource), trial.lens[index]);
        let numbers =
            self.numbers(&binding.name).unwrap_or_else(|| (0..len).map(|it| it as f64).collect());
        let bits = numbers.iter().map(|it| scalar::convert(naga::Scalar::F64, ty, it.to_bits()));
        let bytes: Vec<u8> =
            bits.flat_map(|it| it.to_le_bytes().into_iter().take(ty.width.into())).collect();
        let same =
            self.setting("same").and_then(|it| it.strip_prefix(&format!("{} ", binding.name)));
        let bound = match (&binding.resource, same.and_then(|name| subject.contract.binding(name)))
        {
            (Resource::Buffer(_), None) => Bound::Buffer { memory: index, range: 0..bytes.len() },
            (Resource::Buffer(_), Some((memory, _))) => {
                Bound::Buffer { memory, range: 4..4 + bytes.len() }
            }
            (Resource::Texture(_), _) => {
                let mut globals = subject.module.global_variables.iter().map(|it| it.1);
                let global = globals.find(|it| it.name.as_ref() == Some(&binding.name)).unwrap();
                let format = match subject.module.types[global.ty].inner {
                    TypeInner::Image { class: ImageClass::Storage { format, .. }, .. } => format,
                    _ if self.has("format", "srgb") => StorageFormat::Rgba8Unorm,
                    _ => StorageFormat::R8Unorm,
                };
                let (levels, srgb) = (self.triple("levels", 1)[0], self.has("format", "srgb"));
                let layout = Texture { levels, srgb, ..Texture::new(format, trial.extents[index]) };
                Bound::Texture { memory: index, layout }
            }
            (Resource::Sampler { .. }, _) => {
                let modes = [
                    ("repeat", Address::Repeat),
                    ("mirror", Address::Mirror),
                    ("border", Address::Border),
                ];
                let address = modes.into_iter().find(|it| self.has("sampler", it.0)).map(|it| it.1);
                let linear = self.has("sampler", "linear");
                Bound::Sampler(Sampler {
                    address: [address.unwrap_or_default(); 3],
                    linear_mag: linear,
                    linear_min: linear,
                    linear_mip: linear,
                    compare: [true, false, false],
                    border: [0.25; 4],
                    lod: None,
                })
            }
        };
        (bound, bytes)
    }
}

/// The type in which a case gives the contents of `resource`. For a texture they are bytes.
fn element(resource: &Resource) -> naga::Scalar {
    let Resource::Buffer(layout) = resource else {
        return naga::Scalar { width: 1, ..naga::Scalar::U32 };
    };
    let Type::Scalar(scalar) = layout.element else { unreachable!() };
    let kind = match scalar.integer_range() {
        None => naga::ScalarKind::Float,
        Some(range) if *range.start() < 0 => naga::ScalarKind::Sint,
        Some(_) => naga::ScalarKind::Uint,
    };
    naga::Scalar { kind, width: scalar.size() as u8 }
}
