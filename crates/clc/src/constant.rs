//! Constant expressions beyond the scalars that the checker folds as it goes: vectors, addresses and initialisers.

use cruller_ir::{Scalar, Space};
use smallvec::{SmallVec, smallvec};

use crate::ast::{Data, ExprId, ExprKind, Initializer, Unit, VarId};
use crate::fold;
use crate::operator::UnaryOp;
use crate::types::{Type, scalar_size};

type Lanes = SmallVec<[u64; 4]>;

/// So many bytes into a variable, or from address zero.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) base: Option<VarId>,
    pub(crate) offset: i64,
}

impl Address {
    fn plus(self, count: u64, stride: u32) -> Address {
        Address { offset: self.offset.wrapping_add((count as i64).wrapping_mul(stride.into())), ..self }
    }
}

/// The bytes that an initialiser gives, or its first part that is not constant.
pub(crate) fn evaluate(unit: &Unit, initializer: &Initializer) -> Result<Data, ExprId> {
    let mut data = Data::default();
    for &(offset, expr) in &initializer.parts {
        write(unit, &mut data, offset, expr).ok_or(expr)?;
    }
    Ok(data)
}

fn write(unit: &Unit, data: &mut Data, offset: u32, expr: ExprId) -> Option<()> {
    let ty = unit[expr].ty;
    let size = unit.types.size(ty);
    if let ExprKind::Literal(var) = unit[expr].kind {
        let parts = &unit.vars[var].initializer.as_ref()?.parts;
        return parts.iter().try_for_each(|&(at, part)| write(unit, data, offset + at, part));
    }
    let range = offset as usize..offset as usize + size as usize;
    if data.bytes.len() < range.end {
        data.bytes.resize(range.end, 0);
    } else {
        data.pointers.retain(|&(at, ..)| !range.contains(&(at as usize)));
    }
    let bytes = &mut data.bytes[range];
    if ty.is_aggregate() {
        let (source, start) = stored(unit, expr)?;
        copy_out(source, start, bytes);
        let inside = source.pointers.iter().filter(|(at, ..)| (start..start + size).contains(at));
        data.pointers.extend(inside.map(|&(at, var, addend)| (at - start + offset, var, addend)));
    } else if ty.is_pointer() {
        let target = pointer(unit, expr)?;
        data.pointers.extend(target.base.map(|var| (offset, var, target.offset)));
        write_lanes(bytes, bytes.len(), &[if target.base.is_some() { 0 } else { target.offset as u64 }]);
    } else {
        write_lanes(bytes, size as usize / ty.lanes().next_power_of_two(), &value(unit, expr)?);
    }
    Some(())
}

/// The address that an expression of pointer type holds.
fn pointer(unit: &Unit, expr: ExprId) -> Option<Address> {
    match unit[expr].kind {
        ExprKind::Const(bits) => Some(Address { base: None, offset: bits as i64 }),
        ExprKind::Address(object) => address(unit, object),
        ExprKind::Convert(from) if unit[from].ty.is_pointer() => pointer(unit, from),
        ExprKind::Offset(base, count) => {
            Some(pointer(unit, base)?.plus(value(unit, count)?[0], unit.types.stride(unit[expr].ty)))
        }
        _ => {
            let (data, start) = stored(unit, expr)?;
            let &(_, var, offset) = data.pointers.iter().find(|(at, ..)| *at == start)?;
            Some(Address { base: Some(var), offset })
        }
    }
}

/// The address of the object that an expression names.
pub(crate) fn address(unit: &Unit, expr: ExprId) -> Option<Address> {
    match unit[expr].kind {
        ExprKind::Var(var) if !matches!(unit.vars[var].ty.space(), Space::Private | Space::Local) => {
            Some(Address { base: Some(var), offset: 0 })
        }
        ExprKind::Deref(operand) => pointer(unit, operand),
        ExprKind::Member(object, offset) => Some(address(unit, object)?.plus(1, offset)),
        ExprKind::Index(array, index) => {
            Some(address(unit, array)?.plus(value(unit, index)?[0], unit.types.size(unit[expr].ty)))
        }
        _ => None,
    }
}

/// The data that holds a constant object, and the object's offset in it.
fn stored(unit: &Unit, expr: ExprId) -> Option<(&Data, u32)> {
    let place = address(unit, expr)?;
    let var = &unit.vars[place.base?];
    let offset = u32::try_from(place.offset).ok()?;
    let inside = offset.checked_add(unit.types.size(unit[expr].ty))? <= unit.types.size(var.ty.ty);
    (inside && var.is_read_only()).then_some((var.data.as_deref()?, offset))
}

