// node tint.cjs DAWN_NODE FILE...
//
// Has Dawn make a pipeline of each WGSL file, on its backend that needs no GPU, and fails if any is
// refused. A file's first line is a comment with the pipeline's overrides, as JSON.

const { readFileSync } = require('node:fs');
const { resolve } = require('node:path');

const [library, ...paths] = process.argv.slice(2);
const dawn = require(resolve(library));
Object.assign(globalThis, dawn.globals);
// Dawn stops working once this is collected.
const gpu = dawn.create(['backend=null']);

// That backend has only the default limits, beyond which the runtime itself refuses a kernel.
const BEYOND_LIMIT = /^(Entry-point uses workgroup_size|The total (use of|number of) workgroup).* maximum allowed/;

async function refusal(device, code) {
  const constants = JSON.parse(code.slice('//'.length, code.indexOf('\n')));
  device.pushErrorScope('internal');
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ code });
  device.createComputePipeline({ layout: 'auto', compute: { module, constants } });
  const errors = [await device.popErrorScope(), await device.popErrorScope()];
  return errors.find(Boolean)?.message;
}

async function main() {
  const adapter = await gpu.requestAdapter();
  const requiredFeatures = ['shader-f16', 'subgroups'];
  const device = await adapter.requestDevice({ requiredFeatures });
  let [refused, beyond] = [0, 0];
  for (const path of paths) {
    const before = process.cpuUsage();
    const message = await refusal(device, readFileSync(path, 'utf8'));
    const { user, system } = process.cpuUsage(before);
    console.log(`${Math.round((user + system) / 1000)} ms ${path}`);
    if (BEYOND_LIMIT.test(message)) {
      beyond += 1;
    } else if (message !== undefined) {
      console.error(`REFUSED ${path}\n${message}`);
      refused = 1;
    }
  }
  if (beyond > 0) {
    console.error(`tint: ${beyond} texts are valid, and need more than WebGPU's default limits`);
  }
  process.exit(refused);
}

// A promise that never settles must not pass for success.
process.exitCode = 2;
main();
