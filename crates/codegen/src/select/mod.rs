//! Chooses Gen instructions for the IR's, following the plan of the structure pass.
//!
//! A uniform value is a scalar, computed by one lane under NoMask. A value that needs no instruction, such as a
//! truncation or a loaded channel, is a view of another's bytes. Every other instruction is selected on its own, looking
//! through those of its operands that it can absorb; a later pass drops what has then lost its users.

mod arrays;
mod blocks;
mod calls;
mod code;
mod control;
mod convert;
mod flags;
mod float;
mod image;
mod integer;
mod lanes;
mod memory;
mod message;
mod thread;

use cranelift_entity::SecondaryMap;
use cruller_hw::Model;
use cruller_hw::isa::{GRF_BYTES, GenType};
use cruller_ir::{self as ir, Block, InstData, KernelInfo, Op, Shape, Type, Uniformity, Value};

pub use calls::CallArea;

use crate::Error;
use crate::allocate::FarSpills;
use crate::interface::Interface;
use crate::mir::{self, Exec, Operand};
use crate::prepare::{Prepared, Usage};
use crate::widen::WIDE;
use code::Code;

/// What the functions of a kernel share while they are selected.
pub struct Shared<'a> {
    pub model: Model,
    /// With 32, the code is for 16 lanes and will be repeated for the others.
    pub width: u32,
    /// For each of the kernel's arrays.
    pub in_registers: Vec<bool>,
    /// Of `float`s. The other types always keep theirs.
    pub keeps_denormals: bool,
    pub info: &'a KernelInfo,
    pub functions: &'a [Prepared<'a>],
    pub interface: Interface,
    pub call_area: CallArea,
    /// The registers that each thread may spill to private memory.
    pub far_registers: u32,
    /// Where they are, once the entry has been selected.
    pub far_spills: Option<FarSpills>,
}

impl Shared<'_> {
    /// What each thread has of private memory: its lanes' variables, and then the spills.
    pub fn private_bytes(&self) -> u32 {
        let variables = self.info.private_size.next_multiple_of(4).saturating_mul(self.width);
        variables.saturating_add(self.far_registers * GRF_BYTES)
    }
}

struct Selector<'a> {
    code: Code<'a>,
    info: &'a KernelInfo,
    func: &'a ir::Function,
    uniformity: &'a Uniformity,
    usage: &'a SecondaryMap<Value, Usage>,
    call_area: &'a mut CallArea,
    keeps_denormals: bool,
    /// What each thread has of private memory.
    private_bytes: u32,
    block: Block,
    /// The instructions of the block that follow the present one.
    upcoming: &'a [ir::Inst],
    /// Whether a branch, a loop or a call around the block may have turned lanes off.
    is_masked: bool,
    /// The lowest active lane, once this block has asked for it.
    first_active: Option<Operand>,
    /// Where each value is. A boolean that has only been in flags has no entry.
    operands: SecondaryMap<Value, Option<Operand>>,
    flags: flags::Flags,
    /// The variables that `return` fills.
    results: Vec<Operand>,
    /// Each lane's offset into the private buffer, where the lanes take turns by 1, 2 and 4 bytes.
    private_bases: [Operand; 3],
    arrays: arrays::Arrays,
    /// What every barrier sends.
    barrier_payload: Operand,
}

pub fn select(shared: &mut Shared, prepared: &Prepared, is_entry: bool) -> Result<mir::Function, Error> {
    let func = &*prepared.func;
    let private_bytes = shared.private_bytes();
    let mut selector = Selector {
        code: Code::new(shared.model, shared.width, &mut shared.interface),
        info: shared.info,
        func,
        uniformity: &prepared.uniformity,
        usage: &prepared.usage,
        call_area: &mut shared.call_area,
        keeps_denormals: shared.keeps_denormals,
        private_bytes,
        block: ir::Function::ENTRY,
        upcoming: &[],
        is_masked: !is_entry,
        first_active: None,
        operands: SecondaryMap::with_capacity(func.value_count()),
        flags: flags::Flags::new(shared.width == WIDE),
        results: Vec::new(),
        private_bases: [Operand::NULL; 3],
        arrays: arrays::Arrays::default(),
        barrier_payload: Operand::NULL,
    };
    selector.code.func.code.reserve(func.size() * 2 + prepared.plan.steps.len());
    let return_address = if is_entry {
        selector.start_thread(shared.functions);
        shared.far_spills = (shared.far_registers > 0).then(|| selector.find_far_spills(shared.far_registers));
        None
    } else {
        Some(selector.enter_subroutine())
    };
    if prepared.uses_private_memory {
        selector.find_private_memory();
    }
    let arrays = prepared.array_accesses.keys().copied();
    selector.declare_arrays(arrays.filter(|&number| shared.in_registers[usize::from(number)]));
    if prepared.uses_barrier {
        selector.prepare_barriers();
    }
    selector.follow(&prepared.plan)?;
    match return_address {
        Some(address) => selector.leave_subroutine(address),
        None => selector.end_thread(),
    }
    Ok(selector.code.func)
}

