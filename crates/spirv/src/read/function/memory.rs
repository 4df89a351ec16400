//! Variables, addresses, loads, stores and copies.

use cruller_ir::{Access, Op as Ir, Target, Type, Value};
use smallvec::smallvec;
use spirv::{MemoryAccess, Op};

use super::access::{self, natural};
use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand};
use crate::binary::{Id, Words};
use crate::error::{Result, ensure};
use crate::read::constants::Constant;
use crate::read::ty::{Kind, Sign, Ty};

pub fn compute(body: &mut Body, Computation { op, ty, id, mut words }: Computation) -> Computed {
    Ok(Some(match op {
        Op::Variable => smallvec![variable(body, ty, id, words)?],
        Op::Load => {
            let pointer = words.word()?;
            let (address, access) = (body.scalar(pointer)?, read_access(body, pointer, &mut words, ty.align)?);
            access::load(&mut body.emit, address, ty, access)?
        }
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            smallvec![access_chain(body, op, words)?]
        }
        Op::PtrDiff => {
            let [a, b] = body.operands(&mut words)?;
            smallvec![difference(&mut body.emit, &a, &b, ty)?]
        }
        Op::SizeOf => {
            let [pointer] = body.operands(&mut words)?;
            smallvec![body.emit.ir.constant(Type::I32, body.declared.types.pointee(&pointer.ty)?.size.into())]
        }
        _ => return Ok(None),
    }))
}

/// Reads the memory operands of an access through `pointer`. `usual` is the alignment without them.
fn read_access(body: &Body, pointer: Id, words: &mut Words, usual: u32) -> Result<Access> {
    let flags = MemoryAccess::from_bits_truncate(words.word().unwrap_or(0));
    let align = if flags.contains(MemoryAccess::ALIGNED) { words.word()? } else { usual };
    ensure!(align == 0 || align.is_power_of_two(), "the alignment {align} is not a power of two");
    for _ in (flags & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK)).iter() {
        words.word()?;
    }
    let volatile = flags.contains(MemoryAccess::VOLATILE) || body.is_volatile(pointer);
    Ok(Access { volatile, ..Access::aligned(align) })
}

fn variable(body: &mut Body, pointer: &Ty, id: Id, words: Words) -> Result<Value> {
    let (declared, ty) = (body.declared, body.declared.types.pointee(pointer)?);
    let address = body.emit.temporary(&ty, declared.alignment(id, ty.align)?)?;
    if declared.target.has(Target::CHECKS)
        && let Some(slot) = body.emit.ir.func.slots.values_mut().next_back()
    {
        slot.name = declared.annotations.name(id).map(Into::into);
    }
    let &[_storage_class, initial] = words.0 else { return Ok(address) };
    if let Some((_, Constant::Zero)) = declared.constants.find(initial) {
        body.emit.ir.inst(Ir::Zero { size: ty.size, align: ty.align as u16 }, &[address], &[]);
    } else {
        let initial = body.operand(initial)?;
        access::store(&mut body.emit, address, &initial, natural(&ty))?;
    }
    Ok(address)
}

fn access_chain(body: &mut Body, op: Op, mut words: Words) -> Result<Value> {
    let [base] = body.operands(&mut words)?;
    let (mut address, mut ty) = (base.scalar()?, body.declared.types.pointee(&base.ty)?);
    // In these two, the first index moves the pointer itself.
    if matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
        && let Ok(index) = words.word()
    {
        address = element(body, address, index, &ty)?;
    }
    for &index in words.0 {
        if let Kind::Struct(_) = ty.kind {
            let (offset, member) = ty.part(body.declared.constants.integer(index)?)?;
            (address, ty) = (body.emit.offset(address, offset.into()), member);
        } else {
            ty = ty.element()?;
            address = element(body, address, index, &ty)?;
        }
    }
    Ok(address)
}

/// The address of one among consecutive values of type `ty`.
fn element(body: &mut Body, first: Value, index: Id, ty: &Ty) -> Result<Value> {
    let (index, emit) = (body.scalar(index)?, &mut body.emit);
    if emit.ir.func.as_const(index) == Some(0) {
        return Ok(first);
    }
    let index = emit.resize(index, emit.target.size_type(), Sign::Signed)?;
    let offset = emit.ir.op_const(Ir::Mul, index, ty.size.into());
    Ok(emit.ir.op(Ir::PtrAdd, &[first, offset]))
}

fn difference(emit: &mut Emitter, a: &Operand, b: &Operand, result: &Ty) -> Result<Value> {
    let (size, stride) = (emit.target.size_type(), emit.types.pointee(&a.ty)?.size);
    let ends = [emit.cast_pointer(a.scalar()?, size)?, emit.cast_pointer(b.scalar()?, size)?];
    let bytes = emit.ir.op(Ir::Sub, &ends);
    let elements = emit.ir.op_const(Ir::DivS, bytes, stride.into());
    emit.resize(elements, result.lanes()?.0, Sign::Signed)
}

pub fn store(body: &mut Body, mut words: Words) -> Result<()> {
    let [pointer, value] = words.take()?;
    let (target, value) = (body.operand(pointer)?, body.operand(value)?);
    let (address, access) = (target.scalar()?, read_access(body, pointer, &mut words, value.ty.align)?);
    access::store(&mut body.emit, address, &value, access)
}

pub fn copy(body: &mut Body, op: Op, mut words: Words) -> Result<()> {
    let [target_id, source_id] = words.take()?;
    let (target, source) = (body.operand(target_id)?, body.operand(source_id)?);
    let (size, usual) = if op == Op::CopyMemory {
        let ty = body.declared.types.pointee(&target.ty)?;
        (body.emit.size(ty.size.into()), ty.align)
    } else {
        (body.scalar(words.word()?)?, 1)
    };
    let (to, from, mut first) = (target.scalar()?, source.scalar()?, words);
    let writes = read_access(body, target_id, &mut words, usual)?;
    // A second set of memory operands is the source's.
    let reads = read_access(body, source_id, if words.0.is_empty() { &mut first } else { &mut words }, usual)?;
    let (align, volatile, emit) = (writes.align.min(reads.align), writes.volatile || reads.volatile, &mut body.emit);
    match emit.ir.func.as_const(size).and_then(|size| i32::try_from(size).ok()).filter(|_| !volatile) {
        Some(0) => {}
        Some(size) => drop(emit.ir.inst(Ir::Copy { size: size as u32, align }, &[to, from], &[])),
        None => access::copy_bytes(emit, to, from, size, Access { volatile, ..Access::aligned(1) })?,
    }
    Ok(())
}
