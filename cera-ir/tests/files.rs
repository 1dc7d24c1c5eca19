//! Each shader in `shaders/` is a test. Its comments say what [`cera_ir::report`] prints for it:
//!
//! | comment | meaning |
//! |---|---|
//! | `// has: TEXT` | a line has `TEXT`, and comes after the line that the last `has` found |
//! | `// next: TEXT` | the very next line has `TEXT` |
//! | `// lacks: TEXT` | no line has `TEXT` |
//!
//! Each must also lower to a valid module, which lifts again. That this gives the same bits is tested
//! on a device, by the oracle.

use std::path::Path;

use cera_ir::{Error, Kind, Nest, Target, lift, lower, report, verify};
use naga::valid::{Capabilities, ValidationFlags, Validator};

fn lifted(source: &str) -> Result<Nest, Error> {
    lift(
        &naga::front::wgsl::parse_str(source)
            .unwrap_or_else(|it| panic!("{}", it.emit_to_string(source))),
    )
}

fn check(source: &str) -> Result<(), String> {
    let nest = lifted(source).map_err(|error| error.to_string())?;
    let text = report(&nest, None);
    let (mut lines, mut count) = (text.lines(), 0);
    for (word, wanted) in
        source.lines().filter_map(|line| line.split_once("// ")?.1.split_once(": "))
    {
        let holds = match word {
            "has" => lines.any(|line| line.contains(wanted)),
            "next" => lines.next().is_some_and(|line| line.contains(wanted)),
            "lacks" => !text.contains(wanted),
            _ => continue,
        };
        count += 1;
        if !holds {
            return Err(format!("`{word}: {wanted}` is not true of\n{text}"));
        }
    }
    let module = lower(&nest);
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&module).map_err(|error| format!("lowered, it is invalid: {error:?}"))?;
    lift(&module).map_err(|error| format!("lowered, it does not lift: {error}"))?;
    if count == 0 { Err("it expects nothing".into()) } else { Ok(()) }
}

#[test]
fn each_shader_meets_its_expectations() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders");
    let paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    let faults = paths.iter().filter_map(|path| {
        let fault = check(&std::fs::read_to_string(path).unwrap()).err()?;
        Some(format!("{}: {fault}", path.display()))
    });
    let faults: Vec<String> = faults.collect();
    assert!(!paths.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn calls_that_double_at_each_level_are_refused_before_they_are_inlined() {
    let diamonds = |levels: u32| {
        let functions = (1..=levels).map(|n| format!("fn f{n}() {{ f{0}(); f{0}(); }}", n - 1));
        lifted(&format!(
            "fn f0() {{ workgroupBarrier(); }} {} @compute @workgroup_size(1) fn main() {{ f{levels}(); }}",
            functions.collect::<String>()
        ))
    };
    assert_eq!(diamonds(8).unwrap().op_count(), 256);
    assert!(matches!(diamonds(80), Err(Error::TooLarge)));
}

#[test]
fn the_verifier_names_the_rule_that_is_broken() {
    let sound = lifted(
        "var<workgroup> last: u32;
         @compute @workgroup_size(1) fn main() { for (var i = 0u; i < 9u; i++) { last = i; } }",
    )
    .unwrap();
    let repeat = sound[sound.body].ops[0];
    let Kind::Loop { body, .. } = sound[repeat].kind else { panic!("{sound}") };
    let flag = sound[sound[body].ops[0]].results[0];
    let breaks = |rule: &str, damage: &dyn Fn(&mut Nest)| {
        let mut nest = sound.clone();
        damage(&mut nest);
        assert_eq!(verify(&nest).unwrap_err().rule, rule);
    };
    breaks("a value is used in its scope", &|nest| nest[body].ops.swap(0, 1));
    breaks("a jump has its target's types", &|nest| nest[body].jump.values.clear());
    breaks("a jump has its target's types", &|nest| nest[body].jump.values[0] = flag);
    breaks("an op is in one region", &|nest| nest[sound.body].ops.push(repeat));
    breaks("a jump leaves an enclosing op", &|nest| {
        nest[sound.body].jump.target = Target::After(repeat)
    });
    breaks("a loop is repeated by its body, and by nothing else", &|nest| {
        nest[body].jump.target = Target::Return
    });
    breaks("an op has operands and results of its types", &|nest| {
        let store = nest[body].ops[2];
        nest[store].kind.map_uses(|_| flag);
    });
}
