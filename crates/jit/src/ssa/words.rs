//! How each part of the SSA form is spelt. One table serves both printing and parsing.

use cranelift_entity::EntityRef;

use super::facts::Facts;
use super::function::{Block, Class, Value};
use super::lanes::{LaneSet, MOST_LANES, Pattern, Picks};
use super::op::*;
use super::target::Target;

/// The words of a line that are yet to be read.
pub struct Reader<'a>(pub &'a [&'a str]);

impl<'a> Reader<'a> {
    pub fn word(&mut self) -> Option<&'a str> {
        self.0.split_off_first().copied()
    }

    /// Reads this word, if it comes next.
    pub fn skip(&mut self, word: &str) -> bool {
        self.0.first() == Some(&word) && self.word().is_some()
    }

    pub fn read<T: Words>(&mut self) -> Option<T> {
        T::read(self)
    }
}

pub trait Words: Sized {
    /// Appends its words, each after a space.
    fn write(&self, line: &mut String);
    fn read(words: &mut Reader) -> Option<Self>;
}

/// What is one word: how to print it, and how to parse it.
macro_rules! one_word {
    ($($type:ty: |$this:ident| $print:expr, |$word:ident| $parse:expr;)*) => {$(
        impl Words for $type {
            fn write(&self, line: &mut String) {
                let $this = *self;
                *line += &format!(" {}", $print);
            }

            fn read(words: &mut Reader) -> Option<Self> {
                let $word = words.word()?;
                $parse
            }
        }
    )*};
}

fn entity<T: EntityRef>(word: &str, prefix: char) -> Option<T> {
    word.strip_prefix(prefix)?.parse().ok().map(T::new)
}

fn number(word: &str) -> Option<u32> {
    word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| u32::from_str_radix(digits, 16)).ok()
}

fn address(word: &str) -> Option<Address> {
    let (area, offset) = word.split_once('+')?;
    Some(Address { area: Reader(&[area]).read()?, offset: number(offset)? })
}

one_word! {
    u32: |n| if n < 1 << 16 { n.to_string() } else { format!("{n:#x}") }, |word| number(word);
    u8: |n| n, |word| word.parse().ok();
    u16: |n| n, |word| word.parse().ok();
    i32: |n| n, |word| word.parse().ok();
    usize: |n| n, |word| word.parse().ok();
    bool: |flag| flag, |word| word.parse().ok();
    Value: |value| if value == Value::NONE { "_".into() } else { value.to_string() },
        |word| if word == "_" { Some(Value::NONE) } else { entity(word, 'v') };
    Block: |block| block, |word| entity(word, 'b');
    Pattern: |pattern| pattern, |word| entity(word, 'p');
    LaneSet: |lanes| format!("{:#x}", lanes.0), |word| number(word)?.try_into().ok().map(LaneSet);
    Address: |at| format!("{:?}+{}", at.area, at.offset).to_lowercase(), |word| address(word);
    Surface: |surface| format!("{:?}+{}", surface.0.area, surface.0.offset).to_lowercase(), |word| address(word).map(Surface);
}

/// A word for each lane: `a3` or `b3` for a lane of the first or second operand, and `_` for any.
impl Words for Picks {
    fn write(&self, line: &mut String) {
        for to in 0..=self.iter().last().map_or(0, |(to, ..)| to) {
            *line += &self.source(to).map_or(" _".into(), |(operand, lane)| format!(" {}{lane}", ["a", "b"][operand]));
        }
    }

    fn read(words: &mut Reader) -> Option<Picks> {
        let mut picks = Vec::new();
        while words.0.first().is_some_and(|&word| word != "(") {
            picks.push(match words.word()?.split_at_checked(1)? {
                ("_", "") => None,
                (operand, lane) => Some(("ab".find(operand)?, lane.parse().ok().filter(|&lane| lane < MOST_LANES)?)),
            });
        }
        Some(Picks::new(|to| *picks.get(to)?))
    }
}

