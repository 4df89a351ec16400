//! Moves, selections, comparisons and arithmetic: read the sources, compute each lane, convert and write.

use std::cmp::Ordering;

use cruller_hw::isa::{CondMod, GenType, Op, Src};

use super::float::{self, Modes};
use super::operand::Values;
use super::{Eu, integer};
use crate::fault::FaultKind;
use crate::quirks::Defect;
use crate::thread::{each_lane, load};

type FloatOperation = fn(Modes, GenType, [f64; 3]) -> f64;

fn float_operation(op: Op) -> Option<FloatOperation> {
    Some(match op {
        Op::Add => |modes, ty, [a, b, _]| modes.add(ty, a, b),
        Op::Mul => |modes, ty, [a, b, _]| modes.mul(ty, a, b),
        Op::Mad => |modes, ty, [a, b, c]| modes.fma(ty, b, c, a),
        Op::Mac => |modes, ty, [a, b, sum]| modes.fma(ty, a, b, sum),
        Op::Lrp => |modes, ty, [weight, b, c]| {
            let rest = modes.round(ty, modes.add(ty, 1.0, -weight));
            modes.fma(ty, weight, b, modes.round(ty, modes.mul(ty, rest, c)))
        },
        Op::Frc => |modes, ty, [a, ..]| modes.add(ty, a, -a.floor()),
        Op::Rndd => |_, _, [a, ..]| a.floor(),
        Op::Rndu => |_, _, [a, ..]| a.ceil(),
        Op::Rnde => |_, _, [a, ..]| a.round_ties_even(),
        Op::Rndz => |_, _, [a, ..]| a.trunc(),
        _ => return None,
    })
}

/// `None` is the order of a NaN.
fn holds(condition: CondMod, order: Option<Ordering>) -> bool {
    match condition {
        CondMod::Eq => order == Some(Ordering::Equal),
        CondMod::Ne => order != Some(Ordering::Equal),
        CondMod::Gt => order.is_some_and(Ordering::is_gt),
        CondMod::Ge => order.is_some_and(Ordering::is_ge),
        CondMod::Lt => order.is_some_and(Ordering::is_lt),
        CondMod::Le => order.is_some_and(Ordering::is_le),
        CondMod::Unordered => order.is_none(),
        CondMod::Overflow => false,
    }
}

fn lanes_where(lanes: u32, test: impl Fn(usize) -> bool) -> u32 {
    each_lane(lanes).filter(|&lane| test(lane)).map(|lane| 1 << lane).sum()
}

/// The sources of an instruction, as read.
pub(super) struct Sources {
    bits: [Values; 3],
    forms: [Form; 3],
    /// An implicit accumulator counts as the third.
    count: usize,
    pub modes: Modes,
}

#[derive(Clone, Copy)]
struct Form {
    ty: GenType,
    abs: bool,
    negate: bool,
    /// `negate`, on a logic operation from Gen8 on.
    invert: bool,
}

impl Sources {
    #[inline(always)]
    pub fn integer(&self, index: usize, lane: usize) -> i128 {
        let Form { ty, abs, negate, invert } = self.forms[index];
        let value = integer::decode(ty, self.bits[index][lane]);
        let value = if abs { value.abs() } else { value };
        if invert {
            !value
        } else if negate {
            -value
        } else {
            value
        }
    }

    /// A float's bits after its modifiers, which touch only the sign.
    #[inline]
    fn float_bits(&self, index: usize, lane: usize) -> u64 {
        let Form { ty, abs, negate, .. } = self.forms[index];
        let sign = |applies: bool| u64::from(applies) << (8 * ty.bytes() - 1);
        self.bits[index][lane] & !sign(abs) ^ sign(negate)
    }

    #[inline]
    pub fn float(&self, index: usize, lane: usize) -> f64 {
        self.modes.decode(self.forms[index].ty, self.float_bits(index, lane))
    }

    fn are_floats(&self) -> bool {
        self.forms[0].ty.is_float()
    }

    fn compare(&self, lane: usize) -> Option<Ordering> {
        if self.are_floats() {
            self.float(0, lane).partial_cmp(&self.float(1, lane))
        } else {
            Some(self.integer(0, lane).cmp(&self.integer(1, lane)))
        }
    }

    /// The test of `cmpn`, minimum and maximum, which pass over a NaN.
    fn prefers_first(&self, condition: CondMod, lane: usize) -> bool {
        match self.compare(lane) {
            None => self.float(1, lane).is_nan() != (condition == CondMod::Ne),
            order => holds(condition, order),
        }
    }

    fn sign(&self, index: usize, lane: usize) -> Option<Ordering> {
        if self.are_floats() {
            self.float(index, lane).partial_cmp(&0.0)
        } else {
            Some(self.integer(index, lane).cmp(&0))
        }
    }
}

