//! Tells one version of shaderc from another.
//!
//! It has no call for that, and the number in the SPIR-V's header is the same from glslang 12 to 16.
//! So a version is known by its *handwriting*: a digest of what it makes of one fixed shader.

use std::sync::OnceLock;

use shaderc::{CompileOptions, Compiler, EnvVersion, ShaderKind, TargetEnv};

use crate::store::sha256;

/// A little of everything whose code a new version may write otherwise.
const SAMPLE: &str = r#"#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint WIDTH = 4;
struct Item { vec3 place; mat2 turn; float16_t weights[2]; uint8_t kind; };
layout(binding = 0, scalar) readonly buffer Items { Item items[]; };
layout(binding = 1) coherent buffer Totals { uint count; vec4 totals[]; };
layout(binding = 2, r32f) uniform writeonly image2D picture;
layout(push_constant, row_major) uniform Params { mat3 view; int mode; bool flips; };
shared float tile[WIDTH * 2 + 1];
const float STEPS[3] = {0.5, sqrt(2.0), 1.0 / 3.0};

float weigh(const Item item, inout int rest) {
    switch (rest-- % 3) {
    case 0: return length(view * item.place);
    case 1: rest >>= 1;
    default: return flips && item.kind > 1 ? determinant(item.turn) : float(item.weights[rest & 1]);
    }
}

void main() {
    uint at = gl_GlobalInvocationID.x;
    int rest = mode;
    precise float sum = 0.0;
    [[unroll]] for (uint i = 0; i < gl_WorkGroupSize.x; i++) {
        if (i >= items.length() || rest < 0) continue;
        sum += weigh(items[at + i], rest) * STEPS[i % 3];
    }
    tile[at % WIDTH] = subgroupAdd(sum);
    memoryBarrierShared();
    barrier();
    do totals[at].zx += vec2(mix(tile[0], sum, at == 0)); while (atomicAdd(count, 1) < WIDTH);
    imageStore(picture, ivec2(at, findMSB(rest)), vec4(unpackHalf2x16(at), mod(sum, 2.0), 1));
}
"#;

/// The name of this shaderc in a stored output.
pub(super) fn tool() -> &'static str {
    static TOOL: OnceLock<String> = OnceLock::new();
    TOOL.get_or_init(|| {
        let written = sample().unwrap_or_else(|error| error.to_string().into_bytes());
        format!("shaderc, handwriting {}", &sha256(&written)[..8])
    })
}

fn sample() -> shaderc::Result<Vec<u8>> {
    let mut settings = CompileOptions::new()?;
    settings.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_1 as u32);
    settings.set_generate_debug_info();
    let compiled = Compiler::new()?.compile_into_spirv(
        SAMPLE,
        ShaderKind::Compute,
        "0",
        "main",
        Some(&settings),
    )?;
    Ok(compiled.as_binary_u8().to_vec())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sample_compiles() {
        assert!(super::sample().unwrap().len() > 4000);
    }
}
