//! Puts several small work-groups in one thread.
//!
//! They are neighbours along one axis, so a real group is a box that holds them side by side, and every work-item keeps
//! its global id. Only the ids within the box need dividing.

use cruller_ir::{
    Access, Builder, Function, InstData, LoweredKernel, Op, Query, Surface, Type, Value, Values, Variant,
};
use smallvec::smallvec;

use crate::edit::expand;
use crate::passes::moved;

#[derive(Clone, Copy)]
struct Packing {
    local: [u32; 3],
    axis: u8,
    groups: u32,
    size_type: Type,
    /// None of the application's groups is smaller than the others.
    whole_groups: bool,
    /// The groups' local memories are interleaved in pieces of this many bytes. So lanes that use one variable of their
    /// groups touch neighbouring addresses, and the code need not know how large the `local` arguments are.
    grain: u32,
}

pub fn pack(kernel: &mut LoweredKernel, local: [u32; 3], axis: u8, groups: u32, lanes: u32, size_type: Type) {
    let has_long_values =
        |func: &Function| func.all_insts().any(|data| local_access(data).is_some() && moved(func, data).0.bits() == 64);
    let grain = if kernel.functions.values().any(has_long_values) { Variant::LOCAL_GRAIN } else { 4 };
    let packing = Packing { local, axis, groups, size_type, whole_groups: kernel.info.uniform_work_groups, grain };
    for func in kernel.functions.values_mut() {
        expand(func, |builder, data| match data.op {
            Op::Query(query) => Some(smallvec![packing.answer(builder, query)?]),
            _ => Some(packing.interleave(builder, data, local_access(data)?)),
        });
    }
    let mut real = local;
    real[usize::from(axis)] *= groups;
    kernel.info.required_work_group_size = Some(real);
    kernel.info.required_sub_group_size = Some(lanes);
    // The last thread along the axis may have fewer groups.
    kernel.info.uniform_work_groups = false;
}

fn local_access(data: &InstData) -> Option<Access> {
    data.op.access().filter(|access| access.surface == Surface::Local)
}

pub fn ask(builder: &mut Builder, query: Query) -> Value {
    builder.typed(Op::Query(query), &[], Type::I32)
}

/// How many groups of `size` cover `items`, which is not zero.
pub fn count_groups(builder: &mut Builder, items: Value, size: u32) -> Value {
    let items = builder.zext_or_trunc(items, Type::I32);
    let last = builder.op_const(Op::Sub, items, 1);
    let last_group = builder.op_const(Op::DivU, last, size.into());
    builder.op_const(Op::Add, last_group, 1)
}

impl Packing {
    fn size(self, axis: u8) -> u32 {
        self.local[usize::from(axis)]
    }

    /// Which of its thread's groups a work-item is in.
    fn seat(self, builder: &mut Builder) -> Value {
        /// A product and a shift by this much divide exactly, since no thread has more than 32 lanes.
        const SHIFT: u32 = 10;
        let (id, size) = (ask(builder, Query::LocalId(self.axis)), self.size(self.axis));
        if size.is_power_of_two() {
            return builder.op_const(Op::DivU, id, size.into());
        }
        let scaled = builder.op_const(Op::Mul, id, (1u32 << SHIFT).div_ceil(size).into());
        builder.op_const(Op::ShrU, scaled, SHIFT.into())
    }

    /// The real local id of a group's first work-item, along the axis.
    fn start(self, builder: &mut Builder) -> Value {
        let seat = self.seat(builder);
        builder.op_const(Op::Mul, seat, self.size(self.axis).into())
    }

    /// What the application's launch would have answered, where the real one differs or is known.
    fn answer(self, builder: &mut Builder, query: Query) -> Option<Value> {
        let size = self.size(self.axis);
        Some(match query {
            Query::EnqueuedLocalSize(axis) => builder.constant(Type::I32, self.size(axis).into()),
            Query::LocalSize(axis) if self.whole_groups || self.size(axis) == 1 => {
                builder.constant(Type::I32, self.size(axis).into())
            }
            Query::LocalSize(axis) if axis == self.axis => {
                let (real, start) = (ask(builder, query), self.start(builder));
                let left = builder.op(Op::Sub, &[real, start]);
                builder.op_const(Op::MinU, left, size.into())
            }
            Query::LocalId(axis) if axis == self.axis && size.is_power_of_two() => {
                let real = ask(builder, query);
                builder.op_const(Op::RemU, real, size.into())
            }
            Query::LocalId(axis) if axis == self.axis => {
                let (real, start) = (ask(builder, query), self.start(builder));
                builder.op(Op::Sub, &[real, start])
            }
            Query::GroupId(axis) if axis == self.axis => {
                let (real, seat) = (ask(builder, query), self.seat(builder));
                let first = builder.op_const(Op::Mul, real, self.groups.into());
                builder.op(Op::Add, &[first, seat])
            }
            Query::NumGroups(axis) if axis == self.axis => {
                let items = builder.typed(Op::Query(Query::GlobalSize(axis)), &[], self.size_type);
                count_groups(builder, items, size)
            }
            _ => return None,
        })
    }

    /// An access to local memory, a value at a time.
    fn interleave(self, builder: &mut Builder, data: &InstData, access: Access) -> Values {
        let (ty, count) = moved(&builder.func, data);
        let size = ty.bits() / 8;
        let op = data.op.with_access(Access { align: size as u16, ..access });
        let mut results = Values::new();
        for index in 0..count {
            let offset = builder.op_const(Op::Add, data.args[0], (index * size).into());
            let mut args: Values = smallvec![self.place(builder, offset, size)];
            match op {
                Op::Store(_) => args.push(data.args[1 + index as usize]),
                _ => args.extend_from_slice(&data.args[1..]),
            }
            let types: &[Type] = if matches!(op, Op::Store(_)) { &[] } else { &[ty] };
            results.extend(builder.multi(op, &args, types));
        }
        results
    }

    /// Where a value of `size` bytes at this offset of a group's local memory really is.
    fn place(self, builder: &mut Builder, offset: Value, size: u32) -> Value {
        let seat = self.seat(builder);
        let column = builder.op_const(Op::Mul, seat, self.grain.into());
        if size == self.grain {
            let row = builder.op_const(Op::Mul, offset, self.groups.into());
            return builder.op(Op::Add, &[row, column]);
        }
        let piece = builder.op_const(Op::And, offset, (!(self.grain - 1)).into());
        let gaps = builder.op_const(Op::Mul, piece, (self.groups - 1).into());
        let row = builder.op(Op::Add, &[offset, gaps]);
        builder.op(Op::Add, &[row, column])
    }
}
