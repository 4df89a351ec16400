//! Hands each instruction of the IR to the module that selects it.
//!
//! Each is selected on its own, looking through those of its operands that it can absorb. A later pass drops what has
//! then lost its users.

use cruller_hw::isa::GenType;
use cruller_ir::{Block, InstData, KernelInfo, Loc, Op, Shape, Type};

use super::arguments::read_argument;
use super::arrays::{RegisterArrays, load_from_registers, store_to_registers};
use super::barriers::{Barrier, fence};
use super::booleans::{Booleans, is_condition};
use super::calls::CallArea;
use super::code::Code;
use super::convert::convert;
use super::float::float_op;
use super::image::{read_image, write_image};
use super::integer::integer_op;
use super::lanes::shuffle;
use super::memory::Memory;
use super::queries::query;
use super::types::not_lowered;
use super::values::Values;
use crate::error::Error;
use crate::mir::Operand;

/// The state of selection within one function.
pub struct Selector<'a> {
    pub code: Code<'a>,
    pub values: Values<'a>,
    pub booleans: Booleans,
    pub info: &'a KernelInfo,
    pub memory: Memory<'a>,
    pub arrays: RegisterArrays,
    pub barrier: Barrier,
    pub call_area: CallArea,
}

impl Selector<'_> {
    pub fn block(&mut self, block: Block) -> Result<(), Error> {
        self.values.enter(block);
        while let Some(inst) = self.values.advance() {
            if inst.loc != Loc::NONE {
                self.code.set_source(inst.loc);
            }
            if !self.on_booleans(inst) {
                self.on_data(inst)?;
            }
        }
        Ok(())
    }

    /// Selects an instruction that can take its booleans from flags, if this is one. Any other gets them as data.
    fn on_booleans(&mut self, inst: &InstData) -> bool {
        let Selector { code, values, booleans, .. } = self;
        let result = match inst.op {
            _ if is_condition(values, inst) => {
                booleans.condition_defined(code, values, inst);
                return true;
            }
            Op::Select => booleans.select(code, values, inst, values.exec(inst.result())),
            Op::Ballot => booleans.ballot(code, values, inst.args[0]),
            Op::FirstLane => booleans.first_lane(code, values, inst.args[0]),
            Op::ZExt | Op::SExt if values.ty(inst.args[0]) == Type::I1 => {
                booleans.extend_boolean(code, values, inst, values.exec(inst.result()))
            }
            _ => {
                for &arg in &inst.args {
                    booleans.as_data(code, values, arg);
                }
                return false;
            }
        };
        values.bind(code, inst.result(), result);
        true
    }

    fn on_data(&mut self, inst: &InstData) -> Result<(), Error> {
        let Selector { code, values, info, memory, arrays, .. } = self;
        match inst.op {
            Op::Load(access) => match arrays.reached_by(access) {
                Some(array) => load_from_registers(code, values, inst, array),
                // It was part of an earlier load's block.
                None if values.is_placed(inst.result()) => {}
                None => memory.load(code, values, inst, access)?,
            },
            Op::Store(access) => match arrays.reached_by(access) {
                Some(array) => store_to_registers(code, values, inst, array),
                None => memory.store(code, values, inst, access)?,
            },
            Op::Atomic(update, access) => memory.atomic(code, values, inst, update, access)?,
            Op::Fence(scope) | Op::SubGroupBarrier(scope) => fence(code, scope),
            Op::Barrier(scope) => {
                fence(code, scope);
                self.barrier.wait(code);
            }
            Op::ImageLoad(_) | Op::ImageSample(_) | Op::TexelLoad => read_image(code, values, info, inst)?,
            Op::ImageStore(_) | Op::TexelStore => write_image(code, values, inst)?,
            Op::Call(callee) => self.call_area.call(code, values, inst, callee),
            op if inst.results().len() != 1 => return Err(not_lowered(op)),
            _ => {
                let result = compute(code, values, info, inst)?;
                values.bind(code, inst.result(), result);
            }
        }
        Ok(())
    }
}

fn compute(code: &mut Code, values: &Values, info: &KernelInfo, inst: &InstData) -> Result<Operand, Error> {
    let exec = values.exec(inst.result());
    match (inst.op, inst.op.shape()) {
        (Op::Join, _) => Ok(code.join(exec, [0, 1].map(|half| values.operand(inst.args[half])))),
        (Op::LowHalf, _) => Ok(values.operand(inst.args[0]).part(GenType::UD, 0)),
        (Op::HighHalf, _) => Ok(values.operand(inst.args[0]).part(GenType::UD, 1)),
        (Op::Shuffle, _) => Ok(shuffle(code, values, inst)),
        (Op::ArgRead(arg), _) => read_argument(code, values, info, inst, arg),
        (Op::Query(asked), _) => query(code, values, info, asked, inst.result()),
        (_, Shape::Int(_) | Shape::Shift) => integer_op(code, values, inst, exec),
        (_, Shape::Float(_)) => float_op(code, values, inst, exec),
        (_, Shape::Convert) => convert(code, values, inst, exec),
        (op, Shape::Special) => Err(not_lowered(op)),
    }
}
