//! Booleans.
//!
//! A boolean is computed into a flag where it is tested, and again if the flag has been reused since. It becomes a
//! dword of zeros or ones only if it leaves its block or is used as data.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{CondMod, GenType, Op as Alu};
use cruller_ir::{FloatCond, InstData, IntCond, Op, Type, Value};

use super::code::{Code, Reusable};
use super::compare::{Comparison, choose};
use super::integer::logic;
use super::sources::{float, integers};
use super::types::storage_type;
use super::values::Values;
use crate::mir::{Condition, Exec, Operand, Sign, int_type};

/// The most logic operations that are piled up before their result is computed.
const MAX_PENDING_DEPTH: u8 = 6;

#[derive(Default)]
pub struct Booleans {
    /// How many operations deep each boolean is that has not been computed.
    depths: SecondaryMap<Value, u8>,
}

impl Booleans {
    pub fn condition_defined(&mut self, code: &mut Code, values: &mut Values, inst: &InstData) {
        let value = inst.result();
        let depth = 1 + inst.args.iter().map(|&arg| self.depths[arg]).max().unwrap_or(0);
        self.depths[value] = depth;
        if depth > MAX_PENDING_DEPTH || values.usage(value).escapes {
            self.as_data(code, values, value);
        }
    }

    /// Where a value is. A boolean that has only been in flags is first computed as a dword.
    pub fn as_data(&mut self, code: &mut Code, values: &mut Values, value: Value) -> Operand {
        let Some(inst) = values.pending(value) else { return values.operand(value) };
        let exec = values.exec(value);
        let data = match inst.op {
            Op::And | Op::Or | Op::Xor => {
                for &arg in &inst.args {
                    self.as_data(code, values, arg);
                }
                logic(code, values, inst, exec)
            }
            _ => {
                let test = self.comparison(code, values, value);
                let condition = Condition { flag: code.flags().claim(), inverted: false };
                code.flags().hold(value, condition, exec);
                test.into_data(code, exec, condition.flag)
            }
        };
        self.depths[value] = 0;
        values.bind(code, value, data);
        data.retype(GenType::UD)
    }

    /// The single instruction that tests a boolean.
    fn comparison(&mut self, code: &mut Code, values: &mut Values, value: Value) -> Comparison {
        match values.pending(value).map(|inst| (inst.op, &inst.args[..])) {
            Some((Op::ICmp(cond), &[a, b])) => {
                let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
                let against_zero = is_equality && values.as_const(b) == Some(0) && values.ty(a) == Type::I32;
                match values.sole_use_of(a, Op::And).filter(|_| against_zero) {
                    Some(&[x, mask]) => {
                        let sources = [values.operand(x), values.operand(mask)];
                        Comparison::of_common_bits(int_cond(cond), sources)
                    }
                    _ => {
                        for arg in [b, a] {
                            self.as_data(code, values, arg);
                        }
                        let sign = if is_equality || cond.is_signed() { Sign::Signed } else { Sign::Unsigned };
                        let [a, b] = integers(values, [a, b], sign);
                        Comparison::new(int_cond(cond), a, b)
                    }
                }
            }
            Some((Op::FCmp(cond), &[a, b])) => Comparison::new(float_cond(cond), float(values, a), float(values, b)),
            _ => Comparison::new(CondMod::Ne, self.as_data(code, values, value), 0.into()),
        }
    }

    /// Puts a boolean in a flag, for the lanes of `exec`. Use it before anything else is tested.
    pub fn condition(&mut self, code: &mut Code, values: &mut Values, value: Value, exec: Exec) -> Condition {
        if let Some(condition) = code.flags().find(value, exec) {
            return condition;
        }
        if let Some(opposite) = negation_of(values, value) {
            return !self.condition(code, values, opposite, exec);
        }
        // Without a mask the first bit is set too, which is the one that scalars use.
        let exec = Exec { no_mask: values.is_uniform(value), ..exec };
        let condition = self.chain(code, values, value, exec).unwrap_or_else(|| {
            let test = self.comparison(code, values, value);
            test.into_flag(code, exec)
        });
        code.flags().hold(value, condition, exec);
        condition
    }

