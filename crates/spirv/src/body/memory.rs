//! Variables, addresses, loads, stores and copies.

use cruller_ir::{Access, Edge, IntCond, Op as Ir, Scope, Type, Value, Values};
use smallvec::smallvec;
use spirv::{Decoration, MemoryAccess, MemorySemantics as Semantics, Op};

use super::{Body, Computation, Computed, Operand};
use crate::binary::{Id, Words};
use crate::constant::Constant;
use crate::types::{Kind, Ty};
use crate::{Result, ensure};

pub fn natural(ty: &Ty) -> Access {
    Access::aligned(ty.align)
}

/// The access for the part of a value at `offset`. Front ends overstate the alignment of images, which are smaller here.
fn narrowed(access: Access, ty: &Ty, offset: u32) -> Access {
    if let Kind::Number(..) = ty.kind {
        return access;
    }
    let most = (ty.align | offset | 1 << 15).trailing_zeros();
    Access { align: access.align.min(1 << most), ..access }
}

impl Body<'_, '_> {
    /// Reads the memory operands of an access through `pointer`. `usual` is the alignment without them.
    fn access_of(&self, pointer: Id, words: &mut Words, usual: u32) -> Result<Access> {
        let flags = MemoryAccess::from_bits_truncate(words.word().unwrap_or(0));
        let align = if flags.contains(MemoryAccess::ALIGNED) { words.word()? } else { usual };
        ensure!(align == 0 || align.is_power_of_two(), "the alignment {align} is not a power of two");
        for _ in (flags & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK)).iter() {
            words.word()?;
        }
        let volatile = flags.contains(MemoryAccess::VOLATILE) || self.is_volatile(pointer);
        Ok(Access { volatile, ..Access::aligned(align) })
    }

    /// Whether a decoration makes every access through a pointer volatile.
    fn is_volatile(&self, pointer: Id) -> bool {
        let is_marked = |id| self.module.annotations.has(id, Decoration::Volatile);
        let holds_marked =
            self.type_of(pointer).is_some_and(|ty| matches!(ty.kind, Kind::Pointer(_, pointee) if is_marked(pointee)));
        holds_marked || is_marked(pointer) || self.volatile.contains(&pointer)
    }

    pub(super) fn pass_on_volatility(&mut self, op: Op, result: Id, operands: Words) {
        use Op::*;
        let sources = match op {
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | Bitcast | CopyObject => 1,
            PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit => 1,
            Select => 3,
            _ => 0,
        };
        if operands.0.iter().take(sources).any(|&source| self.is_volatile(source)) {
            self.volatile.insert(result);
        }
    }

    pub(super) fn address(&mut self, Computation { op, ty, id, mut words }: Computation) -> Computed {
        Ok(Some(match op {
            Op::Variable => {
                let pointee = self.module.pointee(ty)?;
                let address = self.temporary(&pointee, self.module.alignment(id, pointee.align)?)?;
                self.name_last_slot(id);
                if let &[_, initial] = words.0 {
                    self.initialise(address, &pointee, initial)?;
                }
                smallvec![address]
            }
            Op::Load => {
                let pointer = words.word()?;
                let address = self.operand(pointer)?.scalar()?;
                self.load(address, ty, self.access_of(pointer, &mut words, ty.align)?)?
            }
            Op::AccessChain | Op::InBoundsAccessChain => smallvec![self.chain(words, false)?],
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => smallvec![self.chain(words, true)?],
            Op::PtrDiff => {
                let [a, b] = self.operands(&mut words)?;
                let (size, stride) = (self.module.target.size_type(), self.module.pointee(&a.ty)?.size);
                let ends = [self.cast_pointer(a.scalar()?, size)?, self.cast_pointer(b.scalar()?, size)?];
                let parts = [self.ir.op(Ir::Sub, &ends), self.size(stride.into())];
                let elements = self.ir.op(Ir::DivS, &parts);
                smallvec![self.resize(elements, ty.lanes()?.0, true)?]
            }
            Op::SizeOf => {
                let [pointer] = self.operands(&mut words)?;
                smallvec![self.ir.constant(Type::I32, self.module.pointee(&pointer.ty)?.size.into())]
            }
            _ => return Ok(None),
        }))
    }

    fn initialise(&mut self, address: Value, ty: &Ty, initial: Id) -> Result<()> {
        if let Ok((_, Constant::Zero)) = self.module.constant(initial) {
            self.ir.inst(Ir::Zero { size: ty.size, align: ty.align as u16 }, &[address], &[]);
            return Ok(());
        }
        let initial = self.operand(initial)?;
        self.store(address, &initial, natural(ty))
    }

    /// With `steps_pointer`, the first index moves the pointer itself.
    fn chain(&mut self, mut words: Words, steps_pointer: bool) -> Result<Value> {
        let [base] = self.operands(&mut words)?;
        let (mut address, mut ty) = (base.scalar()?, self.module.pointee(&base.ty)?);
        for (position, &index) in words.0.iter().enumerate() {
            if position > 0 || !steps_pointer {
                if let Kind::Struct(_) = ty.kind {
                    let (offset, member) = ty.part(self.module.integer(index)?)?;
                    (address, ty) = (self.offset(address, offset.into()), member);
                    continue;
                }
                ty = ty.element()?;
            }
            let index = self.operand(index)?.scalar()?;
            if self.ir.func.as_const(index) != Some(0) {
                let (index, stride) =
                    (self.resize(index, self.module.target.size_type(), true)?, self.size(ty.size.into()));
                let offset = self.ir.op(Ir::Mul, &[index, stride]);
                address = self.ir.op(Ir::PtrAdd, &[address, offset]);
            }
        }
        Ok(address)
    }

    /// Each piece of an aggregate becomes several instructions, which cost later passes far more than a scalar does here.
    fn spend_on_move(&self, ty: &Ty, access: Access) -> Result<()> {
        const STEPS_PER_PIECE: usize = 16;
        let pieces = if ty.is_aggregate() { ty.size / u32::from(access.align.clamp(1, 4)) } else { 0 };
        self.module.spend(pieces as usize * STEPS_PER_PIECE)
    }

    pub(super) fn load(&mut self, address: Value, ty: &Ty, access: Access) -> Result<Values> {
        if let Some(bits) = ty.odd_bits {
            return Ok(self.load_odd(address, ty.lanes()?.0, bits, access));
        }
        self.spend_on_move(ty, access)?;
        let mut values = Values::new();
        for run in self.module.runs(ty)? {
            let address = self.offset(address, run.offset.into());
            let stored = if run.ty == Type::I1 { Type::I8 } else { run.ty };
            for value in self.ir.load(narrowed(access, ty, run.offset), address, stored, run.count.into()) {
                values.push(if run.ty == Type::I1 { self.is_set(value) } else { value });
            }
        }
        Ok(values)
    }

    pub(super) fn store(&mut self, address: Value, value: &Operand, access: Access) -> Result<()> {
        if let Some(bits) = value.ty.odd_bits {
            return self.store_odd(address, value, bits, access);
        }
        self.spend_on_move(&value.ty, access)?;
        let mut values = value.values.iter().copied();
        for run in self.module.runs(&value.ty)? {
            let widened = |lane| if run.ty == Type::I1 { self.ir.resize(lane, Type::I8, false) } else { lane };
            let lanes: Values = values.by_ref().take(run.count.into()).map(widened).collect();
            let address = self.offset(address, run.offset.into());
            self.ir.store(narrowed(access, &value.ty, run.offset), address, &lanes);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, op: Op, mut words: Words) -> Result<()> {
        let [target_id, source_id] = words.take()?;
        let (target, source) = (self.operand(target_id)?, self.operand(source_id)?);
        if op == Op::Store {
            return self.store(target.scalar()?, &source, self.access_of(target_id, &mut words, source.ty.align)?);
        }
        let (size, usual) = if op == Op::CopyMemory {
            let ty = self.module.pointee(&target.ty)?;
            (self.size(ty.size.into()), ty.align)
        } else {
            (self.operand(words.word()?)?.scalar()?, 1)
        };
        let (to, from, mut first) = (target.scalar()?, source.scalar()?, words);
        let writes = self.access_of(target_id, &mut words, usual)?;
        // A second set of memory operands is the source's.
        let reads = self.access_of(source_id, if words.0.is_empty() { &mut first } else { &mut words }, usual)?;
        let (align, volatile) = (writes.align.min(reads.align), writes.volatile || reads.volatile);
        match self.ir.func.as_const(size).and_then(|size| i32::try_from(size).ok()).filter(|_| !volatile) {
            Some(0) => {}
            Some(size) => drop(self.ir.inst(Ir::Copy { size: size as u32, align }, &[to, from], &[])),
            None => self.copy_bytes(to, from, size, Access { volatile, ..Access::aligned(1) })?,
        }
        Ok(())
    }

    /// A loop, for a size that is only known at run time, or for volatile memory.
    fn copy_bytes(&mut self, to: Value, from: Value, size: Value, access: Access) -> Result<()> {
        let size = self.resize(size, self.module.target.size_type(), false)?;
        let [head, step, exit] = [(); 3].map(|()| self.ir.func.add_block());
        let (zero, one) = (self.size(0), self.size(1));
        let index = self.ir.func.add_param(head, self.ir.ty(size));
        self.ir.jump(head, &[zero]);
        self.ir.block = head;
        let more = self.ir.op(Ir::ICmp(IntCond::LtU), &[index, size]);
        self.ir.branch(more, Edge::from(step), exit);
        self.ir.block = step;
        let [to, from] = [to, from].map(|base| self.ir.op(Ir::PtrAdd, &[base, index]));
        let byte = self.ir.load(access, from, Type::I8, 1);
        self.ir.store(access, to, &byte);
        let next = self.ir.op(Ir::Add, &[index, one]);
        self.ir.jump(head, &[next]);
        self.ir.block = exit;
        Ok(())
    }

    /// Semantics that are only known at run time are taken as the strongest.
    pub(super) fn semantics(&self, id: Id) -> Semantics {
        self.module.integer(id).map_or(Semantics::all(), |bits| Semantics::from_bits_truncate(bits as u32))
    }

    /// A scope that is only known at run time is taken as the widest.
    pub(super) fn scope(&self, id: Id) -> Scope {
        match self.module.integer(id).ok().and_then(|code| spirv::Scope::from_u32(code as u32)) {
            Some(spirv::Scope::Subgroup | spirv::Scope::Invocation) => Scope::SubGroup,
            Some(spirv::Scope::Workgroup) => Scope::WorkGroup,
            _ => Scope::Device,
        }
    }
}
