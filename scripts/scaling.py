"""Measures how `cargo cera build` grows with each dimension of its input, for docs/benchmarks.md.

Usage: python3 scripts/scaling.py target/debug/cargo-cera [DIMENSION...]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]

HEADER = """\
// binding 0: y  u32, read-write  [n]
// binding 1: params  (n, _, _, _)
// Dispatch: ceil(n / 64) workgroups of 64
"""
BINDINGS = """
@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@group(0) @binding(1) var<uniform> params: vec4<u32>;
"""


def each(count: int, text: Callable[[int], str]) -> str:
    return "".join(text(i) + "\n" for i in range(count))


def entry(name: str, body: str) -> str:
    return (
        f"@compute @workgroup_size(64) fn {name}(@builtin(global_invocation_id) id: vec3<u32>) {{\n"
        f"if id.x >= params.x {{ return; }}\nvar a = y[id.x];\n{body}y[id.x] = a;\n}}\n"
    )


def shader(header: str = "", items: str = "", body: str = "") -> Files:
    return {"a.wgsl": HEADER + header + BINDINGS + items + entry("main", body)}


def calls(depth: int, ways: int) -> Files:
    def function(i: int) -> str:
        value = " + ".join(f"f{i + 1}(a + {way}u)" for way in range(ways))
        return f"fn f{i}(a: u32) -> u32 {{ return {value}; }}"

    last = f"fn f{depth}(a: u32) -> u32 {{ return y[a] + params.x; }}\n"
    return shader(items=each(depth, function) + last, body="a = f0(a);\n")


def includes(n: int) -> Files:
    files = {f"{i}.inc": f"const C{i} = {i}u;\n" for i in range(n)}
    return files | shader(items=each(n, lambda i: f'#include "{i}.inc"'))


def bindings(n: int) -> Files:
    return shader(
        each(n, lambda i: f"// binding {i + 2}: x{i}  u32, read  [n]"),
        each(n, lambda i: f"@group(0) @binding({i + 2}) var<storage, read> x{i}: array<u32>;"),
        each(n, lambda i: f"a += x{i}[id.x];"),
    )


def params(n: int) -> Files:
    struct = "struct P { x: u32, n: u32,\n" + each(n, lambda i: f"p{i}: u32,") + "}\n"
    text = shader(items=struct, body=each(n, lambda i: f"a += params.p{i};"))["a.wgsl"]
    text = text.replace("(n, _, _, _)", "P").replace("params: vec4<u32>", "params: P")
    return {"a.wgsl": text}


def definitions(n: int) -> Files:
    def line(i: int) -> str:
        before = "n" if i % 50 == 0 else f"d{i - 1}"
        return f"// Where: d{i} = max({before}, {before} / 2)\n// Requires: d{i} > 0"

    return shader(each(n, line))


# Each dimension's usual size, and a folder of any size.
DIMENSIONS: dict[str, tuple[int, Callable[[int], Files]]] = {
    "statements": (30, lambda n: shader(body=each(n, lambda i: f"a = a * {i}u + id.y;"))),
    "locals": (15, lambda n: shader(body=each(n, lambda i: f"let v{i} = a + {i}u; a ^= v{i};"))),
    "branches": (20, lambda n: shader(body=each(n, lambda i: f"if a == {i}u {{ a += id.y; }}"))),
    "loops": (
        5,
        lambda n: shader(body=each(n, lambda _: "for (var i = 0u; i < params.x; i++) { a += i; }")),
    ),
    "functions": (
        10,
        lambda n: shader(
            items=each(n, lambda i: f"fn f{i}(a: u32) -> u32 {{ return a * params.x + {i}u; }}"),
            body=each(n, lambda i: f"a = f{i}(a);"),
        ),
    ),
    "call depth": (5, lambda n: calls(n, 1)),
    "diamonds of calls": (3, lambda n: calls(n, 2)),
    "defines": (
        20,
        lambda n: shader(
            items=each(n, lambda i: f"#define D{i} {i}u"), body=each(n, lambda i: f"a += D{i};")
        ),
    ),
    "includes": (10, includes),
    "bindings": (2, bindings),
    "params": (10, params),
    "definitions": (2, definitions),
    "variants": (2, lambda n: shader(each(n, lambda i: f"// Variant: v{i} = V={i}"))),
    "entry points": (2, lambda n: shader(items=each(n, lambda i: entry(f"e{i}", "")))),
    "prose": (20, lambda n: shader(each(n, lambda i: f"// Row {i} of y is [a, b], as n is."))),
    "findings": (4, lambda n: shader(each(n, lambda i: f"// Requires: n > 0 && len(x{i}) > 0"))),
    "files": (10, lambda n: {f"{i}.wgsl": shader()["a.wgsl"] for i in range(n)}),
}


def refused() -> dict[str, Files]:
    """Input past a limit. It is made last, as a child's peak memory starts from this process's."""
    doubling = each(40, lambda i: f"#define A{i + 1} A{i} A{i}") + "A40\n"
    return {
        "a file of 5 MiB": shader(items=" " * (5 << 20)),
        "4,000,000 tokens": shader(body=";" * 4_000_000),
        "200,000 brackets": shader(body="(" * 200_000),
        "a function of 30,000 statements": shader(body="a += 1;\n" * 30_000),
        "10,000 bindings": bindings(10_000),
        "a header of 4 MB": shader(each(50_000, lambda _: "// " + "word " * 15)),
        "an include cycle": shader(items='#include "a.wgsl"\n'),
        "a define that refers to itself": shader(items="#define A A\nA\n"),
        "defines that double": shader(items=doubling),
        "defines that double, in Slang": {
            "a.slang": doubling + "[numthreads(1, 1, 1)] void f() {}"
        },
        "defines that double, in GLSL": {"a.comp": doubling + "void main() {}"},
        "a circular `Where:`": shader("// Where: a = b, b = a\n"),
    }


def measure(program: str, files: Files) -> tuple[float, int, int]:
    """The CPU seconds, peak MiB and exit code of one build."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        command = [program, "build", folder, "--no-prove"]
        env = os.environ | {"CERA_CACHE_DIR": cache}
        child = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10, child.returncode


def main() -> None:
    program, *chosen = sys.argv[1:]
    print("| dimension | usual | 1× | 10× | 100× |\n|---|---|---|---|---|")
    for name in chosen or DIMENSIONS:
        usual, files = DIMENSIONS[name]
        cells = []
        for factor in (1, 10, 100):
            seconds, mib, code = measure(program, files(usual * factor))
            failed = "" if code == int(name == "findings") else f" (exit {code})"
            cells.append(f"{seconds:.2f} s, {mib} MiB{failed}")
        print(f"| {name} | {usual} | {' | '.join(cells)} |", flush=True)
    for name, folder in () if chosen else refused().items():
        seconds, _, code = measure(program, folder)
        print(f"{name}: exit {code} after {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