    /// `a & b` or `a | b`, as a test of `b` in those lanes where `a` has not decided it.
    fn chain(&mut self, code: &mut Code, values: &mut Values, value: Value, exec: Exec) -> Option<Condition> {
        let inst = values.pending(value).filter(|inst| matches!(inst.op, Op::And | Op::Or))?;
        let (mut a, mut b) = (inst.args[0], inst.args[1]);
        if self.depths[a] < self.depths[b] {
            (a, b) = (b, a);
        }
        let (b, b_inverted) = negation_of(values, b).map_or((b, false), |opposite| (opposite, true));
        let second = self.comparison(code, values, b);
        let first = self.condition(code, values, a, exec);
        let second = if first.inverted == b_inverted { second } else { second.negated()? };
        let undecided = if inst.op == Op::And { first } else { !first };
        let inst = second.setter(code, exec, first.flag);
        code.push(inst.when(undecided));
        Some(first)
    }

    pub fn select(&mut self, code: &mut Code, values: &mut Values, inst: &InstData, exec: Exec) -> Operand {
        let (ty, choices) = (values.ty(inst.result()), [inst.args[1], inst.args[2]]);
        let sources =
            choices.map(|value| if ty.is_float() { float(values, value) } else { self.as_data(code, values, value) });
        let condition = self.condition(code, values, inst.args[0], exec);
        if sources.iter().any(|src| src.is_modified()) {
            choose(code, exec, condition, sources[0].ty, sources)
        } else {
            choose(code, exec, condition, storage_type(ty), sources.map(Operand::raw))
        }
    }

    pub fn extend_boolean(&mut self, code: &mut Code, values: &mut Values, inst: &InstData, exec: Exec) -> Operand {
        let (boolean, to, signed) = (inst.args[0], values.ty(inst.result()), inst.op == Op::SExt);
        let ty = int_type(storage_type(to).bytes(), Sign::Signed);
        if values.pending(boolean).is_some() && !signed && ty == GenType::D {
            let condition = self.condition(code, values, boolean, exec);
            return choose(code, exec, condition, GenType::UD, [1.into(), 0.into()]);
        }
        let mask = self.as_data(code, values, boolean).with_sign(Sign::Signed);
        match (signed, ty) {
            (true, GenType::D) => mask,
            (true, _) => code.convert(exec, ty, mask),
            (false, _) => code.convert(exec, ty, mask.negated()),
        }
    }

    pub fn ballot(&mut self, code: &mut Code, values: &mut Values, value: Value) -> Operand {
        self.comparison(code, values, value).into_lane_bits(code)
    }

    pub fn first_lane(&mut self, code: &mut Code, values: &mut Values, condition: Value) -> Operand {
        let always_holds = values.as_const(condition) == Some(1);
        // Every thread starts with its lane 0.
        let known = if code.is_masked() { code.reusable(Reusable::FirstActiveLane) } else { Some(0.into()) };
        if let Some(lane) = known.filter(|_| always_holds) {
            return lane;
        }
        let ballot = self.ballot(code, values, condition);
        let reversed = code.op(Exec::SCALAR, Alu::Bfrev, GenType::UD, &[ballot]);
        let lane = code.op(Exec::SCALAR, Alu::Lzd, GenType::UD, &[reversed]);
        if always_holds {
            code.keep_for_block(Reusable::FirstActiveLane, lane);
        }
        lane
    }
}

pub fn is_condition(values: &Values, inst: &InstData) -> bool {
    let is_logic = matches!(inst.op, Op::And | Op::Or | Op::Xor) && values.ty(inst.result()) == Type::I1;
    is_logic || matches!(inst.op, Op::ICmp(_) | Op::FCmp(_))
}

/// The boolean of which this is the pending `not`.
fn negation_of(values: &Values, value: Value) -> Option<Value> {
    let inst = values.pending(value).filter(|inst| inst.op == Op::Xor)?;
    (values.as_const(inst.args[1]) == Some(1)).then(|| inst.args[0])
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
