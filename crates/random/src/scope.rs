//! What the code being generated may refer to.

use rand::prelude::*;

pub type Ty = &'static str;

pub const INTS: [Ty; 12] =
    ["char", "uchar", "short", "ushort", "int", "int", "int", "uint", "uint", "uint", "long", "ulong"];

pub fn bits(ty: Ty) -> u32 {
    match ty.trim_start_matches('u') {
        "char" => 8,
        "short" => 16,
        "int" | "float" => 32,
        _ => 64,
    }
}

pub fn is_float(ty: Ty) -> bool {
    matches!(ty, "float" | "double")
}

pub fn unsigned(ty: Ty) -> Ty {
    ["uchar", "ushort", "uint", "ulong"][bits(ty).ilog2() as usize - 3]
}

/// One function's variables. Scalars are `xN`, vectors of four `vN`, arrays `aN`, and loop counters `iN`.
pub struct Scope {
    pub rng: SmallRng,
    pub has_doubles: bool,
    pub may_shuffle: bool,
    pub scalars: Vec<Ty>,
    pub vectors: Vec<Ty>,
    pub arrays: Vec<(Ty, u32)>,
    /// The lengths of the by-value argument's four arrays, in the kernel itself.
    pub table: Option<[u32; 4]>,
    pub callees: Vec<String>,
    /// How many loops are open, and how many labels exist.
    pub loops: u32,
    pub labels: u32,
}

impl Scope {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).expect("there is a choice")
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.rng.random_range(0..limit)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn int_type(&mut self) -> Ty {
        self.pick(&INTS)
    }

    pub fn any_type(&mut self) -> Ty {
        match self.below(8) {
            0 => "float",
            1 if self.has_doubles => "double",
            _ => self.int_type(),
        }
    }

    /// A number that is often near a power of two.
    pub fn awkward(&mut self) -> u64 {
        let (power, any) = (1u64 << self.below(64), self.rng.random::<u64>());
        self.pick(&[any % 4, any % 40, any % 1000, power, power - 1, power.wrapping_neg(), u64::MAX, any, any >> 32])
    }
}
