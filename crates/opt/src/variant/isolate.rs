//! Gives each work-item a real group, and so a thread, of its own. Its ids and its branches are then uniform.

use cruller_ir::{Access, Builder, LoweredKernel, Op, Query, Surface, Target, Type, Value};
use smallvec::smallvec;

use super::pack::{ask, count_groups};
use crate::edit::{expand, result_types};

/// Moves private memory to local memory if it fits, where all lanes see one copy and what they load is uniform.
pub fn move_private_memory(kernel: &mut LoweredKernel, target: &Target) {
    let start = kernel.info.local_size.next_multiple_of(Access::MOST_ALIGN);
    let end = start + kernel.info.private_size;
    if end == start || end > target.spare_local_bytes {
        return;
    }
    (kernel.info.local_size, kernel.info.private_size) = (end, 0);
    let arrays = std::mem::take(&mut kernel.info.arrays);
    for func in kernel.functions.values_mut() {
        expand(func, |builder, data| {
            let access = data.op.access().filter(|access| access.surface.is_private())?;
            let offset =
                if let Surface::Array(number) = access.surface { arrays[usize::from(number)].offset } else { 0 };
            let (mut args, types) = (data.args.clone(), result_types(&builder.func, data));
            args[0] = builder.op_const(Op::Add, args[0], (start + offset).into());
            Some(builder.multi(data.op.with_access(Access { surface: Surface::Local, ..access }), &args, &types))
        });
    }
}

/// All the work-items of a real group answer for the same one of the application's.
pub fn isolate(kernel: &mut LoweredKernel, local: [u32; 3], size_type: Type) {
    let isolation = Isolation { local, size_type, whole_groups: kernel.info.uniform_work_groups };
    for func in kernel.functions.values_mut() {
        expand(func, |builder, data| {
            let Op::Query(query) = data.op else { return None };
            Some(smallvec![isolation.answer(builder, query)?])
        });
    }
    kernel.info.uniform_work_groups = true;
}

/// Says how many work-items a real group has.
pub fn set_lanes(kernel: &mut LoweredKernel, lanes: u32, target: &Target) {
    kernel.info.required_work_group_size = Some([lanes, 1, 1]);
    kernel.info.required_sub_group_size = Some(lanes.max(target.sub_group_sizes[0]));
}

#[derive(Clone, Copy)]
struct Isolation {
    local: [u32; 3],
    size_type: Type,
    /// None of the application's groups is smaller than the others.
    whole_groups: bool,
}

impl Isolation {
    fn answer(self, builder: &mut Builder, query: Query) -> Option<Value> {
        let size = |axis: u8| self.local[usize::from(axis)];
        let divide = |builder: &mut Builder, op: Op, axis: u8| {
            let index = ask(builder, Query::GroupId(axis));
            builder.op_const(op, index, size(axis).into())
        };
        Some(match query {
            Query::GroupId(axis) => divide(builder, Op::DivU, axis),
            Query::LocalId(axis) => divide(builder, Op::RemU, axis),
            Query::LocalSize(axis) if !self.whole_groups && size(axis) > 1 => {
                let (items, group) = (ask(builder, Query::NumGroups(axis)), divide(builder, Op::DivU, axis));
                let start = builder.op_const(Op::Mul, group, size(axis).into());
                let left = builder.op(Op::Sub, &[items, start]);
                builder.op_const(Op::MinU, left, size(axis).into())
            }
            Query::LocalSize(axis) | Query::EnqueuedLocalSize(axis) => builder.constant(Type::I32, size(axis).into()),
            Query::NumGroups(axis) => {
                let items = ask(builder, query);
                count_groups(builder, items, size(axis))
            }
            Query::GlobalSize(0) => {
                let items = ask(builder, Query::NumGroups(0));
                builder.zext_or_trunc(items, self.size_type)
            }
            _ => return None,
        })
    }
}
