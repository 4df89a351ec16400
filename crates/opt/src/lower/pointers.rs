//! Turns pointers into numbers: a 32-bit offset where the surface is known, and otherwise an address.
//!
//! As an address, a local or private pointer carries a tag in its top two bits. Null is address zero in every space.

use cruller_ir::{
    Access, Builder, FuncId, Function, InstData, IntCond, Op, PrivateArray, Query, Space, Surface, Target, Terminator,
    Type, Value, Values,
};
use smallvec::{SmallVec, smallvec};

use super::arrays::Elements;
use super::layout::{DataLayout, KernelLayout};
use super::origins::{Origin, Origins, Root};
use crate::Env;
use crate::edit::{expand_all, prepend};

/// Added to a local or private offset in an address, so that offset zero is not null.
const BIAS: u64 = 1 << 28;
/// The form in which pointers are stored and cast to integers.
const ADDRESS: Origin = Origin::Tagged;

fn tag(space: Space) -> u64 {
    if space == Space::Local { 2 } else { 3 }
}

/// The address of the first byte of local or private memory.
pub fn base_address(space: Space, target: &Target) -> u64 {
    tag(space) << (target.pointer_bits - 2) | BIAS
}

fn is_address(origin: Origin) -> bool {
    matches!(origin, Origin::Tagged | Origin::In(Surface::Flat))
}

pub struct Lowerer<'a> {
    pub id: FuncId,
    pub origins: &'a Origins,
    pub data: &'a DataLayout,
    pub layout: &'a KernelLayout,
    pub arrays: &'a [PrivateArray],
    pub env: &'a Env<'a>,
}