/// The value of a constant scalar or vector.
pub(crate) fn value(unit: &Unit, expr: ExprId) -> Option<Lanes> {
    let node = &unit[expr];
    let (scalar, count) = match (node.kind, node.ty) {
        (ExprKind::Const(bits), _) => return Some(smallvec![bits]),
        (ExprKind::Convert(from), Type::Atomic(_)) => return value(unit, from),
        (_, Type::Number(scalar, count)) => (scalar, usize::from(count)),
        (_, Type::Wide(_)) => (Scalar::ULong, 2),
        _ => return None,
    };
    let as_mask = |bit: u64| if count > 1 { bit.wrapping_neg() } else { bit };
    Some(match node.kind {
        ExprKind::Vector(parts) => unit.list(parts).iter().try_fold(Lanes::new(), |mut all, &part| {
            all.extend(value(unit, part)?);
            Some(all)
        })?,
        ExprKind::Var(var) if let Some(known) = &unit.vars[var].value => Lanes::from_slice(known),
        ExprKind::Swizzle(vector, swizzle) => {
            let lanes = value(unit, vector)?;
            (0..count).map(|index| lanes.get(swizzle.lane(index)).copied().unwrap_or(0)).collect()
        }
        ExprKind::Convert(from) => {
            let (source, lanes) = typed_value(unit, from)?;
            lanes.iter().cycle().take(count).map(|&bits| fold::convert(source, scalar, bits)).collect()
        }
        ExprKind::Reinterpret(from) => {
            let (source, lanes) = typed_value(unit, from)?;
            let mut bytes = vec![0; unit.types.size(node.ty) as usize];
            write_lanes(&mut bytes, scalar_size(source) as usize, &lanes);
            read_lanes(&bytes, scalar, count)
        }
        ExprKind::Unary(op, operand) => {
            let (source, lanes) = typed_value(unit, operand)?;
            let results = lanes.iter().map(|&bits| fold::unary(op, source, bits));
            results.map(|bits| if op == UnaryOp::Not { as_mask(bits) } else { bits }).collect()
        }
        ExprKind::Binary { op, left, right, .. } => {
            let ((source, left), right) = (typed_value(unit, left)?, value(unit, right)?);
            let results = left.iter().zip(right).map(|(&a, b)| fold::binary(op, source, a, b));
            results.map(|bits| if op.gives_truth() { bits.map(as_mask) } else { bits }).collect::<Option<_>>()?
        }
        ExprKind::Conditional(condition, then, otherwise) => {
            let (source, mask) = typed_value(unit, condition)?;
            let arms = [value(unit, otherwise)?, value(unit, then)?];
            let top_bit = |lane: usize| mask[lane % mask.len()] >> (source.ty().bits() - 1) & 1;
            (0..count).map(|lane| arms[top_bit(lane) as usize][lane]).collect()
        }
        _ => {
            let (data, start) = stored(unit, expr)?;
            let mut bytes = vec![0; unit.types.size(node.ty) as usize];
            copy_out(data, start, &mut bytes);
            read_lanes(&bytes, scalar, count)
        }
    })
}

fn typed_value(unit: &Unit, expr: ExprId) -> Option<(Scalar, Lanes)> {
    let Type::Number(scalar, _) = unit[expr].ty else { return None };
    Some((scalar, value(unit, expr)?))
}

/// The value of a constant `long long`.
pub(crate) fn wide(unit: &Unit, expr: ExprId) -> Option<u128> {
    let is_plain = unit[expr].ty.is_wide() && !matches!(unit[expr].kind, ExprKind::Conditional(..));
    let halves = is_plain.then(|| value(unit, expr))??;
    Some(u128::from(halves[1]) << 64 | u128::from(halves[0]))
}

/// The value of a constant integer of any width.
pub(crate) fn integer(unit: &Unit, expr: ExprId) -> Option<i128> {
    match wide(unit, expr) {
        Some(bits) => Some(bits as i128),
        None => Some(fold::integer_value(unit[expr].ty.integer()?, value(unit, expr)?[0])),
    }
}

/// Whether a scalar is not zero, if that is certain.
pub(crate) fn truth(unit: &Unit, expr: ExprId) -> Option<bool> {
    match unit[expr].kind {
        ExprKind::Const(bits) => Some(unit[expr].ty.scalar().map_or(bits != 0, |scalar| fold::is_true(scalar, bits))),
        ExprKind::Comma(_, last) => unit.as_const(last).and_then(|_| truth(unit, last)),
        ExprKind::Convert(from) if unit[expr].ty == Type::BOOL => truth(unit, from),
        ExprKind::Unary(UnaryOp::Not, operand) => truth(unit, operand).map(|holds| !holds),
        _ => wide(unit, expr).map(|bits| bits != 0),
    }
}

/// Whether it is what C calls a null pointer constant.
pub(crate) fn is_null(unit: &Unit, expr: ExprId) -> bool {
    let ty = unit[expr].ty;
    let is_void_pointer = unit.types.pointee(ty).is_some_and(|pointee| pointee.ty == Type::Void);
    unit.as_const(expr) == Some(0) && (ty.is_integer() || is_void_pointer)
}

fn copy_out(data: &Data, start: u32, out: &mut [u8]) {
    let source = data.bytes.get(start as usize..).unwrap_or_default();
    let length = source.len().min(out.len());
    out[..length].copy_from_slice(&source[..length]);
    out[length..].fill(0);
}

fn write_lanes(bytes: &mut [u8], width: usize, lanes: &[u64]) {
    for (chunk, lane) in bytes.chunks_mut(width).zip(lanes) {
        chunk.copy_from_slice(&lane.to_le_bytes()[..width]);
    }
}

fn read_lanes(bytes: &[u8], scalar: Scalar, count: usize) -> Lanes {
    let value = |chunk: &[u8]| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(scalar_size(scalar) as usize).take(count).map(|chunk| fold::narrow(scalar, value(chunk))).collect()
}
