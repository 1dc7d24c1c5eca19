//! Random expressions. The first operand of each operator is never a constant.

use super::program::Writer;
use super::types::{BOOL, Kind, Type, UINT};
use crate::Language::{Glsl, Slang, Wgsl};

/// The most that a stored float may be. Each level of an expression multiplies by one at most, so all
/// results stay far below 2^24, and are exact.
const LARGEST: u32 = 7;

impl Writer {
    /// A value of `ty` from its `parts`.
    pub fn compose(&self, ty: &Type, parts: &[String]) -> String {
        match (ty, self.language) {
            (Type::Array(..), Slang) => format!("{{ {} }}", parts.join(", ")),
            _ => format!("{}({})", self.name_of(ty), parts.join(", ")),
        }
    }

    pub fn constant(&mut self, ty: &Type) -> String {
        let bits = if self.rng.bool() { self.rng.u32(..12) } else { self.rng.u32(..) };
        match ty {
            Type::Num(Kind::Float, 1) => format!("({}.0)", self.rng.i32(-4..=4)),
            Type::Num(Kind::Int, 1) if self.language == Wgsl => {
                format!("({}i)", bits.cast_signed() | 1)
            }
            Type::Num(Kind::Int, 1) => format!("({})", bits.cast_signed() | 1),
            Type::Num(Kind::Uint, 1) => format!("{bits}u"),
            Type::Num(Kind::Bool, 1) => self.rng.bool().to_string(),
            _ => {
                let parts: Vec<String> =
                    ty.parts().iter().map(|part| self.constant(part)).collect();
                self.compose(ty, &parts)
            }
        }
    }

    /// Picks a part of `whole`, by a fixed or a computed index.
    pub fn step(&mut self, whole: &Type, at: usize, depth: u32) -> String {
        match whole {
            Type::Struct(_) => format!(".m{at}"),
            _ if depth > 0 && self.one_in(3) => {
                format!("[{} % {}u]", self.expression(&UINT, depth - 1), whole.parts().len())
            }
            Type::Num(..) => format!(".{}", ['x', 'y', 'z', 'w'][at]),
            _ => format!("[{at}]"),
        }
    }

    /// A part of some variable that is a `ty`.
    fn place(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let holders: Vec<_> = self.scope.iter().filter(|it| it.ty.holds(ty)).cloned().collect();
        let variable = (!holders.is_empty()).then(|| self.pick(&holders))?;
        let (mut text, mut whole) = (variable.text, variable.ty);
        while whole != *ty {
            let parts: Vec<_> =
                whole.parts().into_iter().enumerate().filter(|(_, part)| part.holds(ty)).collect();
            let (at, part) = self.pick(&parts);
            text += &self.step(&whole, at, depth);
            whole = part;
        }
        Some(text)
    }

    /// An expression that may be kept in a variable.
    pub fn stored(&mut self, ty: &Type) -> String {
        let depth = self.rng.u32(1..4);
        match ty {
            Type::Num(Kind::Float, _) => {
                let value = self.expression(ty, depth);
                self.small(ty, &value)
            }
            Type::Num(..) => self.expression(ty, depth),
            &Type::Matrix(count, len) if self.rng.bool() => {
                let (value, column) = (self.matrix(count, len, 1), Type::Num(Kind::Float, len));
                let columns: Vec<String> =
                    (0..count).map(|at| self.small(&column, &format!("({value})[{at}]"))).collect();
                self.compose(ty, &columns)
            }
            _ => self.place(ty, 1).filter(|_| !self.one_in(4)).unwrap_or_else(|| {
                let parts: Vec<String> = ty.parts().iter().map(|part| self.leaf(part)).collect();
                self.compose(ty, &parts)
            }),
        }
    }

    fn small(&self, ty: &Type, value: &str) -> String {
        format!("clamp({value}, {0}(-{LARGEST}.0), {0}({LARGEST}.0))", self.name_of(ty))
    }

