//! The formats of storage textures that state none.
//!
//! slangc's WGSL, like DXC, takes `RWTexture2D<float2>` as two channels of 32 bits. Its SPIR-V forgets
//! how many there are, so that is put back, as the variable's `Component`.

use serde_json::Value;
use spirv::{Decoration, Op};

use super::registers::variables;

/// Adds the channels of each such texture among the `parameters` of slangc's reflection.
pub(super) fn note_channels(binary: &mut Vec<u32>, parameters: &[&Value]) {
    for (at, (_, _, name)) in variables(binary).into_iter().rev() {
        let name = name.strip_prefix("entryPointParams.").unwrap_or(&name);
        let is_unstated = |it: &&&Value| {
            let shape = it["type"]["baseShape"].as_str().unwrap_or_default();
            it["name"] == name
                && it["format"].is_null()
                && it["type"]["access"].is_string()
                && shape.starts_with("texture")
        };
        if let Some(texture) = parameters.iter().find(is_unstated) {
            let channels = texture["type"]["resultType"]["elementCount"].as_u64().unwrap_or(1);
            let (head, id) = (4 << 16 | Op::Decorate as u32, binary[at - 2]);
            binary
                .splice(at + 1..at + 1, [head, id, Decoration::Component as u32, channels as u32]);
        }
    }
}
