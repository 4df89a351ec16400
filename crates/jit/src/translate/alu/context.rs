//! What the ALU is told, and what it gives back.

use cruller_hw::Gen;
use cruller_hw::isa::{GenType, Inst, Src};

use super::floats::Floats;
use crate::ssa::{Builder, FloatMode, LaneSet, Precision, Rounding, Value};
use crate::translate::chunk::{Pair, zip};
use crate::translate::steps::{Translated, Unsupported};

/// Bits of `cr0.0`. Source: Mesa's `elk_eu_defines.h`.
const ALTERNATIVE_MODE: u32 = 1;
const KEEP_DOUBLE_DENORMALS: u32 = 1 << 6;
const KEEP_SINGLE_DENORMALS: u32 = 1 << 7;
const KEEP_HALF_DENORMALS: u32 = 1 << 10;

/// One chunk of one instruction.
pub struct Alu<'a> {
    pub b: &'a mut Builder,
    pub inst: &'a Inst,
    /// With the accumulator as the third for `mac`.
    pub sources: &'a [Src],
    pub generation: Gen,
    /// `cr0.0`, if it is known.
    pub control: Option<u32>,
    pub lanes: LaneSet,
    /// For `sel`.
    pub predicate: Value,
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub result: Pair,
    pub accumulator: Option<Pair>,
    pub remainder: Option<Value>,
    pub flag: Option<Value>,
}

impl From<Pair> for Outcome {
    fn from(result: Pair) -> Outcome {
        Outcome { result, accumulator: None, remainder: None, flag: None }
    }
}

impl Alu<'_> {
    fn known_control(&self) -> Translated<u32> {
        let control = self.control.filter(|bits| bits & ALTERNATIVE_MODE == 0).ok_or(Unsupported)?;
        Ok(if self.generation.has_denormal_modes() { control } else { control & !KEEP_SINGLE_DENORMALS })
    }

    pub fn keeps_half_denormals(&self) -> Translated<bool> {
        Ok(self.known_control()? & KEEP_HALF_DENORMALS != 0)
    }

    /// Arithmetic on a type, in the thread's mode. Halves are worked on as singles.
    pub fn floats(&mut self, ty: GenType) -> Translated<Floats<'_>> {
        let control = self.known_control()?;
        let rounding = match self.inst.math_fn() {
            Some(function) if !function.is_macro() => Rounding::Nearest,
            _ => [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][control as usize >> 4 & 3],
        };
        let (precision, keep) = match ty {
            GenType::DF => (Precision::Double, KEEP_DOUBLE_DENORMALS),
            _ => (Precision::Single, KEEP_SINGLE_DENORMALS),
        };
        Ok(Floats { b: self.b, precision, mode: FloatMode { rounding, flush: control & keep == 0 }, lanes: self.lanes })
    }

    /// Arithmetic that no mode affects.
    pub fn exact(&mut self, precision: Precision) -> Floats<'_> {
        Floats { b: self.b, precision, mode: FloatMode::default(), lanes: self.lanes }
    }

    /// What a `cmp` writes.
    pub fn comparison(&mut self, mask: Value) -> Outcome {
        let result = if self.inst.dst.ty == GenType::DF { zip(self.b, [mask; 2], self.lanes) } else { [mask; 2] };
        Outcome { flag: Some(mask), ..result.into() }
    }
}
