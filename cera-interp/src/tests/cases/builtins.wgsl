// Operands go through these functions, so that naga cannot fold them.
enable f16;
enable wgpu_f64;
enable wgpu_int16;
fn u(a: u32) -> u32 { return a; }
fn i(a: i32) -> i32 { return a; }
fn f(a: f32) -> f32 { return a; }
fn v(x: f32, y: f32, z: f32) -> vec3f { return vec3(x, y, z); }

// case: integers
@compute @workgroup_size(1) fn main() {
    let wraps = u(4294967295u) + 2u; // = 1
    let negative = u(1u) - 2u; // = 4294967295
    let product = i(-65536) * 65537; // = -65536
    let quotients = vec2(i(-7), 7) / 2; // = (-3, 3)
    let remainders = vec2(i(-7), 7) % vec2(2, -2); // = (-1, 1)
    let by_zero = vec2(7u / u(0u), 7u % u(0u)); // = (7, 0)
    let least = i(-2147483647) - 1; // = -2147483648
    let overflows = vec4(least / i(-1), least % i(-1), -least, abs(least)); // = (-2147483648, 0, -2147483648, -2147483648)
    let shifts = vec3(i(-8) >> 1u, i(1) << u(33u), i(1) << 31u); // = (-4, 2, -2147483648)
    let order = vec4(i(-1) < 0, u(4294967295u) < 1u, i(2) <= 2, i(-3) >= 2); // = (true, false, true, false)
    let logic = vec3(~u(5u) & 15u, u(5u) | 2u, u(5u) ^ 1u); // = (10, 7, 4)
    let limits = vec4(min(i(-1), 1), max(i(-1), 1), clamp(i(-9), -2, 2), sign(i(-9))); // = (-1, 1, -2, -1)
    let dots = dot(vec2(i(-2), 3), vec2(4, 5)); // = 7
    let truths = vec3(all(order), any(order), !order.x); // = (false, true, false)
    let picked = select(vec4(1), vec4(2), order); // = (2, 1, 2, 1)
}

// case: bits
@compute @workgroup_size(1) fn main() {
    let ones = countOneBits(i(-2)); // = 31
    let leading = countLeadingZeros(vec2(u(0u), 1u)); // = (32, 31)
    let trailing = countTrailingZeros(vec2(u(0u), 8u)); // = (32, 3)
    let reversed = reverseBits(u(3u)); // = 3221225472
    let first = firstLeadingBit(vec4(i(0), -1, -5, 9)); // = (-1, -1, 2, 3)
    let unsigned = firstLeadingBit(vec2(u(0u), 4294967295u)); // = (4294967295, 31)
    let last = firstTrailingBit(vec2(i(0), 12)); // = (-1, 2)
    let field = extractBits(vec2(i(0xf0), 0x70), 4u, 4u); // = (-1, 7)
    let clipped = vec3(extractBits(u(0xf0000000u), u(28u), 9u), extractBits(u(7u), u(40u), 1u), extractBits(u(7u), 0u, 32u)); // = (15, 0, 7)
    let inserted = vec2(insertBits(u(0xffu), 0x12u, 4u, 4u), insertBits(u(1u), 3u, u(31u), 5u)); // = (47, 2147483649)
    let halves = bitcast<vec2h>(u(0xc0003c00u)); // = (1.0, -2.0)
    let word = bitcast<u32>(halves.yx); // = 1006682112
    let one = bitcast<u32>(f(1.0)); // = 1065353216
}

// case: other widths
@compute @workgroup_size(1) fn main() {
    let wide = u64(u(4294967295u)) * 4294967295lu; // = 18446744065119617025
    let extended = i64(i(-5)) << 40u; // = -5497558138880
    let narrowed = u32(wide); // = 1
    let short = u16(u(65535u)) + u16(2u); // = 1
    let signed_short = i32(i16(i(40000)) / i16(2)); // = -12768
    let half = f16(f(2049.0)) + 1.0h; // = 2048.0
    let huge = f16(f(1e6)); // = inf
    let double = f64(f(1.0)) / 3.0lf; // = 0.3333333333333333
    let saturated = u32(vec2(f(1e10), -3.0).x); // = 4294967040
    let truncated = vec4i(vec4(f(-2.9), 2.9, -1e20, 1e20)); // = (-2, 2, -2147483648, 2147483520)
    let nothing = u32(f(-3.0)); // = 0
    let rounded = f32(u(16777217u)); // = 16777216.0
    let from_bool = vec2f(vec2(bool(f(-0.0)), bool(i(2)))); // = (0.0, 1.0)
}

