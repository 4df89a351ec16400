//! Constant expressions beyond the scalars that the parser folds as it goes: vectors, addresses and initialisers.

use cruller_ir::{Scalar, Space};
use smallvec::{SmallVec, smallvec};

use crate::ast::{Data, ExprId, ExprKind, Initializer, UnaryOp, Unit, VarId};
use crate::fold;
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

impl Unit {
    /// The bytes that an initialiser gives, or its first part that is not constant.
    pub(crate) fn evaluate(&self, initializer: &Initializer) -> Result<Data, ExprId> {
        let mut data = Data::default();
        for &(offset, expr) in &initializer.parts {
            self.write(&mut data, offset, expr).ok_or(expr)?;
        }
        Ok(data)
    }

    fn write(&self, data: &mut Data, offset: u32, expr: ExprId) -> Option<()> {
        let ty = self[expr].ty;
        let size = self.types.size(ty);
        if let ExprKind::Literal(var) = self[expr].kind {
            let parts = &self.vars[var].initializer.as_ref()?.parts;
            return parts.iter().try_for_each(|&(at, part)| self.write(data, offset + at, part));
        }
        let range = offset as usize..offset as usize + size as usize;
        if data.bytes.len() < range.end {
            data.bytes.resize(range.end, 0);
        } else {
            data.pointers.retain(|&(at, ..)| !range.contains(&(at as usize)));
        }
        let bytes = &mut data.bytes[range];
        if ty.is_aggregate() {
            let (source, start) = self.stored(expr)?;
            copy_out(source, start, bytes);
            let inside = source.pointers.iter().filter(|(at, ..)| (start..start + size).contains(at));
            data.pointers.extend(inside.map(|&(at, var, addend)| (at - start + offset, var, addend)));
        } else if ty.is_pointer() {
            let address = self.pointer(expr)?;
            data.pointers.extend(address.base.map(|var| (offset, var, address.offset)));
            write_lanes(bytes, bytes.len(), &[if address.base.is_some() { 0 } else { address.offset as u64 }]);
        } else {
            write_lanes(bytes, size as usize / ty.lanes().next_power_of_two(), &self.lanes(expr)?);
        }
        Some(())
    }

    /// The address that an expression of pointer type holds.
    fn pointer(&self, expr: ExprId) -> Option<Address> {
        match self[expr].kind {
            ExprKind::Const(bits) => Some(Address { base: None, offset: bits as i64 }),
            ExprKind::Address(object) => self.address(object),
            ExprKind::Convert(from) if self[from].ty.is_pointer() => self.pointer(from),
            ExprKind::Offset(base, count) => {
                Some(self.pointer(base)?.plus(self.lanes(count)?[0], self.types.stride(self[expr].ty)))
            }
            _ => {
                let (data, start) = self.stored(expr)?;
                let &(_, var, offset) = data.pointers.iter().find(|(at, ..)| *at == start)?;
                Some(Address { base: Some(var), offset })
            }
        }
    }

    /// The address of the object that an expression names.
    pub(crate) fn address(&self, expr: ExprId) -> Option<Address> {
        match self[expr].kind {
            ExprKind::Var(var) if !matches!(self.vars[var].ty.space(), Space::Private | Space::Local) => {
                Some(Address { base: Some(var), offset: 0 })
            }
            ExprKind::Deref(pointer) => self.pointer(pointer),
            ExprKind::Member(object, offset) => Some(self.address(object)?.plus(1, offset)),
            ExprKind::Index(array, index) => {
                Some(self.address(array)?.plus(self.lanes(index)?[0], self.types.size(self[expr].ty)))
            }
            _ => None,
        }
    }

    /// The data that holds a constant object, and the object's offset in it.
    fn stored(&self, expr: ExprId) -> Option<(&Data, u32)> {
        let address = self.address(expr)?;
        let var = &self.vars[address.base?];
        let offset = u32::try_from(address.offset).ok()?;
        let inside = offset.checked_add(self.types.size(self[expr].ty))? <= self.types.size(var.ty.ty);
        (inside && var.is_read_only()).then_some((var.data.as_deref()?, offset))
    }

    /// The value of a constant scalar or vector.
    pub(crate) fn lanes(&self, expr: ExprId) -> Option<Lanes> {
        let node = &self[expr];
        let (scalar, count) = match (node.kind, node.ty) {
            (ExprKind::Const(bits), _) => return Some(smallvec![bits]),
            (ExprKind::Convert(from), Type::Atomic(_)) => return self.lanes(from),
            (_, Type::Number(scalar, count)) => (scalar, usize::from(count)),
            (_, Type::Wide { .. }) => (Scalar::ULong, 2),
            _ => return None,
        };
        let truth = |bit: u64| if count > 1 { bit.wrapping_neg() } else { bit };
        Some(match node.kind {
            ExprKind::Vector(parts) => self.list(parts).iter().try_fold(Lanes::new(), |mut all, &part| {
                all.extend(self.lanes(part)?);
                Some(all)
            })?,
            ExprKind::Var(var) if let Some(value) = &self.vars[var].value => Lanes::from_slice(value),
            ExprKind::Swizzle(vector, swizzle) => {
                let lanes = self.lanes(vector)?;
                (0..count).map(|index| lanes.get(swizzle.lane(index)).copied().unwrap_or(0)).collect()
            }
            ExprKind::Convert(from) => {
                let (source, lanes) = self.typed_lanes(from)?;
                lanes.iter().cycle().take(count).map(|&bits| fold::convert(source, scalar, bits)).collect()
            }
            ExprKind::Reinterpret(from) => {
                let (source, lanes) = self.typed_lanes(from)?;
                let mut bytes = vec![0; self.types.size(node.ty) as usize];
                write_lanes(&mut bytes, scalar_size(source) as usize, &lanes);
                read_lanes(&bytes, scalar, count)
            }
            ExprKind::Unary(op, operand) => {
                let (source, lanes) = self.typed_lanes(operand)?;
                let results = lanes.iter().map(|&bits| fold::unary(op, source, bits));
                results.map(|bits| if op == UnaryOp::Not { truth(bits) } else { bits }).collect()
            }
            ExprKind::Binary { op, left, right, .. } => {
                let ((source, left), right) = (self.typed_lanes(left)?, self.lanes(right)?);
                let results = left.iter().zip(right).map(|(&a, b)| fold::binary(op, source, a, b));
                results.map(|bits| if op.gives_truth() { bits.map(truth) } else { bits }).collect::<Option<_>>()?
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let (source, mask) = self.typed_lanes(condition)?;
                let arms = [self.lanes(otherwise)?, self.lanes(then)?];
                let top_bit = |lane: usize| mask[lane % mask.len()] >> (source.ty().bits() - 1) & 1;
                (0..count).map(|lane| arms[top_bit(lane) as usize][lane]).collect()
            }
            _ => {
                let (data, start) = self.stored(expr)?;
                let mut bytes = vec![0; self.types.size(node.ty) as usize];
                copy_out(data, start, &mut bytes);
                read_lanes(&bytes, scalar, count)
            }
        })
    }

    fn typed_lanes(&self, expr: ExprId) -> Option<(Scalar, Lanes)> {
        let Type::Number(scalar, _) = self[expr].ty else { return None };
        Some((scalar, self.lanes(expr)?))
    }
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