    /// A variable's part, or a value that is made of such parts.
    fn leaf(&mut self, ty: &Type) -> String {
        if *ty == BOOL {
            return format!("((hash & {}u) != 0u)", 1 << self.rng.u32(8..31));
        }
        self.place(ty, 0).filter(|_| ty.parts().is_empty() || !self.one_in(4)).unwrap_or_else(
            || {
                let parts: Vec<String> = ty.parts().iter().map(|part| self.leaf(part)).collect();
                self.compose(ty, &parts)
            },
        )
    }

    /// The second operand of an operator.
    fn other(&mut self, ty: &Type, depth: u32) -> String {
        if self.one_in(4) { self.constant(ty) } else { self.expression(ty, depth) }
    }

    /// An expression of a scalar or a vector type.
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        let (&Type::Num(kind, len), Some(below)) = (ty, depth.checked_sub(1)) else {
            return self.leaf(ty);
        };
        let (name, of) = (self.name_of(ty), |kind| Type::Num(kind, len));
        match self.rng.u32(..12) {
            0 => self.place(ty, depth).unwrap_or_else(|| self.leaf(ty)),
            1 => {
                let wide = self.rng.u32(2..=4);
                let picks: String = (0..len)
                    .map(|_| ['x', 'y', 'z', 'w'][self.rng.usize(..wide as usize)])
                    .collect();
                format!("({}).{picks}", self.expression(&Type::Num(kind, wide), below))
            }
            2 => {
                let (condition, a, b) = (
                    self.expression(&BOOL, below),
                    self.expression(ty, below),
                    self.other(ty, below),
                );
                if self.language == Wgsl {
                    format!("select({b}, {a}, {condition})")
                } else {
                    format!("({condition} ? {a} : {b})")
                }
            }
            3 => {
                let (condition, a, b) = (
                    self.expression(&of(Kind::Bool), below),
                    self.expression(ty, below),
                    self.other(ty, below),
                );
                match self.language {
                    Wgsl => format!("select({b}, {a}, {condition})"),
                    Glsl => format!("mix({b}, {a}, {condition})"),
                    Slang => format!("select({condition}, {a}, {b})"),
                }
            }
            4 => {
                let from = self.pick(&[Kind::Float, Kind::Int, Kind::Uint, Kind::Bool]);
                let (value, own) = (self.expression(&of(from), below), self.name_of(&of(from)));
                match (from, kind) {
                    (Kind::Float, Kind::Uint) => format!("{name}(abs({value}))"),
                    (Kind::Int | Kind::Uint, Kind::Float) => {
                        format!("{name}({value} & {own}({LARGEST}))")
                    }
                    _ => format!("{name}({value})"),
                }
            }
            _ => match kind {
                Kind::Float => self.float(len, below),
                Kind::Bool => self.boolean(len, below),
                _ => self.integer(kind, len, below),
            },
        }
    }

    /// The name of a built-in in WGSL, GLSL and Slang.
    fn built_in(&self, names: [&'static str; 3]) -> &'static str {
        names[self.language as usize]
    }

    fn integer(&mut self, kind: Kind, len: u32, depth: u32) -> String {
        let (ty, unsigned) = (Type::Num(kind, len), Type::Num(Kind::Uint, len));
        let (name, a, b) = (self.name_of(&ty), self.expression(&ty, depth), self.other(&ty, depth));
        let divisor = format!("(({b} & {name}(1023)) + {name}(1))");
        match self.rng.u32(..12) {
            0..5 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^"])),
            5 => format!("({a} / {divisor})"),
            // Vulkan leaves the remainder of a negative number open.
            6 if self.language == Wgsl => format!("({a} % {divisor})"),
            6 => format!("(({a} & {name}(2147483647)) % {divisor})"),
            7 | 8 => {
                let by = self.other(&unsigned, depth);
                format!(
                    "({a} {} ({by} & {}(31)))",
                    self.pick(&["<<", ">>"]),
                    self.name_of(&unsigned)
                )
            }
            9 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            10 if kind == Kind::Int => format!("{}({a})", self.pick(&["-", "~", "abs", "sign"])),
            _ => {
                let names = self.pick(&[
                    ["countOneBits", "bitCount", "countbits"],
                    ["firstLeadingBit", "findMSB", "firstbithigh"],
                    ["firstTrailingBit", "findLSB", "firstbitlow"],
                    ["~", "~", "~"],
                ]);
                format!("{name}({}({a}))", self.built_in(names))
            }
        }
    }

    fn float(&mut self, len: u32, depth: u32) -> String {
        let ty = Type::Num(Kind::Float, len);
        let (name, a, b) = (self.name_of(&ty), self.expression(&ty, depth), self.other(&ty, depth));
        let inner = self.rng.u32(2..=4);
        let vector = Type::Num(Kind::Float, inner);
        let value = match self.rng.u32(..12) {
            0..3 => return format!("({a} {} {b})", self.pick(&["+", "-"])),
            3 => return format!("({a} * {})", self.leaf(&ty)),
            4 => return format!("{}({a}, {b})", self.pick(&["min", "max", "step"])),
            5 => return format!("{name}({}({a}))", self.pick(&["-", "abs", "sign"])),
            6 => return format!("{}({a} * 0.25)", self.pick(&["floor", "ceil", "trunc"])),
            7 => format!(
                "{}({}, {}, {b})",
                self.built_in(["fma", "fma", "mad"]),
                self.leaf(&ty),
                self.leaf(&ty)
            ),
            _ if len == 1 => format!("dot({}, {})", self.leaf(&vector), self.leaf(&vector)),
            8 if len == 3 => format!("cross({}, {})", self.leaf(&ty), self.leaf(&ty)),
            8 | 9 => {
                let (matrix, vector) = (self.matrix(inner, len, depth.min(1)), self.leaf(&vector));
                self.product(&matrix, &vector)
            }
            _ => {
                let (matrix, vector) = (self.matrix(len, inner, depth.min(1)), self.leaf(&vector));
                self.product(&vector, &matrix)
            }
        };
        self.small(&ty, &value)
    }

    /// Slang's vectors are the rows of its matrices, where the other two have columns.
    fn product(&self, a: &str, b: &str) -> String {
        if self.language == Slang { format!("mul({b}, {a})") } else { format!("({a} * {b})") }
    }

    fn matrix(&mut self, count: u32, len: u32, depth: u32) -> String {
        let (ty, inner) = (Type::Matrix(count, len), self.rng.u32(2..=4));
        match self.rng.u32(..if depth == 0 { 1 } else { 5 }) {
            0 => self.leaf(&ty),
            1 => format!("transpose({})", self.leaf(&Type::Matrix(len, count))),
            2 => format!("({} {} {})", self.leaf(&ty), self.pick(&["+", "-"]), self.leaf(&ty)),
            3 => format!("({} * {})", self.leaf(&ty), self.leaf(&Type::Num(Kind::Float, 1))),
            _ => {
                let (a, b) =
                    (self.leaf(&Type::Matrix(inner, len)), self.leaf(&Type::Matrix(count, inner)));
                self.product(&a, &b)
            }
        }
    }

    fn boolean(&mut self, len: u32, depth: u32) -> String {
        if len == 1 && self.one_in(3) {
            let (a, b) = (self.expression(&BOOL, depth), self.expression(&BOOL, depth));
            return match self.rng.u32(..4) {
                0 => format!("(!{a})"),
                1 => format!(
                    "{}({})",
                    self.pick(&["any", "all"]),
                    self.expression(&Type::Num(Kind::Bool, 3), depth)
                ),
                _ => format!("({a} {} {b})", self.pick(&["&&", "||", "!="])),
            };
        }
        let ty = Type::Num(self.pick(&[Kind::Float, Kind::Int, Kind::Uint]), len);
        let (a, b) = (self.expression(&ty, depth), self.other(&ty, depth));
        let (operator, function) = self.pick(&[
            ("<", "lessThan"),
            ("<=", "lessThanEqual"),
            (">", "greaterThan"),
            (">=", "greaterThanEqual"),
            ("==", "equal"),
            ("!=", "notEqual"),
        ]);
        if self.language == Glsl && len > 1 {
            format!("{function}({a}, {b})")
        } else {
            format!("(({a}) {operator} ({b}))")
        }
    }
}
