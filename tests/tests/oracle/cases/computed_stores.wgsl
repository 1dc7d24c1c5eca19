// Stores at computed indices to an invocation's own vectors, matrices and arrays in structs.

struct Stack { items: array<u32, 4>, len: u32, marks: vec2<u32> }

@group(0) @binding(1) var<storage, read_write> y: array<u32>;
override FIRST = 1u;
var<private> kept = Stack(array(9, 8, 7, 6), 1, vec2(5));
var<private> flags: vec3<bool>;

fn push(stack: ptr<function, Stack>, item: u32) {
    (*stack).items[(*stack).len % 4] = item;
    (*stack).marks[item % 2] += 1;
    (*stack).len++;
}

fn digest(stack: Stack) -> u32 {
    let items = vec4(stack.items[0], stack.items[1], stack.items[2], stack.items[3]);
    return dot(items, vec4<u32>(1, 3, 5, 7)) + dot(stack.marks, vec2<u32>(11, 13)) + stack.len;
}

@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = 8 * id.x;
    var counts = vec4<u32>(1, 2, 3, 4);
    var rows: array<vec2<u32>, 3>;
    var turn = mat3x2<f32>(1, 2, 3, 4, 5, 6);
    var stack = Stack(array(1, 2, 3, 4), 2, vec2(0));
    var stacks: array<Stack, 2>;
    counts[FIRST] = 20;
    for (var i = 0u; i < y[at] % 7; i++) {
        let k = id.x + i;
        counts[i32(k % 4)] += k;
        rows[k % 3][k % 2] = i + 1;
        turn[k % 3] = turn[0].yx + 1;
        turn[i % 3][k % 2] += 2;
        turn[(k + 1) % 3].y = f32(i);
        turn[2][i % 2] = f32(k);
        flags[k % 3] = !flags[i % 3];
        kept.items[k % 4] += i;
        push(&stack, k);
        stacks[k % 2].items[i % 4] = k;
    }
    y[at] = dot(counts, vec4<u32>(1, 3, 5, 7));
    y[at + 1] = dot(rows[0] + 3 * rows[1] + 5 * rows[2], vec2<u32>(1, 7));
    y[at + 2] = u32(dot(turn * vec3(1.0, 3.0, 5.0), vec2(1.0, 7.0)));
    y[at + 3] = dot(vec3<u32>(flags), vec3<u32>(1, 2, 4));
    y[at + 4] = digest(kept);
    y[at + 5] = digest(stack);
    y[at + 6] = digest(stacks[0]) + 17 * digest(stacks[1]);
}