// case: floats
@compute @workgroup_size(1) fn main() {
    let a = vec4(f(-2.5), -0.25, 0.5, 1.5);
    let r = round(a); // = (-2.0, -0.0, 0.0, 2.0)
    let fl = floor(a); // = (-3.0, -1.0, 0.0, 1.0)
    let ce = ceil(a); // = (-2.0, -0.0, 1.0, 2.0)
    let fr = fract(a); // = (0.5, 0.75, 0.5, 0.5)
    let sa = saturate(a); // = (0.0, 0.0, 0.5, 1.0)
    let st = step(vec4(0.5), a); // = (0.0, 0.0, 1.0, 1.0)
    let sm = smoothstep(vec4(0.0), vec4(2.0), a); // = (0.0, 0.0, 0.15625, 0.84375)
    let mi = mix(a, vec4(0.5), 0.25); // = (-1.75, -0.0625, 0.5, 1.25)
    let si = sign(vec3(a.xz, 0.0)); // = (-1.0, 1.0, 0.0)
    let re = a % 1.0; // = (-0.5, -0.25, 0.5, 0.5)
    let mo = modf(a.xw); // = { fract: (-0.5, 0.5), whole: (-2.0, 1.0) }
    let fx = frexp(vec3(f(-12.0), 0.0, 1e-40)); // = { fract: (-0.75, 0.0, 0.54444885), exp: (4, 0, -132) }
    let ld = ldexp(a.zw, vec2(3, -1)); // = (4.0, 0.75)
    let fused = fma(f(4097.0), 4097.0, -16785408.0); // = 1.0
    let powers = vec4(exp(f(1.0)), exp2(f(3.0)), log(f(2.0)), log2(f(0.25))); // = (2.7182817, 8.0, 0.6931472, -2.0)
    let roots = vec4(sqrt(f(9.0)), inverseSqrt(f(4.0)), pow(f(2.0), 10.0), pow(f(-2.0), 2.0)); // = (3.0, 0.5, 1024.0, NaN)
    let circle = vec4(sin(f(1.0)), cos(f(1.0)), tan(f(1.0)), atan2(f(1.0), -1.0)); // = (0.84147096, 0.5403023, 1.5574077, 2.3561945)
    let arcs = vec3(asin(f(0.5)), acos(f(0.5)), atan(f(1.0))); // = (0.5235988, 1.0471976, 0.7853982)
    let hyperbola = vec3(sinh(f(1.0)), cosh(f(1.0)), tanh(f(1.0))); // = (1.1752012, 1.5430807, 0.7615942)
    let areas = vec3(asinh(f(1.0)), acosh(f(2.0)), atanh(f(0.5))); // = (0.8813736, 1.316958, 0.54930615)
    let angles = vec2(degrees(f(1.0)), radians(f(180.0))); // = (57.29578, 3.1415927)
    let coarse = quantizeToF16(f(2049.0)); // = 2048.0
    let nan = roots.w;
    let unordered = vec3(nan == nan, nan != nan, nan <= nan); // = (false, true, false)
    let numbers = vec2(max(nan, 1.0), min(1.0, nan)); // = (1.0, 1.0)
}

// case: geometry
@compute @workgroup_size(1) fn main() {
    let sizes = vec3(length(v(2.0, 3.0, 6.0)), distance(v(1.0, 1.0, 1.0), vec3(4.0, 5.0, 1.0)), length(f(-2.0))); // = (7.0, 5.0, 2.0)
    let unit = normalize(v(3.0, 0.0, -4.0)); // = (0.6, 0.0, -0.8)
    let across = cross(v(1.0, 2.0, 3.0), vec3(4.0, 5.0, 6.0)); // = (-3.0, 6.0, -3.0)
    let up = v(0.0, 1.0, 0.0);
    let bounced = reflect(v(1.0, -2.0, 3.0), up); // = (1.0, 2.0, 3.0)
    let facing = faceForward(v(1.0, 2.0, 3.0), up, up); // = (-1.0, -2.0, -3.0)
    let through = refract(v(0.0, -1.0, 0.0), up, 0.5); // = (0.0, -1.0, 0.0)
    let total = refract(v(1.0, 0.0, 0.0), up, 2.0); // = (0.0, 0.0, 0.0)
    let m = mat2x3(v(1.0, 2.0, 3.0), vec3(4.0, 5.0, 6.0));
    let turned = transpose(m); // = [(1.0, 4.0), (2.0, 5.0), (3.0, 6.0)]
    let right = m * vec2(1.0, 10.0); // = (41.0, 52.0, 63.0)
    let left = vec3(1.0, 10.0, 100.0) * m; // = (321.0, 654.0)
    let square = turned * m; // = [(14.0, 32.0), (32.0, 77.0)]
    let scaled = 2.0 * square - square * 0.5; // = [(21.0, 48.0), (48.0, 115.5)]
    let area = determinant(square); // = 54.0
    let volume = determinant(mat3x3(m[0], m[1], across)); // = 54.0
    let four = determinant(mat4x4(f(2.0), 0, 1, 3, 1, 4, 0, 1, 0, 2, 5, 1, 3, 1, 1, 2)); // = -96.0
}

// case: packing
@compute @workgroup_size(1) fn main() {
    let a = vec4(f(-2.0), 0.0, 0.2, 1.0);
    let levels = unpack4xU8(pack4x8unorm(a)); // = (0, 0, 51, 255)
    let signed_levels = unpack4xI8(pack4x8snorm(a)); // = (-127, 0, 25, 127)
    let words = vec3(pack2x16unorm(a.zw), pack2x16snorm(a.xw), pack2x16float(a.wx)); // = (4294914867, 2147450881, 3221240832)
    let back = unpack2x16unorm(words.x); // = (0.2, 1.0)
    let least = unpack2x16snorm(u(0x7fff8000u)); // = (-1.0, 1.0)
    let floats = unpack2x16float(words.z); // = (1.0, -2.0)
    let bytes = unpack4x8unorm(u(0xff003300u)); // = (0.0, 0.2, 0.0, 1.0)
    let signed_bytes = unpack4x8snorm(u(0x7f008180u)); // = (-1.0, -1.0, 0.0, 1.0)
    let cut = unpack4xI8(pack4xI8(vec4(i(-1), 257, -200, 5))); // = (-1, 1, 56, 5)
    let clamped = unpack4xI8(pack4xI8Clamp(vec4(i(-1), 257, -200, 5))); // = (-1, 127, -128, 5)
    let unsigned = vec2(pack4xU8(vec4(u(257u), 0u, 0u, 1u)), pack4xU8Clamp(vec4(u(257u), 0u, 0u, 0u))); // = (16777217, 255)
    let dots = vec2(dot4I8Packed(u(0xff02u), 0x0303u), i32(dot4U8Packed(u(0xff02u), 0x0303u))); // = (3, 771)
}
