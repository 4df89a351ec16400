//! Reads and writes part of a value as memory would, whatever the two types.

use cruller_ir::{Builder, Op, Target, Type, Value};

fn int_of_size(target: &Target, ty: Type) -> Type {
    Type::int(8 * target.size_of(ty)).expect("every type has the size of an integer")
}

/// The same bits as another type of the same size.
fn reinterpret(builder: &mut Builder, target: &Target, value: Value, to: Type) -> Value {
    let (from, int) = (builder.ty(value), int_of_size(target, to));
    if from == to {
        return value;
    }
    let cast = |ty: Type, for_pointer: Op| if ty.is_float() { Op::Bitcast } else { for_pointer };
    let bits = if from == int { value } else { builder.typed(cast(from, Op::PtrToInt), &[value], int) };
    if to == int { bits } else { builder.typed(cast(to, Op::IntToPtr), &[bits], to) }
}

/// The value of type `ty` that starts `shift` bits into `whole`.
pub fn extract(builder: &mut Builder, target: &Target, whole: Value, shift: u32, ty: Type) -> Value {
    let (wide, narrow) = (int_of_size(target, builder.ty(whole)), int_of_size(target, ty));
    if wide == narrow {
        return reinterpret(builder, target, whole, ty);
    }
    let whole = reinterpret(builder, target, whole, wide);
    let shifted = builder.op_const(Op::ShrU, whole, shift.into());
    let part = builder.zext_or_trunc(shifted, narrow);
    reinterpret(builder, target, part, ty)
}

/// `whole`, with `part` written `shift` bits into it.
pub fn insert(builder: &mut Builder, target: &Target, whole: Value, shift: u32, part: Value) -> Value {
    let ty = builder.ty(whole);
    let (wide, narrow) = (int_of_size(target, ty), int_of_size(target, builder.ty(part)));
    if wide == narrow {
        return reinterpret(builder, target, part, ty);
    }
    let whole = reinterpret(builder, target, whole, wide);
    let rest = builder.op_const(Op::And, whole, !(narrow.mask() << shift));
    let part = reinterpret(builder, target, part, narrow);
    let part = builder.zext_or_trunc(part, wide);
    let part = builder.op_const(Op::Shl, part, shift.into());
    let merged = builder.op(Op::Or, &[rest, part]);
    reinterpret(builder, target, merged, ty)
}
