//! Scalars in a buffer that WGSL sees as an array of 32-bit words.

use spirv::StorageClass;

use super::body::Body;
use super::types::Num;
use super::values::list;

/// Such a buffer.
#[derive(Clone)]
pub(super) struct Words {
    pub name: String,
    pub class: StorageClass,
    pub is_atomic: bool,
    /// Its words, unless it ends in a runtime array.
    pub len: u32,
}

/// A byte of one: `fixed`, plus each index times its stride.
#[derive(Clone)]
pub(super) struct Address {
    pub buffer: Words,
    pub fixed: u32,
    pub steps: Vec<(String, u32)>,
}

impl Address {
    /// The sum of the steps, in units of `unit` bytes, after `start` of them.
    fn sum(&self, start: u32, unit: u32) -> String {
        let steps = self.steps.iter().map(|(index, stride)| match stride / unit {
            1 => index.clone(),
            by => format!("{index} * {by}u"),
        });
        let start = (start > 0 || self.steps.is_empty()).then(|| format!("{start}u"));
        format!("({})", steps.chain(start).collect::<Vec<_>>().join(" + "))
    }

    /// The word that is `after` words on, and the first bit of the scalar in it.
    fn word(&self, after: u32) -> (String, String) {
        let Words { name, class, len, .. } = &self.buffer;
        let first = self.fixed / 4 + after;
        let (index, bit) = if self.steps.iter().all(|(_, stride)| stride % 4 == 0) {
            (self.sum(first, 4), format!("{}u", self.fixed % 4 * 8))
        } else {
            let byte = self.sum(self.fixed.wrapping_add(4 * after), 1);
            (format!("({byte} / 4u)"), format!("({byte} % 4u * 8u)"))
        };
        let word = match class {
            StorageClass::Uniform => format!("{name}[{index} / 4u][{index} % 4u]"),
            StorageClass::PushConstant if self.steps.is_empty() => format!("{name}.m{first}"),
            StorageClass::PushConstant => {
                format!("array({})[{index}]", list((0..*len).map(|at| format!("{name}.m{at}"))))
            }
            _ => format!("{name}[{index}]"),
        };
        (word, bit)
    }

    /// The word here, for an atomic operation.
    pub fn whole_word(&self) -> String {
        self.word(0).0
    }

    pub fn load(&self, num: Num) -> String {
        let read = |after| match self.word(after).0 {
            word if self.buffer.is_atomic => format!("atomicLoad(&{word})"),
            word => word,
        };
        match num.bits {
            64 => Num::U32.times(2).bitcast(format_args!("vec2({}, {})", read(0), read(1)), num),
            32 => num.of_bits(&read(0), Num::U32),
            _ => num.of_bits(&format!("({} >> {})", read(0), self.word(0).1), Num::U32),
        }
    }

    /// Whether a `num` here shares no word with anything else.
    pub fn has_own_words(&self, num: Num) -> bool {
        let strides = self.steps.iter().map(|&(_, stride)| stride);
        strides.chain([self.fixed, num.bytes() * num.len]).all(|bytes| bytes % 4 == 0)
    }

    /// Stores a scalar, or a vector of small ones that has its own words. `value` is no constant to WGSL.
    pub fn store(&self, body: &mut Body, num: Num, value: &str) {
        let words = num.bytes() * num.len / 4;
        let bits = match words {
            0 => num.bits_in(value, Num::U32),
            _ => num.bitcast(value, Num::U32.times(words)),
        };
        let mut write = |after, bits: String| match self.word(after).0 {
            word if self.buffer.is_atomic => body.push(format!("atomicStore(&{word}, {bits});")),
            word => body.push(format!("{word} = {bits};")),
        };
        match words {
            2.. => (0..words).for_each(|after| write(after, format!("{bits}[{after}]"))),
            1 => write(0, bits),
            _ => {
                let ((word, bit), mask) = (self.word(0), (1u32 << num.bits) - 1);
                // By this one pointer `ir::part_stores` knows the two as a store.
                let word = body.hold(format_args!("&{word}"));
                body.push(format!("atomicAnd({word}, ~({mask}u << {bit}));"));
                body.push(format!("atomicOr({word}, {bits} << {bit});"));
            }
        }
    }
}