impl Eu<'_> {
    pub(super) fn read_sources(&mut self, lanes: u32) -> Result<Sources, FaultKind> {
        let (inst, generation) = (self.inst, self.dispatch.generation());
        let inverts = inst.op.is_logic() && generation.inverts_logic_sources();
        let forms = inst.src.each_ref().map(|source| match source {
            Src::Reg(reg) => Form { ty: reg.ty, abs: reg.abs, negate: reg.negate, invert: reg.negate && inverts },
            Src::Imm(imm) => Form { ty: imm.ty.element(), abs: false, negate: false, invert: false },
        });
        let flushed = if self.dispatch.quirks.has(Defect::Denormals) { Modes::KEEP_F } else { 0 };
        let modes = Modes::new(load(&self.thread.control, 0, 4).unwrap_or(0) as u32 & !flushed, generation);
        let mut sources = Sources { bits: [[0; 32]; 3], forms, count: inst.sources().len(), modes };
        for (source, bits) in inst.sources().iter().zip(&mut sources.bits) {
            self.read(source, lanes, bits)?;
        }
        if matches!(inst.op, Op::Mac | Op::Mach) {
            (sources.forms[2].ty, sources.count) = (inst.dst.ty, 3);
            self.read_accumulator(lanes, &mut sources.bits[2])?;
        }
        Ok(sources)
    }

    pub(super) fn alu(&mut self) -> Result<(), FaultKind> {
        let inst = self.inst;
        let chosen = match (inst.op, inst.src[1]) {
            (Op::Sel, _) => u32::MAX,
            // Intel's compiler scatters into a private array this way, with one bit for each lane of the instruction.
            (Op::Smov, Src::Imm(mask)) if inst.predicate.is_none() => mask.bits as u32,
            (Op::Smov, _) => return Err(self.unsupported()),
            _ => self.predicate(),
        };
        let lanes = self.enabled() & self.write_mask() & chosen;
        if lanes == 0 {
            return Ok(());
        }
        let mut sources = self.read_sources(lanes)?;
        let mut results = [0; 32];
        match (inst.op, inst.cond) {
            (Op::Cmp | Op::Cmpn, Some(condition)) => return self.compare(&sources, condition, lanes),
            (Op::Mov | Op::Smov | Op::Dim, _) => self.select(&mut sources, lanes, u32::MAX, &mut results),
            (Op::Sel, None) => self.select(&mut sources, lanes, self.predicate(), &mut results),
            (Op::Sel, Some(condition)) => {
                let first = lanes_where(lanes, |lane| sources.prefers_first(condition, lane));
                self.select(&mut sources, lanes, first, &mut results);
            }
            (Op::Csel, Some(condition)) => {
                let first = lanes_where(lanes, |lane| holds(condition, sources.sign(2, lane)));
                self.select(&mut sources, lanes, first, &mut results);
            }
            (Op::F32to16 | Op::F16to32, _) => self.convert_half(&mut sources, lanes, &mut results),
            _ if sources.are_floats() => self.float_arithmetic(&sources, lanes, &mut results)?,
            _ => self.integer_arithmetic(&sources, lanes, &mut results)?,
        }
        if inst.acc_write && !matches!(inst.op, Op::Mach | Op::Addc | Op::Subb) {
            self.write(&self.implicit_accumulator(), lanes, &results)?;
        }
        self.write(&inst.dst, lanes, &results)?;
        if let Some(condition) = inst.cond.filter(|_| inst.writes_flag()) {
            self.test_results(condition, &sources, lanes, &results)?;
        }
        Ok(())
    }

    fn compare(&mut self, sources: &Sources, condition: CondMod, lanes: u32) -> Result<(), FaultKind> {
        let passed = lanes_where(lanes, |lane| match self.inst.op {
            Op::Cmpn => sources.prefers_first(condition, lane),
            _ => holds(condition, sources.compare(lane)),
        });
        self.set_flag(self.inst.flag, lanes, passed);
        self.write(&self.inst.dst, lanes, &std::array::from_fn(|lane| u64::from(passed >> lane & 1).wrapping_neg()))
    }

    /// The condition sees the result as written, after saturation. Source: Mesa's `elk_fs_cmod_propagation.cpp`.
    fn test_results(
        &mut self,
        test: CondMod,
        sources: &Sources,
        lanes: u32,
        results: &Values,
    ) -> Result<(), FaultKind> {
        let ty = self.inst.dst.ty;
        let passed = match test {
            CondMod::Overflow => {
                let exact = integer::operation(self.inst, self.dispatch.generation()).filter(|_| !sources.are_floats());
                let exact = exact.ok_or_else(|| self.unsupported())?;
                lanes_where(lanes, |lane| {
                    exact([0, 1, 2].map(|index| sources.integer(index, lane))) != integer::decode(ty, results[lane])
                })
            }
            _ if ty.is_float() => {
                lanes_where(lanes, |lane| holds(test, sources.modes.decode(ty, results[lane]).partial_cmp(&0.0)))
            }
            _ => lanes_where(lanes, |lane| holds(test, Some(integer::decode(ty, results[lane]).cmp(&0)))),
        };
        self.set_flag(self.inst.flag, lanes, passed);
        Ok(())
    }

    /// Moves the first source in the lanes of `first`, and the second in the others. A float that keeps its type keeps
    /// its bits, denormal or not, unless it is saturated or is a minimum or maximum.
    fn select(&self, sources: &mut Sources, lanes: u32, first: u32, results: &mut Values) {
        let is_extreme = self.inst.op == Op::Sel && self.inst.cond.is_some();
        if !is_extreme {
            sources.modes = sources.modes.for_conversion();
        }
        for lane in each_lane(lanes) {
            let index = usize::from(first >> lane & 1 == 0);
            let ty = sources.forms[index].ty;
            results[lane] = if ty.is_int() {
                self.integer_result(sources.modes, sources.integer(index, lane))
            } else if ty == self.inst.dst.ty && !self.inst.saturate && !is_extreme {
                sources.float_bits(index, lane)
            } else {
                self.float_result(sources.modes, sources.float(index, lane))
            };
        }
    }

    /// Gen7's conversions, whose halves are typed as integers.
    fn convert_half(&self, sources: &mut Sources, lanes: u32, results: &mut Values) {
        sources.modes = sources.modes.for_conversion();
        let widens = self.inst.op == Op::F16to32;
        if widens {
            sources.forms[0].ty = GenType::HF;
        }
        for lane in each_lane(lanes) {
            let value = self.saturated(sources.float(0, lane));
            results[lane] = sources.modes.encode(if widens { GenType::F } else { GenType::HF }, value);
        }
    }

    fn float_arithmetic(&self, sources: &Sources, lanes: u32, results: &mut Values) -> Result<(), FaultKind> {
        let (inst, modes) = (self.inst, sources.modes);
        let operation = float_operation(inst.op).ok_or_else(|| self.unsupported())?;
        let count = sources.count;
        // Halves that meet a float, even as the destination, are computed as floats.
        let mixed = inst.dst.ty == GenType::F || sources.forms[..count].iter().any(|form| form.ty == GenType::F);
        let ty = if mixed && sources.forms[0].ty == GenType::HF { GenType::F } else { sources.forms[0].ty };
        for lane in each_lane(lanes) {
            let operand = |index| if index < count { sources.float(index, lane) } else { 0.0 };
            let bits = modes.encode(ty, operation(modes, ty, [operand(0), operand(1), operand(2)]));
            let finished = ty == inst.dst.ty && !inst.saturate;
            results[lane] = if finished { bits } else { self.float_result(modes, float::widen(ty, bits)) };
        }
        Ok(())
    }

    fn integer_arithmetic(&mut self, sources: &Sources, lanes: u32, results: &mut Values) -> Result<(), FaultKind> {
        let inst = self.inst;
        let operation = integer::operation(inst, self.dispatch.generation()).ok_or_else(|| self.unsupported())?;
        let count = sources.count;
        let operands = |lane| {
            let operand = |index| if index < count { sources.integer(index, lane) } else { 0 };
            [operand(0), operand(1), operand(2)]
        };
        for lane in each_lane(lanes) {
            results[lane] = self.integer_result(sources.modes, operation(operands(lane)));
        }
        if !matches!(inst.op, Op::Mach | Op::Addc | Op::Subb) {
            return Ok(());
        }
        // Under NoMask, some lanes of `mach` may be ones that its `mul` left out.
        let checks_product = self.dispatch.strict && (!inst.no_mask || inst.lanes() == 1);
        if self.dispatch.strict
            && !self.dispatch.generation().has_mach_in_upper_lanes()
            && inst.op == Op::Mach
            && inst.channel_offset & 8 != 0
        {
            return Err(FaultKind::Undefined(
                "on Gen7, mach in a second quarter uses acc1, which holds no integers".into(),
            ));
        }
        let mut rest = [0; 32];
        for lane in each_lane(lanes) {
            let [a, b, begun] = operands(lane).map(|value| value as u32);
            rest[lane] = match inst.op {
                Op::Addc => a.overflowing_add(b).1.into(),
                Op::Subb => (a < b).into(),
                _ if checks_product && begun != a.wrapping_mul(b & 0xffff) => {
                    return Err(FaultKind::Undefined("mach without its mul's product in the accumulator".into()));
                }
                _ => a.wrapping_mul(b).into(),
            };
        }
        if inst.acc_write { self.write(&self.implicit_accumulator(), lanes, &rest) } else { Ok(()) }
    }

    /// Clamps to 0 and 1 if the instruction saturates. NaN becomes 0.
    #[inline]
    fn saturated(&self, value: f64) -> f64 {
        match self.inst.saturate {
            false => value,
            true if value > 0.0 => value.min(1.0),
            true => 0.0,
        }
    }

    /// The destination's bits for a float. An integer destination truncates and saturates, and takes NaN as 0.
    #[inline]
    pub(super) fn float_result(&self, modes: Modes, value: f64) -> u64 {
        let ty = self.inst.dst.ty;
        if ty.is_float() {
            modes.encode(ty, self.saturated(value))
        } else {
            integer::saturate(ty, value as i128) as u64
        }
    }

    #[inline]
    pub(super) fn integer_result(&self, modes: Modes, value: i128) -> u64 {
        match self.inst.dst.ty {
            ty if ty.is_float() => self.float_result(modes, modes.convert(ty, value)),
            ty if self.inst.saturate => integer::saturate(ty, value) as u64,
            _ => value as u64,
        }
    }
}
