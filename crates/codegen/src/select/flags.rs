//! Booleans.
//!
//! A boolean is computed into a flag where it is tested, and again if the flag has been reused since. It becomes a
//! dword of zeros or ones only if it leaves its block or is used as data.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{self, CondMod, Flag, GenType, rules};
use cruller_ir::{FloatCond, InstData, IntCond, Op, Type, Value};

use super::{Selector, storage_type};
use crate::mir::{Condition, Exec, Inst, Operand};
use crate::widen::WIDE;

/// The most logic operations that are piled up before their result is computed.
const MAX_PENDING_DEPTH: u8 = 6;

#[derive(Clone, Copy)]
struct Held {
    value: Value,
    inverted: bool,
    lanes: u32,
}

pub struct Flags {
    held: [Option<Held>; Flag::ALL.len()],
    next: usize,
    /// The 16-bit flags that a condition takes.
    step: usize,
    /// How many operations deep each boolean is that has not been computed.
    depths: SecondaryMap<Value, u8>,
}

impl Flags {
    /// Code for half of a thread leaves the upper word of each flag register to the other half.
    pub fn new(is_half: bool) -> Flags {
        Flags { held: Default::default(), next: 0, step: if is_half { 2 } else { 1 }, depths: SecondaryMap::new() }
    }

    /// Starts again from `f0.0`, the only flag of most compacted instructions.
    pub fn forget(&mut self) {
        (self.held, self.next) = Default::default();
    }

    /// A flag to overwrite: the one that was claimed longest ago.
    pub fn claim(&mut self) -> Flag {
        let index = self.next;
        (self.held[index], self.next) = (None, (index + self.step) % Flag::ALL.len());
        Flag::ALL[index]
    }

    fn hold(&mut self, value: Value, condition: Condition, exec: Exec) {
        self.held[condition.flag as usize] = Some(Held { value, inverted: condition.inverted, lanes: exec.lanes });
    }

    fn find(&self, value: Value, exec: Exec) -> Option<Condition> {
        Flag::ALL.iter().zip(self.held).find_map(|(&flag, held)| {
            let held = held.filter(|held| held.value == value && held.lanes >= exec.lanes)?;
            Some(Condition { flag, inverted: held.inverted })
        })
    }
}

/// One instruction that sets a flag: a `cmp`, or an `and` whose result is compared with zero.
#[derive(Clone, Copy)]
struct Comparison {
    op: isa::Op,
    cond: CondMod,
    sources: [Operand; 2],
}

impl Comparison {
    fn new(cond: CondMod, a: Operand, b: Operand) -> Comparison {
        Comparison { op: isa::Op::Cmp, cond, sources: [a, b] }
    }

    /// The opposite test. An ordering of floats has none, because of NaN.
    fn negated(self) -> Option<Comparison> {
        let cond = match self.cond {
            CondMod::Eq => CondMod::Ne,
            CondMod::Ne => CondMod::Eq,
            _ if self.sources[0].ty.is_float() => return None,
            CondMod::Lt => CondMod::Ge,
            CondMod::Ge => CondMod::Lt,
            CondMod::Gt => CondMod::Le,
            _ => CondMod::Gt,
        };
        Some(Comparison { cond, ..self })
    }

    fn dst_type(self) -> GenType {
        let [a, b] = self.sources.map(|src| src.ty);
        let widest = if a.bytes() >= b.bytes() { a } else { b };
        if self.op == isa::Op::Cmp { rules::cmp_dst_type(widest) } else { widest }
    }
}

fn int_cond(cond: IntCond) -> CondMod {
    match cond {
        IntCond::Eq => CondMod::Eq,
        IntCond::Ne => CondMod::Ne,
        IntCond::LtS | IntCond::LtU => CondMod::Lt,
        IntCond::LeS | IntCond::LeU => CondMod::Le,
        IntCond::GtS | IntCond::GtU => CondMod::Gt,
        IntCond::GeS | IntCond::GeU => CondMod::Ge,
    }
}

