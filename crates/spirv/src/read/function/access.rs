//! Moves whole values to and from memory.

use cruller_ir::{Access, Edge, IntCond, Op as Ir, Type, Value, Values};
use smallvec::smallvec;

use super::emitter::Emitter;
use super::operand::Operand;
use crate::error::Result;
use crate::read::ty::{Kind, Ty};

/// The largest alignment that an access can state.
const LARGEST_ALIGNMENT: u32 = 1 << 15;

pub fn natural(ty: &Ty) -> Access {
    Access::aligned(ty.align)
}

/// The access for the part of a value at `offset`. Front ends overstate the alignment of images, which are smaller here.
fn narrowed(access: Access, ty: &Ty, offset: u32) -> Access {
    if let Kind::Number(..) = ty.kind {
        return access;
    }
    let most = (ty.align | offset | LARGEST_ALIGNMENT).trailing_zeros();
    Access { align: access.align.min(1 << most), ..access }
}

/// Each piece of an aggregate becomes several instructions, which cost later passes far more than a scalar does here.
fn spend_on_move(emit: &Emitter, ty: &Ty, access: Access) -> Result<()> {
    const STEPS_PER_PIECE: usize = 16;
    let pieces = if ty.is_aggregate() { ty.size / u32::from(access.align.clamp(1, 4)) } else { 0 };
    emit.budget.spend(pieces as usize * STEPS_PER_PIECE)
}

pub fn load(emit: &mut Emitter, address: Value, ty: &Ty, access: Access) -> Result<Values> {
    if let Some(bits) = ty.odd_bits {
        return Ok(smallvec![load_odd(emit, address, ty.lanes()?.0, bits, access)]);
    }
    spend_on_move(emit, ty, access)?;
    let mut values = Values::new();
    for run in emit.types.runs(ty)? {
        let address = emit.offset(address, run.offset.into());
        let stored = if run.ty == Type::I1 { Type::I8 } else { run.ty };
        for value in emit.ir.load(narrowed(access, ty, run.offset), address, stored, run.count.into()) {
            values.push(if run.ty == Type::I1 { emit.is_nonzero(value) } else { value });
        }
    }
    Ok(values)
}

pub fn store(emit: &mut Emitter, address: Value, value: &Operand, access: Access) -> Result<()> {
    if let Some(bits) = value.ty.odd_bits {
        return store_odd(emit, address, value, bits, access);
    }
    spend_on_move(emit, &value.ty, access)?;
    let mut values = value.values.iter().copied();
    for run in emit.types.runs(&value.ty)? {
        let widened = |lane| if run.ty == Type::I1 { emit.ir.zext_or_trunc(lane, Type::I8) } else { lane };
        let lanes: Values = values.by_ref().take(run.count.into()).map(widened).collect();
        let address = emit.offset(address, run.offset.into());
        emit.ir.store(narrowed(access, &value.ty, run.offset), address, &lanes);
    }
    Ok(())
}

/// The address of a new private copy of a value.
pub fn copy_to_temporary(emit: &mut Emitter, value: &Operand) -> Result<Value> {
    let address = emit.temporary(&value.ty, value.ty.align)?;
    store(emit, address, value, natural(&value.ty))?;
    Ok(address)
}

/// Reads only the bytes that hold an integer of `bits`.
fn load_odd(emit: &mut Emitter, address: Value, ty: Type, bits: u32, access: Access) -> Value {
    let load_byte = |index: u32| {
        let address = emit.offset(address, index.into());
        emit.ir.load(Access { align: 1, ..access }, address, Type::I8, 1)[0]
    };
    let bytes: Values = (0..bits.div_ceil(8)).map(load_byte).collect();
    emit.join(&bytes, ty)
}

fn store_odd(emit: &mut Emitter, address: Value, value: &Operand, bits: u32, access: Access) -> Result<()> {
    let value = emit.low_bits(value.scalar()?, bits);
    for index in 0..bits.div_ceil(8) {
        let (address, lowered) = (emit.offset(address, index.into()), emit.shift(Ir::ShrU, value, 8 * index));
        let byte = emit.ir.zext_or_trunc(lowered, Type::I8);
        emit.ir.store(Access { align: 1, ..access }, address, &[byte]);
    }
    Ok(())
}

/// A loop, for a size that is only known at run time, or for volatile memory.
pub fn copy_bytes(emit: &mut Emitter, to: Value, from: Value, size: Value, access: Access) -> Result<()> {
    let size = emit.zext_or_trunc(size, emit.target.size_type())?;
    let [head, step, exit] = std::array::from_fn(|_| emit.ir.func.add_block());
    let (zero, one, ir) = (emit.size(0), emit.size(1), &mut emit.ir);
    let index = ir.func.add_param(head, ir.ty(size));
    ir.jump(head, &[zero]);
    ir.block = head;
    let more = ir.op(Ir::ICmp(IntCond::LtU), &[index, size]);
    ir.branch(more, Edge::from(step), exit);
    ir.block = step;
    let [to, from] = [to, from].map(|base| ir.op(Ir::PtrAdd, &[base, index]));
    let byte = ir.load(access, from, Type::I8, 1);
    ir.store(access, to, &byte);
    let next = ir.op(Ir::Add, &[index, one]);
    ir.jump(head, &[next]);
    ir.block = exit;
    Ok(())
}