impl Lowerer<'_> {
    /// The kernel's entry comes with its `roots`, and loses its parameters.
    pub fn lower(mut self, func: &mut Function, roots: Option<&Vec<Root>>) {
        for block in func.blocks.keys() {
            for param in func[block].params.clone() {
                func.retype(param, self.lowered_type(func.ty(param), self.origin(func, param)));
            }
        }
        if let Some(roots) = roots {
            prepend(func, |builder| roots.iter().for_each(|root| self.bind(builder, root)));
            func[Function::ENTRY].params.clear();
        }
        expand_all(
            func,
            &mut self,
            |this, builder, data| this.inst(builder, data),
            |this, builder, end| this.terminator(builder, end),
        );
        func.params = func[Function::ENTRY].params.iter().map(|&param| func.ty(param)).collect();
        let results = func.results.iter().zip(&self.origins.of_function(self.id).results);
        func.results = results.map(|(&ty, &origin)| self.lowered_type(ty, origin)).collect();
        func.slots.clear();
    }

    fn size_type(&self) -> Type {
        self.env.target.size_type()
    }

    fn origin(&self, func: &Function, value: Value) -> Option<Origin> {
        self.origins.of_function(self.id).of(func, value)
    }

    fn lowered_type(&self, ty: Type, origin: Option<Origin>) -> Type {
        origin.map_or(ty, |origin| if is_address(origin) { self.size_type() } else { Type::I32 })
    }

    fn bind(&self, builder: &mut Builder, root: &Root) {
        let number = match root.origin {
            Origin::ByValue(_) => builder.constant(Type::I32, 0),
            Origin::In(Surface::Flat) => self.address_of(builder, Surface::Arg(root.arg)),
            _ => builder.typed(Op::Query(Query::ArgOffset(root.arg)), &[], Type::I32),
        };
        builder.func.replace(root.param, number);
    }

    fn address_of(&self, builder: &mut Builder, surface: Surface) -> Value {
        builder.typed(Op::Query(Query::Address(surface)), &[], self.size_type())
    }

    /// What an old value has become, in the form that `wanted` takes if it is a pointer.
    fn get(&self, builder: &mut Builder, value: Value, wanted: Option<Origin>) -> Value {
        let number = builder.func.resolve(value);
        match (self.origin(&builder.func, value), wanted) {
            (Some(_), Some(wanted)) if builder.func.as_const(value).is_some() => {
                let null = builder.constant(self.size_type(), 0);
                self.convert(builder, null, ADDRESS, wanted)
            }
            (Some(origin), Some(wanted)) => self.convert(builder, number, origin, wanted),
            _ => number,
        }
    }

    fn convert(&self, builder: &mut Builder, number: Value, from: Origin, to: Origin) -> Value {
        if from == to {
            return number;
        }
        let address = self.widen(builder, number, from);
        if is_address(to) {
            return address;
        }
        // Only local and private offsets are ever made from addresses.
        let low = builder.zext_or_trunc(address, Type::I32);
        let biased = builder.op_const(Op::And, low, u64::from(u32::MAX >> 2));
        builder.op_const(Op::Sub, biased, BIAS)
    }

    fn widen(&self, builder: &mut Builder, number: Value, from: Origin) -> Value {
        let size = self.size_type();
        let (surface, distance) = match from {
            Origin::Tagged | Origin::In(Surface::Flat) => return number,
            Origin::In(Surface::Data) => (Surface::Data, number),
            Origin::In(surface @ Surface::Arg(arg)) => {
                let start = builder.typed(Op::Query(Query::ArgOffset(arg)), &[], Type::I32);
                (surface, builder.op(Op::Sub, &[number, start]))
            }
            _ => {
                let biased = builder.op_const(Op::Add, number, BIAS);
                let is_null = builder.op_const(Op::ICmp(IntCond::Eq), biased, 0);
                let wide = builder.zext_or_trunc(biased, size);
                let tagged = builder.op_const(Op::Or, wide, tag(from.space()) << (size.bits() - 2));
                return builder.op(Op::Select, &[is_null, wide, tagged]);
            }
        };
        let (base, distance) = (self.address_of(builder, surface), builder.sext_or_trunc(distance, size));
        builder.op(Op::Add, &[base, distance])
    }

    fn terminator(&self, builder: &mut Builder, terminator: &mut Terminator) {
        if let Terminator::Return(values) = terminator {
            let results = values.iter_mut().zip(&self.origins.of_function(self.id).results);
            results.for_each(|(value, &wanted)| *value = self.get(builder, *value, wanted));
        }
        for edge in terminator.edges_mut() {
            for (index, arg) in edge.args.iter_mut().enumerate() {
                *arg = self.get(builder, *arg, self.origin(&builder.func, builder.func[edge.to].params[index]));
            }
        }
    }

    fn inst(&self, builder: &mut Builder, data: &InstData) -> Option<Values> {
        let result = data.results().next().and_then(|result| self.origin(&builder.func, result));
        let first = data.args.first().and_then(|&first| self.origin(&builder.func, first));
        let value = match data.op {
            // No device has these on a surface.
            Op::Atomic(_, access) if first?.space() == Space::Global && builder.ty(data.result()).bits() == 64 => {
                return Some(self.access(builder, data, access, Origin::In(Surface::Flat)));
            }
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                return Some(self.access(builder, data, access, first?));
            }
            Op::Call(callee) => return Some(self.call(builder, data, callee)),
            Op::SlotAddr(_) if result != Some(Origin::In(Surface::Private)) => builder.constant(Type::I32, 0),
            Op::SlotAddr(slot) => builder.constant(Type::I32, self.layout.slots[self.id][slot].into()),
            Op::GlobalAddr(global) => match self.layout.locals[global] {
                Some(offset) => builder.constant(Type::I32, offset.into()),
                None => {
                    let offset = builder.constant(Type::I32, self.data.offsets[global]?.into());
                    self.convert(builder, offset, Origin::In(Surface::Data), result?)
                }
            },
            Op::PtrAdd => {
                let base = self.get(builder, data.args[0], result);
                let step = builder.sext_or_trunc(builder.func.resolve(data.args[1]), builder.ty(base));
                builder.op(Op::Add, &[base, step])
            }
            Op::Select | Op::Shuffle if result.is_some() => {
                let args: Values = data.args.iter().map(|&arg| self.get(builder, arg, result)).collect();
                builder.op(data.op, &args)
            }
            Op::ICmp(cond) => self.compare(builder, data, cond, first?),
            Op::SpaceCast => self.get(builder, data.args[0], result),
            Op::PtrToInt => self.get(builder, data.args[0], Some(ADDRESS)),
            Op::IntToPtr => self.convert(builder, builder.func.resolve(data.args[0]), ADDRESS, result?),
            Op::InSpace(space) => self.in_space(builder, data.args[0], first?, space),
            _ => return None,
        };
        Some(smallvec![value])
    }

    fn compare(&self, builder: &mut Builder, data: &InstData, cond: IntCond, first: Origin) -> Value {
        use IntCond::*;
        let common = if self.origin(&builder.func, data.args[1]) == Some(first) { first } else { ADDRESS };
        let args: Values = data.args.iter().map(|&arg| self.get(builder, arg, Some(common))).collect();
        // An offset just below its buffer is negative, and one just past a 2 GiB buffer wraps: so test the distance.
        let signed = match cond {
            _ if is_address(common) => return builder.op(data.op, &args),
            LtU => LtS,
            LeU => LeS,
            GtU => GtS,
            GeU => GeS,
            _ => return builder.op(data.op, &args),
        };
        let distance = builder.op(Op::Sub, &args);
        builder.op_const(Op::ICmp(signed), distance, 0)
    }

    fn in_space(&self, builder: &mut Builder, pointer: Value, origin: Origin, space: Space) -> Value {
        if origin != Origin::Tagged {
            return builder.constant(Type::I1, (origin.space() == space).into());
        }
        let address = self.get(builder, pointer, Some(ADDRESS));
        let top = builder.op_const(Op::ShrU, address, (self.size_type().bits() - 2).into());
        match space {
            Space::Local | Space::Private => builder.op_const(Op::ICmp(IntCond::Eq), top, tag(space)),
            _ => builder.op_const(Op::ICmp(IntCond::LtU), top, tag(Space::Local)),
        }
    }

    fn call(&self, builder: &mut Builder, data: &InstData, callee: FuncId) -> Values {
        let theirs = self.origins.of_function(callee);
        let args: Values =
            data.args.iter().zip(&theirs.params).map(|(&arg, &wanted)| self.get(builder, arg, wanted)).collect();
        let results = data.results().zip(&theirs.results);
        let types: SmallVec<[Type; 4]> =
            results.map(|(result, &origin)| self.lowered_type(builder.ty(result), origin)).collect();
        builder.multi(data.op, &args, &types)
    }

    fn access(&self, builder: &mut Builder, data: &InstData, access: Access, origin: Origin) -> Values {
        let mut args: Values = smallvec![self.get(builder, data.args[0], Some(origin))];
        args.extend(data.args[1..].iter().map(|&stored| self.get(builder, stored, Some(ADDRESS))));
        let in_memory =
            |result: Value| if builder.ty(result).space().is_some() { self.size_type() } else { builder.ty(result) };
        let types: SmallVec<[Type; 4]> = data.results().map(in_memory).collect();
        let loaded: Values = match origin {
            Origin::In(surface @ Surface::Array(number)) => {
                let size = self.arrays[usize::from(number)].element;
                Elements { target: self.env.target, surface, size }.transfer(builder, &args, &types)
            }
            Origin::In(surface) => builder.multi(data.op.with_access(Access { surface, ..access }), &args, &types),
            Origin::ByValue(arg) => {
                let read = |(&ty, index): (&Type, u64)| {
                    let size = self.env.target.size_of(ty);
                    // The source keeps it aligned only under its guards, which the read may leave.
                    let start = builder.op_const(Op::And, args[0], size.wrapping_neg().into());
                    let offset = builder.op_const(Op::Add, start, index * u64::from(size));
                    builder.typed(Op::ArgRead(arg), &[offset], ty)
                };
                types.iter().zip(0..).map(read).collect()
            }
            Origin::Tagged => unreachable!("generic accesses were given an arm for each space"),
        };
        let restore = |(old, value)| {
            self.origin(&builder.func, old).map_or(value, |wanted| self.convert(builder, value, ADDRESS, wanted))
        };
        data.results().zip(loaded).map(restore).collect()
    }
}
