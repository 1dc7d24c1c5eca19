-- A session with a shader in each language, as `.ci/editor` runs it.

local HEADER = [[
// binding 0: y  f32, write  [n]
// binding 1: params  (n, _, _, _)
// Dispatch: ceil(n / 64) workgroups of 64
]]

-- Each has no guard, and is right only if 64 divides n.
local SHADERS = {
  ["fill.wgsl"] = [[
#include "level.wgsl"
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<uniform> params: vec4<u32>;
@compute @workgroup_size(64)
fn fill(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] = level(); }
]],
  ["fill.slang"] = [=[
import level;
[[vk::binding(0)]] RWStructuredBuffer<float> y;
[[vk::binding(1)]] ConstantBuffer<uint4> params;
[shader("compute")] [numthreads(64, 1, 1)]
void fill(uint3 id : SV_DispatchThreadID) { y[id.x] = level() + params.x; }
]=],
  ["fill.comp"] = [[
#version 450
#extension GL_GOOGLE_include_directive : require
#include "level.glsl"
layout(local_size_x = 64) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) uniform P { uvec4 params; };
void main() { y[gl_GlobalInvocationID.x] = level() + params.x; }
]],
}
local INCLUDES = {
  ["fill.wgsl"] = { "level.wgsl", "fn level() -> f32 { /* 🌊 é */ return 1.0; }" },
  ["fill.slang"] = { "level.slang", "float level() { return 1.0; }" },
  ["fill.comp"] = { "level.glsl", "float level() { return 1.0; }" },
}

local function open(name, text)
  local file = assert(io.open(name, "wb"))
  file:write("\u{feff}" .. text:gsub("\n", "\r\n"))
  file:close()
  vim.cmd.edit(name)
  local buffer = vim.api.nvim_get_current_buf()
  assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = buffer }) > 0 end), name)
  return buffer
end

-- Waits for a finding with these words, or with no words for there to be none.
local function await(buffer, words)
  local found
  local function look()
    local all = vim.diagnostic.get(buffer)
    found = words and vim.iter(all):find(function(it) return it.message:find(words, 1, true) end)
    return found ~= nil or (not words and #all == 0)
  end
  assert(vim.wait(60000, look), ("%s: %s"):format(words, vim.inspect(vim.diagnostic.get(buffer))))
  return found
end

local function quick_fix(finding)
  vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
  vim.lsp.buf.code_action({ apply = true })
  await(0)
end

local function await_hover(pattern)
  local text
  local function look()
    local at = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = 0, character = 5 } }
    local _, answer = next(assert(vim.lsp.buf_request_sync(0, "textDocument/hover", at, 60000)))
    text = answer.result and answer.result.contents.value or ""
    return text:find(pattern) ~= nil
  end
  assert(vim.wait(60000, look, 200), text)
end

for name, code in pairs(SHADERS) do
  local include = open(unpack(INCLUDES[name]))
  local shader = open(name, HEADER .. code)
  await_hover("%[n%]")

  vim.cmd("1s/write/read/")
  quick_fix(await(shader, "is only read"))
  assert(vim.fn.getline(1) == "// binding 0: y  f32, write  [n]")

  vim.api.nvim_buf_call(include, function() vim.cmd("s/1.0/tide/") end)
  local finding = await(include, "tide")
  await(shader, "in " .. INCLUDES[name][1] .. ":1")
  local marked = vim.api.nvim_buf_get_text(include, 0, finding.col, 0, finding.end_col, {})[1]
  assert(marked == "tide" or name == "fill.comp", marked)
  vim.api.nvim_buf_call(include, function() vim.cmd("s/tide/1.0/") end)
  await(include)
  await(shader)

  vim.cmd("silent write")
  quick_fix(await(shader, "bounds refuted"))
  assert(vim.fn.getline(4):find("^// Requires: "), vim.fn.getline(4))
  vim.cmd("silent write")
  await_hover("bounds +proved")
  print(name .. ": ok\n")
end
