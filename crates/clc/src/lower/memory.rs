//! Reading, writing and copying objects whose addresses have been computed.

use cruller_ir::{self as ir, Access, Builder, IntCond, Op, Value, Values};
use smallvec::{SmallVec, smallvec};

use super::arithmetic::{compare_with_zero, resize};
use super::representation::Representation;
use crate::ast::Swizzle;
use crate::types::{Qualifiers, Sign, Type};

/// Where an object is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) address: Value,
    align: u32,
    volatile: bool,
}

impl Place {
    pub(super) fn new(address: Value, align: u32) -> Place {
        Place { address, align, volatile: false }
    }

    /// The same place, for an object with these qualifiers.
    pub(super) fn qualified(self, qualifiers: Qualifiers) -> Place {
        Place { volatile: qualifiers.is_volatile, ..self }
    }

    fn access(self) -> Access {
        Access { volatile: self.volatile, ..Access::aligned(self.align) }
    }

    /// The alignment that is left after moving by a multiple of `step`.
    fn align_after(self, step: u32) -> u32 {
        1 << (self.align | step).trailing_zeros()
    }
}

/// An object, or some lanes of one.
#[derive(Clone, Copy)]
pub(super) struct Lvalue {
    pub(super) place: Place,
    pub(super) swizzle: Option<Swizzle>,
    pub(super) ty: Type,
}

/// Appends accesses to a function.
pub(super) struct Memory<'m> {
    builder: &'m mut Builder,
    representation: Representation<'m>,
}

impl<'m> Memory<'m> {
    pub(super) fn new(builder: &'m mut Builder, representation: Representation<'m>) -> Self {
        Memory { builder, representation }
    }

    pub(super) fn displaced(&mut self, place: Place, offset: u32) -> Place {
        if offset == 0 {
            return place;
        }
        let bytes = self.builder.constant(self.representation.size_type(), offset.into());
        let address = self.builder.op(Op::PtrAdd, &[place.address, bytes]);
        Place { address, align: place.align_after(offset), ..place }
    }

    pub(super) fn element(&mut self, first: Place, index: Value, stride: u32) -> Place {
        let ty = self.builder.ty(index);
        let (bytes, step) = match self.builder.func.as_const(index) {
            Some(0) => return first,
            Some(known) => {
                (self.builder.constant(ty, known.wrapping_mul(stride.into())), (known as u32).wrapping_mul(stride))
            }
            None if stride == 1 => (index, 1),
            None => {
                let size = self.builder.constant(ty, stride.into());
                (self.builder.op(Op::Mul, &[index, size]), stride)
            }
        };
        Place { address: self.builder.op(Op::PtrAdd, &[first.address, bytes]), align: first.align_after(step), ..first }
    }

    fn lane_at(&mut self, vector: Lvalue, lane: usize) -> Place {
        self.displaced(vector.place, lane as u32 * self.representation.lane_type(vector.ty).bits() / 8)
    }

    /// Reads the named lanes in one load, which takes in any that lie between them.
    pub(super) fn read(&mut self, object: Lvalue) -> Values {
        let (lane_type, count) = (self.representation.lane_type(object.ty), object.ty.lanes());
        let Some(swizzle) = object.swizzle else { return self.load(object.place, lane_type, count) };
        let lanes = (0..count).map(|index| swizzle.lane(index));
        let (first, last) = (lanes.clone().min().unwrap_or(0), lanes.clone().max().unwrap_or(0));
        let start = self.lane_at(object, first);
        let span = self.load(start, lane_type, last - first + 1);
        lanes.map(|lane| span[lane - first]).collect()
    }

    /// Touches only the named lanes.
    pub(super) fn read_exactly(&mut self, object: Lvalue) -> Values {
        let Some(swizzle) = object.swizzle else { return self.read(object) };
        let read_lane = |index: usize| {
            let start = self.lane_at(object, swizzle.lane(index));
            self.load(start, self.representation.lane_type(object.ty), 1)[0]
        };
        (0..object.ty.lanes()).map(read_lane).collect()
    }

    /// Touches only the named lanes, since other work-items may own the rest.
    pub(super) fn write(&mut self, object: Lvalue, values: &[Value]) {
        let Some(swizzle) = object.swizzle else { return self.store(object.place, values) };
        let mut lanes: SmallVec<[(usize, Value); 16]> =
            values.iter().enumerate().map(|(index, &value)| (swizzle.lane(index), value)).collect();
        lanes.sort_unstable_by_key(|&(lane, _)| lane);
        for run in lanes.chunk_by(|a, b| a.0 + 1 == b.0) {
            let start = self.lane_at(object, run[0].0);
            self.store(start, &run.iter().map(|&(_, value)| value).collect::<Values>());
        }
    }

    /// A `bool` is kept as a byte.
    fn load(&mut self, place: Place, ty: ir::Type, count: usize) -> Values {
        if ty != ir::Type::I1 {
            return self.builder.load(place.access(), place.address, ty, count);
        }
        let byte = self.load(place, ir::Type::I8, 1)[0];
        smallvec![compare_with_zero(self.builder, IntCond::Ne, byte)]
    }

    pub(super) fn store(&mut self, place: Place, values: &[Value]) {
        if self.builder.ty(values[0]) == ir::Type::I1 {
            let byte = resize(self.builder, values[0], ir::Type::I8, Sign::Unsigned);
            return self.store(place, &[byte]);
        }
        self.builder.store(place.access(), place.address, values);
    }

    pub(super) fn copy(&mut self, to: Place, from: Place, ty: Type) {
        let Some(runs) = self.representation.runs(ty) else {
            let (size, align) = (self.representation.size(ty), Access::aligned(to.align.min(from.align)).align);
            self.builder.inst(Op::Copy { size, align }, &[to.address, from.address], &[]);
            return;
        };
        for run in runs {
            let (source, destination) = (self.displaced(from, run.offset), self.displaced(to, run.offset));
            let values = self.load(source, run.ty, run.count);
            self.store(destination, &values);
        }
    }

    pub(super) fn clear(&mut self, place: Place, ty: Type) {
        let Some(runs) = self.representation.runs(ty) else {
            let (size, align) = (self.representation.size(ty), place.access().align);
            self.builder.inst(Op::Zero { size, align }, &[place.address], &[]);
            return;
        };
        for run in runs {
            let (part, zero) = (self.displaced(place, run.offset), self.builder.constant(run.ty, 0));
            self.store(part, &Values::from_elem(zero, run.count));
        }
    }
}