/// A variant is its name, and then its fields.
macro_rules! enums {
    ($($type:ident { $($variant:ident $(($($field:ident),*))? = $name:literal,)* })*) => {$(
        impl Words for $type {
            fn write(&self, line: &mut String) {
                match self {$(
                    $type::$variant $(($($field),*))? => {
                        *line += concat!(" ", $name);
                        $($($field.write(line);)*)?
                    }
                )*}
            }

            fn read(words: &mut Reader) -> Option<Self> {
                match words.word()? {
                    $($name => {
                        $($(let $field = words.read()?;)*)?
                        Some($type::$variant $(($($field),*))?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

/// A struct is `name=value` for each field that does not have its default, in order.
macro_rules! structs {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Words for $type {
            fn write(&self, line: &mut String) {
                $(if self.$field != $type::default().$field {
                    let mut value = String::new();
                    self.$field.write(&mut value);
                    *line += &format!(" {}={}", stringify!($field), value.trim_start());
                })*
            }

            fn read(words: &mut Reader) -> Option<Self> {
                let mut this = $type::default();
                $(if words.skip(concat!(stringify!($field), "=")) {
                    this.$field = words.read()?;
                })*
                Some(this)
            }
        }
    )*};
}

structs! {
    Target {
        lanes, registers, masks, permutes_pairs, spreads_operands, ternary_logic, rotates, unsigned, full_qwords,
        counts_zeros, counts_ones, table_bytes
    }
    Facts { min, max, zeros, mask, uniform, scattered, qwords }
    Window { surface, start, end, loaded, element, shared }
    Access { surface, element, lanes, checked, spacing, shared }
    Runs { surface, checked, base, bytes, lanes, streams }
    FloatMode { rounding, flush }
    Negated { product, addend }
}

enums! {
    Class { Scalar = "scalar", Pointer = "pointer", Vector = "vector", Mask = "mask", Effect = "effect", }
    Area { Context = "context", Frame = "frame", }
    Width { Dword = "dwords", Qword = "qwords", }
    Precision { Single = "single", Double = "double", }
    Rounding { Nearest = "nearest", Down = "down", Up = "up", Zero = "zero", }
    Bits { LeadingZeros = "leading_zeros", Ones = "ones", }
    Op {
        Const(bits) = "const", Lanes(pattern) = "lanes", Field(at) = "field", GroupField(at) = "group_field",
        Phi(index) = "phi", Splat = "splat", Ramp(pattern) = "ramp", Extract(lane) = "extract",
        Shuffle(picks) = "shuffle", Permute = "permute", MaskBits = "mask_bits", Int(op) = "int", Qword(op) = "qword",
        Count(bits) = "count", Logic(table) = "logic", Compare(test, width) = "compare", Select(width) = "select",
        Float(op, precision, mode) = "float", Guarded(op) = "guarded", ToMask(width) = "to_mask",
        FromMask(width) = "from_mask", JoinMasks = "join_masks", UpperMask = "upper_mask", Pointer(surface) = "pointer",
        Window(window) = "window", Load(shape, at) = "load", Get(at) = "get", Gather(access) = "gather",
        LocateRuns(runs) = "locate_runs", GatherRuns(runs, index) = "gather_runs", Put(at) = "put",
        Store(access, at) = "store", Scatter(access) = "scatter", Atomic(access, op) = "atomic", Fence = "fence",
        Interpret(index) = "interpret", Trap(index) = "trap", Poll = "poll", Barrier = "barrier", Yield = "yield",
    }
    Arithmetic { Int(op) = "int", Qword(op) = "qword", Float(op, precision, mode) = "float", }
    Shape {
        One(element) = "one", Spread = "spread", Row(element, count) = "row", Each(element, pattern) = "each",
        Quads(count, pattern) = "quads", Indexed(element, scale) = "indexed",
    }
    Spacing {
        Scattered = "scattered", Near = "near", Consecutive = "consecutive",
        Table(bytes) = "table", Runs(dwords) = "runs",
    }
    AtomicOp { Swap = "swap", CompareExchange = "compare_exchange", Combine(op) = "combine", Float(test) = "float", }
    IntOp {
        Add = "add", Sub = "sub", Mul = "mul", MulHigh = "mul_high", MulHighSigned = "mul_high_signed", And = "and",
        AndNot = "and_not", Or = "or", Xor = "xor", Shl = "shl", Shr = "shr", Sar = "sar", Rotate = "rotate",
        Min = "min", Max = "max", MinSigned = "min_signed", MaxSigned = "max_signed",
    }
    QwordOp {
        Add = "add", Sub = "sub", Mul = "mul", MulLow = "mul_low", MulLowSigned = "mul_low_signed", Shl = "shl",
        Shr = "shr", Sar = "sar", Rotate = "rotate",
    }
    Test {
        Equal = "equal", Greater = "greater", Above = "above", NotEqual = "not_equal", NotGreater = "not_greater",
        NotAbove = "not_above",
    }
    FloatTest {
        Equal = "equal", Less = "less", LessOrEqual = "less_or_equal", Greater = "greater",
        GreaterOrEqual = "greater_or_equal", Ordered = "ordered", NotEqual = "not_equal", NotLess = "not_less",
        NotLessOrEqual = "not_less_or_equal", NotGreater = "not_greater", NotGreaterOrEqual = "not_greater_or_equal",
        Unordered = "unordered",
    }
    FloatOp {
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", Sqrt = "sqrt", Min = "min", Max = "max", Fma(signs) = "fma",
        Round(rounding) = "round", Compare(test) = "compare", FromInt = "from_int", FromUint = "from_uint",
        ToInt = "to_int", ToUint = "to_uint", Widen = "widen", Narrow = "narrow",
    }
}
