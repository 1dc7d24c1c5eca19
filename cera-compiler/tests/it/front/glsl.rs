//! GLSL, through shaderc.

use super::Tree;

#[cfg(not(feature = "glsl"))]
#[test]
fn without_the_feature_the_error_says_how_to_get_it() {
    let error = Tree::new(&[("a.comp", "#version 450\nvoid main() {}")]).error("a.comp");
    assert!(error.help[0].contains("--features glsl"), "{error}");
}

#[cfg(feature = "glsl")]
mod with_shaderc {
    use cera_compiler::internal::driver;
    use cera_compiler::internal::naga::{ArraySize, Expression, Handle, Override, TypeInner};

    use super::super::{declared, locals, place, stores};
    use super::Tree;

    #[test]
    fn an_image_with_no_format_has_four_channels_of_32_bits() {
        use cera_compiler::internal::naga::{ImageClass, StorageFormat};
        let source = "#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform writeonly image2D light;
layout(binding = 1) uniform writeonly uimage2D marks;
void main() { imageStore(light, ivec2(0), vec4(0.5)); imageStore(marks, ivec2(0), uvec4(7)); }";
        let module = Tree::new(&[("a.comp", source)]).load("a.comp").module;
        let formats = module.types.iter().filter_map(|(_, ty)| match ty.inner {
            TypeInner::Image { class: ImageClass::Storage { format, .. }, .. } => Some(format),
            _ => None,
        });
        assert!(formats.eq([StorageFormat::Rgba32Float, StorageFormat::Rgba32Uint]));
    }

    #[test]
    fn specialisation_constants_stay_settable() {
        let source = r#"#version 450
#include "x.glsl"
#include "x.glsl"
layout(local_size_x_id = 0, local_size_y = 2, local_size_z_id = 5) in;
layout(constant_id = 0) const uint WIDTH = 64;
layout(constant_id = 1) const int K = 3;
const int K2 = K * 2 + 1;
layout(set = 1, binding = 1) writeonly buffer Y { float y[]; } result;
layout(push_constant) uniform Params { uint n; float scale; };
shared float tile[gl_WorkGroupSize.x];
float scaled(float v) { return v * scale * K2; }
void main() {
    uint i = gl_WorkGroupID.x * gl_WorkGroupSize.x + WIDTH;
    result.y[i] = scaled(x[i]) + tile[0] + K2;
}"#;
        let include = "#pragma once\nlayout(binding = 0) readonly buffer X { float x[]; };";
        let unit = Tree::new(&[("a.comp", source), ("x.glsl", include)]).load("a.comp");
        assert_eq!(unit.dependencies.len(), 2);
        assert_eq!(declared(&unit), ["0.0 x@2", "1.1 result@8"]);
        assert_eq!(locals(&unit)[0], ": K2 = K * 2 + 1");
        assert!(stores(&unit).iter().any(|line| line.starts_with("result.y[i] =")));

        let module = &unit.module;
        let name = |handle: Handle<Override>| module.overrides[handle].name.as_deref().unwrap();
        let entry = &module.entry_points[0];
        let size = entry.workgroup_size_overrides.unwrap().map(|axis| {
            let Expression::Override(handle) = module.global_expressions[axis?] else { panic!() };
            Some(name(handle))
        });
        assert_eq!(
            (size, entry.workgroup_size[1]),
            ([Some("WIDTH"), None, Some("local_size_z")], 2)
        );
        assert_eq!(module.overrides.len(), 3);
        assert!(module.types.iter().any(|(_, ty)| matches!(
            ty.inner,
            TypeInner::Array { size: ArraySize::Pending(length), .. } if name(length) == "WIDTH"
        )));
    }

    #[test]
    fn a_define_sets_a_specialisation_constant_for_the_header_too() {
        let source = "#version 450
//   binding 0: y  f32, read-write [ROWS]
// Dispatch: 1 workgroup
layout(constant_id = 0) const uint ROWS = 2;
layout(binding = 0) buffer Y { float y[]; };
void main() { float kept[ROWS]; kept[ROWS - 1] = y[0]; y[ROWS - 1] = kept[uint(y[0])]; }";
        let tree = Tree::new(&[("a.comp", source)]);
        let rows = |value: Option<&str>| {
            let mut selection = cera_compiler::Selection::default();
            selection.front.defines.extend(value.map(|it| ("ROWS".to_owned(), it.to_owned())));
            let kernel = driver::open(&tree.path("a.comp"), &selection);
            kernel.map(|it| it.contract().definitions[0].value.constant())
        };
        assert_eq!((rows(None).unwrap(), rows(Some("0x5u")).unwrap()), (Some(2), Some(5)));
        for wrong in ["-1", "4294967296", "1.5", "many"] {
            let error = rows(Some(wrong)).unwrap_err().to_string();
            assert!(error.contains(&format!("constant `ROWS` as `{wrong}`")), "{error}");
        }
    }

    #[test]
    #[cfg(feature = "prove")]
    fn a_store_to_a_part_of_a_word_reads_nothing_and_covers_only_that_part() {
        use cera_compiler::internal::prove::{Property, Verdict, prove};

        let source = "#version 450
#extension GL_EXT_shader_16bit_storage : require
//   binding 0: y  u16, write [128]
// Dispatch: 1 workgroup
layout(local_size_x = 64) in;
layout(binding = 0) buffer Y { uint16_t y[]; };
void main() { y[2 * gl_LocalInvocationIndex] = uint16_t(7u); }";
        let tree = Tree::new(&[("a.comp", source)]);
        let kernel = driver::open(&tree.path("a.comp"), &Default::default()).unwrap();
        assert!(kernel.warnings().is_empty(), "{}", kernel.warnings()[0]);
        let report = prove(&kernel, &Default::default()).unwrap();
        assert_ne!(report.verdict_on(Property::Coverage), Verdict::Proved);
        assert_eq!(report.verdict_on(Property::Races), Verdict::Proved);

        let tree = Tree::new(&[("a.comp", &source.replace("2 * gl_LocalInvocationIndex", "0"))]);
        let kernel = driver::open(&tree.path("a.comp"), &Default::default()).unwrap();
        let report = prove(&kernel, &Default::default()).unwrap();
        assert_eq!(report.verdict_on(Property::Races), Verdict::Unknown);
    }

    #[test]
    fn errors_point_at_the_source() {
        let tree = Tree::new(&[
            ("a.comp", "#version 450\n#include \"b.glsl\"\nvoid main() {}"),
            ("b.glsl", "\n  int f() { return missing; }"),
        ]);
        assert_eq!(place(&tree.error("a.comp")), "b.glsl:2:3");
    }

    #[test]
    fn its_warnings_are_the_kernels_unless_they_are_allowed() {
        let source = "#version 450\n// Dispatch: 1 workgroup\n#extension GL_EXT_nothing : warn\nvoid main() {}";
        let allowed = source.replace("warn", "warn // cera: allow(compiler) it is optional");
        let tree = Tree::new(&[("a.comp", source), ("b.comp", &allowed)]);
        let warnings =
            |name| driver::open(&tree.path(name), &Default::default()).unwrap().warnings().clone();
        let [warning] = &warnings("a.comp")[..] else { panic!() };
        assert!(warning.message.contains("GL_EXT_nothing"), "{warning}");
        assert_eq!((place(warning), warnings("b.comp").len()), ("a.comp:3:1".to_owned(), 0));
    }
}
