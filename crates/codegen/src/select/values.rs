//! Where each value of the IR is, and what selection may know about it.
//!
//! A uniform value is a scalar, computed by one lane under NoMask. A value that needs no instruction, such as a
//! truncation or a loaded channel, is a view of another's bytes.

use cranelift_entity::SecondaryMap;
use cruller_ir::{self as ir, Block, Function, InstData, Op, Type, Uniformity, Value};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::types::{gen_type, storage_type};
use crate::mir::{Exec, Operand};
use crate::prepare::{Prepared, Usage};

pub struct Values<'a> {
    func: &'a Function,
    uniformity: &'a Uniformity,
    half_uniformity: Option<&'a Uniformity>,
    usage: &'a SecondaryMap<Value, Usage>,
    simd: Exec,
    block: Block,
    /// The instructions of the block that follow the present one.
    upcoming: &'a [ir::Inst],
    /// A boolean that has only been in flags has no entry.
    operands: SecondaryMap<Value, Option<Operand>>,
    /// In SIMD32, the one element that each half has of a value that this block loaded.
    half_scalars: FxHashMap<Value, Operand>,
}

impl<'a> Values<'a> {
    pub fn new(prepared: &'a Prepared, simd: Exec) -> Self {
        let Prepared { func, uniformity, usage, .. } = prepared;
        let (half_uniformity, half_scalars) = (prepared.half_uniformity.as_ref(), FxHashMap::default());
        let operands = SecondaryMap::with_capacity(func.value_count());
        Values {
            func,
            uniformity,
            usage,
            simd,
            block: Function::ENTRY,
            upcoming: &[],
            operands,
            half_uniformity,
            half_scalars,
        }
    }

    pub fn func(&self) -> &'a Function {
        self.func
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn as_const(&self, value: Value) -> Option<u64> {
        self.func.as_const(value)
    }

    pub fn usage(&self, value: Value) -> Usage {
        self.usage[value]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.is_uniform(value)
    }

    /// Whether the lanes of each half of SIMD32 share a value. It still has an element for every lane.
    pub fn is_half_uniform(&self, value: Value) -> bool {
        self.half_uniformity.is_some_and(|halves| halves.is_uniform(value))
    }

    /// A scalar that differs between the halves, so that only instructions on lanes may read it.
    pub fn half_scalar(&self, value: Value) -> Option<Operand> {
        self.half_scalars.get(&value).copied()
    }

    pub fn note_half_scalar(&mut self, value: Value, operand: Operand) {
        self.half_scalars.insert(value, operand);
    }

    pub fn enter(&mut self, block: Block) {
        self.half_scalars.clear();
        (self.block, self.upcoming) = (block, &self.func[block].insts);
    }

    /// Moves on to the block's next instruction.
    pub fn advance(&mut self) -> Option<&'a InstData> {
        self.upcoming.split_off_first().map(|&inst| &self.func[inst])
    }

    pub fn upcoming(&self) -> &'a [ir::Inst] {
        self.upcoming
    }

    pub fn is_placed(&self, value: Value) -> bool {
        self.operands[value].is_some()
    }

    pub fn exec(&self, value: Value) -> Exec {
        if self.uniformity.is_uniform(value) { Exec::SCALAR } else { self.simd }
    }

    /// One lane if that is enough for all of these values.
    pub fn exec_for(&self, values: &[Value]) -> Exec {
        if values.iter().all(|&value| self.uniformity.is_uniform(value)) { Exec::SCALAR } else { self.simd }
    }

    pub fn operand(&self, value: Value) -> Operand {
        let ty = self.func.ty(value);
        match (self.operands[value], self.func.as_const(value)) {
            (Some(operand), _) => operand,
            (None, Some(bits)) => Operand::imm(gen_type(ty), if ty == Type::I1 { bits.wrapping_neg() } else { bits }),
            (None, None) => unreachable!("every value is selected before its uses"),
        }
    }

    /// Records where a value is. One that lanes take out of a loop at different times needs an element for each.
    pub fn bind(&mut self, code: &mut Code, value: Value, mut operand: Operand) {
        if operand.is_scalar() && operand.var().is_some() && !self.uniformity.is_uniform(value) {
            operand = code.copy(self.simd, operand);
        }
        self.operands[value] = Some(operand.retype(gen_type(self.func.ty(value))));
    }

    /// The instruction that computes a value, if its operands still hold what they held then.
    pub fn absorbable(&self, value: Value) -> Option<&'a InstData> {
        let producer = self.func.producer(value)?;
        let outlived = |&arg: &Value| self.uniformity.is_uniform(arg) && self.func.as_const(arg).is_none();
        let is_safe = self.usage[value].block == self.block
            || self.uniformity.is_uniform(value)
            || !producer.args.iter().any(outlived);
        is_safe.then_some(producer)
    }

    /// The operands of a value that is computed by `op`, for this one use, in this block.
    pub fn sole_use_of(&self, value: Value, op: Op) -> Option<&'a [Value]> {
        let usage = self.usage[value];
        let producer = self.func.producer(value).filter(|producer| producer.op == op)?;
        (usage.count == 1 && !usage.escapes).then_some(&producer.args)
    }

    /// The instruction of a boolean that has not been computed as data.
    pub fn pending(&self, value: Value) -> Option<&'a InstData> {
        self.func.producer(value).filter(|_| self.operands[value].is_none())
    }

    /// The variable of a block's parameter, as it is written.
    pub fn parameter(&mut self, code: &mut Code, param: Value) -> Operand {
        let ty = self.func.ty(param);
        if self.operands[param].is_none() {
            self.operands[param] = Some(code.temp(self.exec(param), storage_type(ty)).retype(gen_type(ty)));
        }
        self.operand(param).retype(storage_type(ty))
    }
}