fn float_cond(cond: FloatCond) -> CondMod {
    match cond {
        FloatCond::Eq => CondMod::Eq,
        FloatCond::Ne => CondMod::Ne,
        FloatCond::Lt => CondMod::Lt,
        FloatCond::Le => CondMod::Le,
        FloatCond::Gt => CondMod::Gt,
        FloatCond::Ge => CondMod::Ge,
    }
}

impl<'a> Selector<'a> {
    pub(super) fn is_condition(&self, inst: &InstData) -> bool {
        let is_logic = matches!(inst.op, Op::And | Op::Or | Op::Xor) && self.func.ty(inst.result()) == Type::I1;
        is_logic || matches!(inst.op, Op::ICmp(_) | Op::FCmp(_))
    }

    pub(super) fn condition_defined(&mut self, inst: &InstData) {
        let value = inst.result();
        let depth = 1 + inst.args.iter().map(|&arg| self.flags.depths[arg]).max().unwrap_or(0);
        self.flags.depths[value] = depth;
        if depth > MAX_PENDING_DEPTH || self.usage[value].escapes {
            self.boolean_as_data(value);
        }
    }

    /// The instruction of a boolean that has not been computed as data.
    pub(super) fn pending(&self, value: Value) -> Option<&'a InstData> {
        self.func.producer(value).filter(|_| self.operands[value].is_none())
    }

    /// The boolean of which this is the pending `not`.
    fn negation_of(&self, value: Value) -> Option<Value> {
        let inst = self.pending(value).filter(|inst| inst.op == Op::Xor)?;
        (self.func.as_const(inst.args[1]) == Some(1)).then(|| inst.args[0])
    }

    pub(super) fn boolean_as_data(&mut self, value: Value) -> Operand {
        let inst = self.pending(value).expect("every value is selected before its uses, except for booleans");
        let exec = self.exec(value);
        let data = match inst.op {
            Op::And | Op::Or | Op::Xor => self.logic(inst, exec),
            _ => {
                let test = self.comparison(value);
                let condition = Condition { flag: self.flags.claim(), inverted: false };
                self.flags.hold(value, condition, exec);
                if test.op == isa::Op::Cmp && test.dst_type().bytes() == 4 {
                    let dst = self.code.temp(exec, test.dst_type());
                    self.code.push(Inst::new(test.op, exec, dst, &test.sources).with_cond(test.cond, condition.flag))
                } else {
                    let set = self.flag_setter(exec, test, condition.flag);
                    self.code.push(set);
                    self.choose(exec, condition, GenType::UD, [u32::MAX.into(), 0.into()])
                }
            }
        };
        self.flags.depths[value] = 0;
        self.bind(value, data);
        data.retype(GenType::UD)
    }

    /// The single instruction that tests a boolean.
    fn comparison(&mut self, value: Value) -> Comparison {
        match self.pending(value).map(|inst| (inst.op, &inst.args[..])) {
            Some((Op::ICmp(cond), &[a, b])) => {
                let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
                let against_zero = is_equality && self.func.as_const(b) == Some(0) && self.func.ty(a) == Type::I32;
                match self.sole_use_of(a, Op::And).filter(|_| against_zero) {
                    Some(&[x, mask]) => {
                        let sources = [self.operand(x), self.operand(mask)];
                        Comparison { op: isa::Op::And, cond: int_cond(cond), sources }
                    }
                    _ => {
                        let [a, b] = self.integers([a, b], is_equality || cond.is_signed());
                        Comparison::new(int_cond(cond), a, b)
                    }
                }
            }
            Some((Op::FCmp(cond), &[a, b])) => Comparison::new(float_cond(cond), self.float(a), self.float(b)),
            _ => Comparison::new(CondMod::Ne, self.operand(value), 0.into()),
        }
    }

    /// A null destination would cost Gen7 a thread switch, so there it gets a register.
    fn flag_setter(&mut self, exec: Exec, test: Comparison, flag: Flag) -> Inst {
        let needs_register = self.code.model.switches_on_null_compare() && test.op == isa::Op::Cmp;
        let dst = if needs_register { self.code.temp(exec, test.dst_type()) } else { Operand::null(test.dst_type()) };
        Inst::new(test.op, exec, dst, &test.sources).with_cond(test.cond, flag)
    }

    fn test(&mut self, exec: Exec, test: Comparison) -> Condition {
        let flag = self.flags.claim();
        let inst = self.flag_setter(exec, test, flag);
        self.code.push(inst);
        Condition { flag, inverted: false }
    }

    pub(super) fn compare(&mut self, exec: Exec, cond: CondMod, a: Operand, b: Operand) -> Condition {
        self.test(exec, Comparison::new(cond, a, b))
    }

    /// Puts a boolean in a flag, for the lanes of `exec`. Use it before anything else is tested.
    pub(super) fn condition(&mut self, value: Value, exec: Exec) -> Condition {
        if let Some(condition) = self.flags.find(value, exec) {
            return condition;
        }
        if let Some(opposite) = self.negation_of(value) {
            return !self.condition(opposite, exec);
        }
        // Without a mask the first bit is set too, which is the one that scalars use.
        let exec = Exec { no_mask: self.uniformity.is_uniform(value), ..exec };
        let condition = self.chain(value, exec).unwrap_or_else(|| {
            let test = self.comparison(value);
            self.test(exec, test)
        });
        self.flags.hold(value, condition, exec);
        condition
    }

    /// `a & b` or `a | b`, as a test of `b` in those lanes where `a` has not decided it.
    fn chain(&mut self, value: Value, exec: Exec) -> Option<Condition> {
        let inst = self.pending(value).filter(|inst| matches!(inst.op, Op::And | Op::Or))?;
        let (mut a, mut b) = (inst.args[0], inst.args[1]);
        if self.flags.depths[a] < self.flags.depths[b] {
            (a, b) = (b, a);
        }
        let (b, b_inverted) = self.negation_of(b).map_or((b, false), |opposite| (opposite, true));
        let second = self.comparison(b);
        let first = self.condition(a, exec);
        let second = if first.inverted == b_inverted { second } else { second.negated()? };
        let undecided = if inst.op == Op::And { first } else { !first };
        let inst = self.flag_setter(exec, second, first.flag);
        self.code.push(inst.when(undecided));
        Some(first)
    }

    pub(super) fn choose(&mut self, exec: Exec, condition: Condition, ty: GenType, sources: [Operand; 2]) -> Operand {
        let inst = self.code.build(exec, isa::Op::Sel, ty, &sources);
        self.code.push(inst.when(condition))
    }

    pub(super) fn select(&mut self, inst: &InstData, exec: Exec) -> Operand {
        let (ty, choices) = (self.func.ty(inst.result()), [inst.args[1], inst.args[2]]);
        let sources = choices.map(|value| if ty.is_float() { self.float(value) } else { self.operand(value) });
        let condition = self.condition(inst.args[0], exec);
        if sources.iter().any(|src| src.is_modified()) {
            self.choose(exec, condition, sources[0].ty, sources)
        } else {
            self.choose(exec, condition, storage_type(ty), sources.map(Operand::raw))
        }
    }

    /// A `cmp` leaves the bits of disabled lanes as they were, so they are cleared first.
    pub(super) fn ballot(&mut self, value: Value) -> Operand {
        let test = self.comparison(value);
        let flag = self.flags.claim();
        let bits =
            Operand { ty: if self.code.width == WIDE { GenType::UD } else { GenType::UW }, ..Operand::flag(flag) };
        self.code.mov(Exec::SCALAR, bits, Operand::imm(bits.ty, 0));
        let inst = self.flag_setter(self.code.simd, test, flag);
        self.code.push(inst);
        self.code.convert(Exec::SCALAR, GenType::UD, bits)
    }
}
