//! Names for the values that only the host knows.

use std::collections::BTreeSet;

use cera_contract::{BufferLayout, Contract, Resource, Type};
use cera_ir::index::Atom;

use crate::algebra::{Algebra, Role};
use crate::model::{Memory, Model};

/// The names that a header has so far.
pub struct Names {
    taken: BTreeSet<String>,
    /// The name of each binding, and of a texture's axes with the width first.
    bindings: Vec<(String, Vec<&'static str>)>,
    /// The host's values.
    pub hosts: Vec<Atom>,
}

impl Names {
    /// `reserved` are the code's constants, which a header can name too.
    pub fn new(contract: &Contract, reserved: &[String]) -> Self {
        let fields = contract.param_fields().iter().map(|it| &it.name);
        let bindings = contract.bindings.iter().map(|it| &it.name);
        // A header that has the name of a uniform's member would make that uniform the params.
        let members = contract.bindings.iter().flat_map(|binding| match binding.buffer() {
            Some(BufferLayout { element: Type::Struct(whole), code_stride: None, .. }) => {
                &whole.fields[..]
            }
            _ => &[],
        });
        let fields = fields.chain(members.map(|it| &it.name));
        let all = fields.chain(bindings).chain(contract.overrides.iter().map(|it| &it.name));
        let words = ["params", "workgroups", "len", "min", "max", "ceil", "rem", "trunc", "from"];
        let bindings = contract.bindings.iter().map(|binding| match &binding.resource {
            Resource::Texture(it) => {
                (binding.name.clone(), it.dimension.axes().iter().rev().copied().collect())
            }
            _ => (binding.name.clone(), Vec::new()),
        });
        let taken = all.chain(reserved).cloned().chain(words.map(String::from)).collect();
        Names { taken, bindings: bindings.collect(), hosts: Vec::new() }
    }

    /// Takes `name`, unless it is taken.
    pub fn claim(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_owned())
    }

    /// Takes the first of `wishes` that is free, or else the first with a number.
    pub fn take(&mut self, wishes: &[&str]) -> String {
        let numbered = (2..).map(|number| format!("{}{number}", wishes[0]));
        let mut all = wishes.iter().map(|&it| it.to_owned()).chain(numbered);
        all.find(|name| self.claim(name)).expect("the numbers have no end")
    }

    /// A new value of the host's.
    pub fn host(&mut self, algebra: &mut Algebra, wishes: &[&str]) -> Atom {
        let atom = algebra.free(Role::Symbol(self.take(wishes), None), None);
        self.hosts.push(atom);
        atom
    }

    /// Makes each measured size that has no name yet a value of the host's.
    pub fn name_measured(&mut self, model: &mut Model) {
        for (memory, atom) in model.measured.clone() {
            if !self.hosts.contains(&atom) {
                let name = self.of_size(model, memory);
                model.algebra.rename(atom, name);
                self.hosts.push(atom);
            }
        }
    }

    fn of_size(&mut self, model: &Model, memory: Memory) -> String {
        let (name, axes) = &self.bindings[memory.place().expect("only a binding is measured")];
        let (short, long) = match memory {
            Memory::Texture(_, axis) => (axes[axis], format!("{name}_{}", axes[axis])),
            _ => ("n", format!("{name}_len")),
        };
        let is_alone = model.measured.iter().all(|it| it.0.place() == memory.place());
        self.take(&[short, &long][usize::from(!is_alone)..])
    }

    /// The param that has one of the names `wishes`, or else the only count that the code ignores.
    pub fn param_for(&self, model: &mut Model, wishes: &[String]) -> Option<(Atom, String)> {
        let params = || model.algebra.symbols().filter(|it| !self.hosts.contains(&it.0));
        let is_count = |name: &str| {
            ["n_", "num_"].iter().any(|start| name.starts_with(start))
                || ["rows", "_count"].iter().any(|end| name.ends_with(end))
        };
        let mut ignored = params().filter(|it| !model.read.contains(&it.0) && is_count(it.1));
        let only = ignored.next().filter(|_| ignored.next().is_none());
        let named = params().find(|it| wishes.iter().any(|wish| wish == it.1));
        let (atom, name) = named.or(only).map(|(atom, name)| (atom, name.to_owned()))?;
        model.read.insert(atom);
        Some((atom, name))
    }

    /// Whether `atom` is named as the distance between rows is, which may be more than their length.
    pub fn is_stride(&self, algebra: &Algebra, atom: Atom) -> bool {
        let Some(Role::Symbol(name, _)) = algebra.role(atom) else { return false };
        let name = name.to_lowercase();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        ["stride", "pitch", "step"].iter().any(|word| name.contains(word))
            || ["lda", "ldb", "ldc", "ld", "nb", "s"].contains(&stem)
    }
}

/// What people call the number of values that a variable called `name` takes.
pub fn counts_of(name: &str) -> Vec<String> {
    let endings = ["_idx", "_index", "_id"].iter();
    let stem = endings.fold(name, |name, end| name.strip_suffix(end).unwrap_or(name));
    let is_vague = [
        "id",
        "idx",
        "index",
        "gid",
        "tid",
        "wid",
        "thread",
        "invocation",
        "workgroup",
        "group",
        "global",
        "local",
        "block",
        "wg",
        "wgid",
        "tile",
    ];
    if stem.starts_with('_')
        || stem.starts_with("gl_")
        || stem.to_lowercase().ends_with("id")
        || stem.len() < 2
        || is_vague.contains(&stem)
        || stem.contains('.')
    {
        return Vec::new();
    }
    if stem.rsplit('_').next().is_some_and(|word| word.len() < 3)
        || stem.ends_with(|c: char| c.is_ascii_digit())
    {
        return vec![format!("n_{stem}")];
    }
    let is_hissed = ["s", "x", "ch", "sh"].iter().any(|end| stem.ends_with(end));
    let many = format!("{stem}{}", if is_hissed { "es" } else { "s" });
    let [n, num, short] = ["n_", "num_", "n"].map(|start| format!("{start}{many}"));
    vec![many, n, num, short, format!("{stem}_count")]
}