/// The type by which a value's operand is known. A boolean is a dword of zeros or of ones.
fn gen_type(ty: Type) -> GenType {
    match ty {
        Type::I8 => GenType::UB,
        Type::I16 => GenType::UW,
        Type::I1 | Type::I32 => GenType::UD,
        Type::I64 | Type::Ptr(_) => GenType::UQ,
        Type::F16 => GenType::HF,
        Type::F32 => GenType::F,
        Type::F64 => GenType::DF,
    }
}

/// The type that a value is copied into. Small integers take a dword, as messages want them.
fn storage_type(ty: Type) -> GenType {
    match ty {
        Type::F16 => GenType::UW,
        _ if ty.bits() == 64 => GenType::UQ,
        _ => GenType::UD,
    }
}

fn not_lowered(op: Op) -> Error {
    Error::Internal(format!("`{}` was not lowered", op.name()))
}

impl<'a> Selector<'a> {
    fn exec(&self, value: Value) -> Exec {
        if self.uniformity.is_uniform(value) { Exec::SCALAR } else { self.code.simd }
    }

    /// One lane if that is enough for all of these values.
    fn exec_for(&self, values: &[Value]) -> Exec {
        if values.iter().all(|&value| self.uniformity.is_uniform(value)) { Exec::SCALAR } else { self.code.simd }
    }

    fn operand(&mut self, value: Value) -> Operand {
        let ty = self.func.ty(value);
        match (self.operands[value], self.func.as_const(value)) {
            (Some(operand), _) => operand,
            (None, Some(bits)) => Operand::imm(gen_type(ty), if ty == Type::I1 { bits.wrapping_neg() } else { bits }),
            (None, None) => self.boolean_as_data(value),
        }
    }

    /// Records where a value is. One that lanes take out of a loop at different times needs an element for each.
    fn bind(&mut self, value: Value, mut operand: Operand) {
        if operand.is_scalar() && operand.var().is_some() && !self.uniformity.is_uniform(value) {
            operand = self.code.copy(self.code.simd, operand);
        }
        self.operands[value] = Some(operand.retype(gen_type(self.func.ty(value))));
    }

    /// The instruction that computes a value, if its operands still hold what they held then.
    fn absorbable(&self, value: Value) -> Option<&'a InstData> {
        let producer = self.func.producer(value)?;
        let outlived = |&arg: &Value| self.uniformity.is_uniform(arg) && self.func.as_const(arg).is_none();
        let is_safe = self.usage[value].block == self.block
            || self.uniformity.is_uniform(value)
            || !producer.args.iter().any(outlived);
        is_safe.then_some(producer)
    }

    /// The operands of a value that is computed by `op`, for this one use, in this block.
    fn sole_use_of(&self, value: Value, op: Op) -> Option<&'a [Value]> {
        let usage = self.usage[value];
        let producer = self.func.producer(value).filter(|producer| producer.op == op)?;
        (usage.count == 1 && !usage.escapes).then_some(&producer.args)
    }

    fn instruction(&mut self, inst: &'a InstData) -> Result<(), Error> {
        match inst.op {
            Op::Load(access) => match self.register_array(access) {
                Some(array) => self.load_from_registers(inst, array),
                None if self.operands[inst.result()].is_some() => {}
                None => self.load(inst, access)?,
            },
            Op::Store(access) => match self.register_array(access) {
                Some(array) => self.store_to_registers(inst, array),
                None => self.store(inst, access)?,
            },
            Op::Atomic(update, access) => self.atomic(inst, update, access)?,
            Op::Fence(fence) | Op::SubGroupBarrier(fence) => self.fence(fence),
            Op::Barrier(fence) => self.barrier(fence),
            Op::ImageLoad(_) | Op::ImageSample(_) | Op::TexelLoad => self.read_image(inst)?,
            Op::ImageStore(_) | Op::TexelStore => self.write_image(inst)?,
            Op::Call(callee) => self.call(inst, callee),
            op if inst.results().len() != 1 => return Err(not_lowered(op)),
            _ if self.is_condition(inst) => self.condition_defined(inst),
            _ => {
                let result = self.compute(inst, self.exec(inst.result()))?;
                self.bind(inst.result(), result);
            }
        }
        Ok(())
    }

    fn compute(&mut self, inst: &'a InstData, exec: Exec) -> Result<Operand, Error> {
        match (inst.op, inst.op.shape()) {
            (Op::Select, _) => Ok(self.select(inst, exec)),
            (Op::Join, _) => {
                let halves = [0, 1].map(|half| self.operand(inst.args[half]));
                Ok(self.code.join(exec, halves))
            }
            (Op::LowHalf, _) => Ok(self.operand(inst.args[0]).part(GenType::UD, 0)),
            (Op::HighHalf, _) => Ok(self.operand(inst.args[0]).part(GenType::UD, 1)),
            (Op::Shuffle, _) => Ok(self.shuffle(inst)),
            (Op::Ballot, _) => Ok(self.ballot(inst.args[0])),
            (Op::FirstLane, _) => Ok(self.first_lane(inst.args[0])),
            (Op::ArgRead(arg), _) => self.read_argument(inst, arg),
            (Op::Query(query), _) => self.query(query, inst.result()),
            (_, Shape::Int(_) | Shape::Shift) => self.integer_op(inst, exec),
            (_, Shape::Float(_)) => self.float_op(inst, exec),
            (_, Shape::Convert) => self.convert(inst, exec),
            (op, Shape::Special) => Err(not_lowered(op)),
        }
    }
}
