//! Appends instructions to a block.

use cruller_ir::{Space, Type};
use spirv::{CLOp, Op};

use super::sections::{Operands, Section, Sections};
use crate::binary::Id;

pub struct Code<'a> {
    pub out: &'a mut Sections,
    pub section: Section,
}

impl<'a> Code<'a> {
    pub fn new(out: &'a mut Sections) -> Code<'a> {
        Code { out, section: Section::default() }
    }

    /// An instruction without a result.
    pub fn act(&mut self, op: Op, operands: &[u32]) {
        self.section.push(op, &[operands]);
    }

    pub fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.out.new_id();
        self.section.push(op, &[&[ty, id], operands]);
        id
    }

    /// An instruction that gives one scalar.
    pub fn scalar(&mut self, op: Op, ty: Type, operands: &[u32]) -> Id {
        let ty = self.out.scalar(ty);
        self.compute(op, ty, operands)
    }

    /// An instruction on `value` and a constant of its type.
    pub fn with_constant(&mut self, op: Op, ty: Type, value: Id, bits: u64) -> Id {
        let constant = self.out.constant(ty, bits);
        self.scalar(op, ty, &[value, constant])
    }

    pub fn extended(&mut self, op: CLOp, ty: Id, operands: &[u32]) -> Id {
        let set = self.out.opencl_std();
        self.compute(Op::ExtInst, ty, &[&[set, op as u32], operands].concat())
    }

    /// One value for one or more scalars of these types.
    pub fn pack(&mut self, types: &[Type], scalars: &[Id]) -> Id {
        if let &[only] = scalars {
            return only;
        }
        let ty = self.out.bundle(types);
        self.compute(Op::CompositeConstruct, ty, scalars)
    }

    pub fn unpack(&mut self, types: &[Type], whole: Id) -> Operands {
        match types {
            [_] => Operands::from_slice(&[whole]),
            _ => (0..).zip(types).map(|(index, &ty)| self.scalar(Op::CompositeExtract, ty, &[whole, index])).collect(),
        }
    }

    /// A pointer to bytes, as a pointer to another type.
    pub fn cast(&mut self, pointer: Id, space: Space, pointee: Id) -> Id {
        let ty = self.out.pointer(space, pointee);
        if ty == self.out.scalar(Type::Ptr(space)) { pointer } else { self.compute(Op::Bitcast, ty, &[pointer]) }
    }

    /// The reverse of [`Code::cast`].
    pub fn uncast(&mut self, pointer: Id, space: Space, pointee: Id) -> Id {
        let is_bytes = pointee == self.out.scalar(Type::I8);
        if is_bytes { pointer } else { self.scalar(Op::Bitcast, Type::Ptr(space), &[pointer]) }
    }

    /// An unsigned integer at another width.
    pub fn resize(&mut self, value: Id, from: Type, to: Type) -> Id {
        if from == to { value } else { self.scalar(Op::UConvert, to, &[value]) }
    }

    /// Whether an integer is not zero.
    pub fn is_nonzero(&mut self, value: Id, ty: Type) -> Id {
        let zero = self.out.constant(ty, 0);
        self.scalar(Op::INotEqual, Type::I1, &[value, zero])
    }

    /// `bits` if the boolean holds, and otherwise zero.
    pub fn number_if(&mut self, holds: Id, ty: Type, bits: u64) -> Id {
        let [set, clear] = [bits, 0].map(|bits| self.out.constant(ty, bits));
        self.scalar(Op::Select, ty, &[holds, set, clear])
    }
}
