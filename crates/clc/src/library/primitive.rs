//! Built-ins that are a few IR instructions, emitted in place of the call.

use cruller_ir::{
    Access, AtomicOp, Builder, Event, Fence, ImageProperty, IntCond, Op, Query, Scope, SourceType, Space, SyncKind,
    Target, Type, Value, Values,
};

/// `CLK_LOCAL_MEM_FENCE`, `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE`.
const FENCE_FLAGS: [u64; 3] = [1, 2, 4];
/// By the value of a `memory_scope`: work-item, work-group, device, all devices, sub-group.
const SCOPES: [Scope; 5] = [Scope::SubGroup, Scope::WorkGroup, Scope::Device, Scope::Device, Scope::SubGroup];

enum Action {
    /// Gives its arguments back.
    Same,
    /// One instruction, with the call's arguments and results.
    Inst(Op),
    /// A query in the dimension that the argument names, and the value beyond the third.
    Dimension(fn(u8) -> Query, u64),
    GlobalId,
    /// A fence or barrier for `flags` and an optional `scope`.
    Fence(fn(Fence) -> Op),
    /// The lanes of a thread run together, so only the checker needs more than the fence.
    SubGroupBarrier,
    Atomic(AtomicOp),
    /// `vloadn` and `vstoren`.
    Load,
    Store,
    /// Between a `float` and the bits of a `half`, which needs no `cl_khr_fp16`.
    FromHalf,
    ToHalf,
    InSpace(Space),
    /// `shuffle` and `shuffle2`. They are never subroutines, since a constant mask leaves nothing of them.
    Pick,
}

pub(crate) struct Primitive {
    action: Action,
    result: SourceType,
}

impl Primitive {
    /// Reads the words after the `=` of a library declaration.
    pub(super) fn parse(words: &str, params: &[SourceType], result: SourceType) -> Primitive {
        let action = Action::parse(words, params).unwrap_or_else(|| panic!("`{words}` is no primitive"));
        Primitive { action, result }
    }

    /// `args` and the result are flattened as [`SourceType::flatten`] says. Adds no block.
    pub(crate) fn emit(&self, builder: &mut Builder, target: &Target, args: &[Value]) -> Values {
        let results: Vec<Type> = self.result.flatten(target).collect();
        let size = target.size_type();
        let value = match self.action {
            Action::Same => return Values::from_slice(args),
            Action::Inst(op) => return builder.multi(op, args, &results),
            Action::Fence(op) => return builder.multi(op(fence(builder, args)), &[], &[]),
            Action::Pick => {
                let (choices, mask) = args.split_at(args.len() - results.len());
                return mask.iter().map(|&index| pick(builder, choices, index)).collect();
            }
            Action::SubGroupBarrier => {
                let fence = fence(builder, args);
                if target.has(Target::CHECKS) {
                    builder.inst(Op::Watch(Event::Sync(SyncKind::SubGroupBarrier, fence)), &[], &[]);
                }
                return builder.multi(Op::SubGroupBarrier(fence), &[], &[]);
            }
            Action::Load => {
                let (access, address) = vector_address(builder, args, results[0], results.len());
                return builder.load(access, address, results[0], results.len());
            }
            Action::Store => {
                let (data, place) = args.split_at(args.len() - 2);
                let (access, address) = vector_address(builder, place, builder.ty(data[0]), data.len());
                builder.store(access, address, data);
                return Values::new();
            }
            Action::Dimension(query, beyond) => {
                by_dimension(builder, args[0], size, beyond, |builder, dim| size_query(builder, query(dim), size))
            }
            Action::GlobalId => by_dimension(builder, args[0], size, 0, |builder, dim| global_id(builder, dim, size)),
            Action::FromHalf => {
                let half = builder.typed(Op::Bitcast, args, Type::F16);
                builder.typed(Op::FConvert, &[half], Type::F32)
            }
            Action::ToHalf => {
                let half = builder.typed(Op::FConvert, args, Type::F16);
                builder.typed(Op::Bitcast, &[half], Type::I16)
            }
            Action::Atomic(update) => builder.op(Op::Atomic(update, Access::aligned(results[0].bits() / 8)), args),
            Action::InSpace(space) => builder.op(Op::InSpace(space), args),
        };
        Values::from_slice(&[value])
    }
}

impl Action {
    fn parse(words: &str, params: &[SourceType]) -> Option<Action> {
        let (name, detail) = words.split_once(' ').unwrap_or((words, ""));
        let dim = match params.first() {
            Some(&SourceType::Image { dim, .. }) => Some(dim),
            _ => None,
        };
        Some(match name {
            "same" => Action::Same,
            "global_id" => Action::GlobalId,
            "local_id" => Action::Dimension(Query::LocalId, 0),
            "group_id" => Action::Dimension(Query::GroupId, 0),
            "global_offset" => Action::Dimension(Query::GlobalOffset, 0),
            "global_size" => Action::Dimension(Query::GlobalSize, 1),
            "local_size" => Action::Dimension(Query::LocalSize, 1),
            "enqueued_local_size" => Action::Dimension(Query::EnqueuedLocalSize, 1),
            "num_groups" => Action::Dimension(Query::NumGroups, 1),
            "work_dim" => Action::Inst(Op::Query(Query::WorkDim)),
            "sub_group_local_id" => Action::Inst(Op::Query(Query::SubGroupLocalId)),
            "sub_group_max_size" => Action::Inst(Op::Query(Query::SubGroupMaxSize)),
            "barrier" => Action::Fence(Op::Barrier),
            "fence" => Action::Fence(Op::Fence),
            "pick" => Action::Pick,
            "sub_group_barrier" => Action::SubGroupBarrier,
            "load" => Action::Load,
            "store" => Action::Store,
            "from_half" => Action::FromHalf,
            "to_half" => Action::ToHalf,
            "in_space" => Action::InSpace(Space::from_name(detail)?),
            "atomic" => Action::Atomic(AtomicOp::from_name(detail)?),
            "image_load" => Action::Inst(Op::ImageLoad(dim?)),
            "image_sample" => Action::Inst(Op::ImageSample(dim?)),
            "image_store" => Action::Inst(Op::ImageStore(dim?)),
            "image_query" => Action::Inst(Op::ImageQuery(ImageProperty::from_name(detail)?)),
            _ => Action::Inst(Op::from_name(name)?),
        })
    }
}

/// Flags or a scope known only at run time get the fence that covers every value.
fn fence(builder: &Builder, args: &[Value]) -> Fence {
    let flags = builder.func.as_const(args[0]).unwrap_or(u64::MAX);
    let [local, global, image] = FENCE_FLAGS.map(|flag| flags & flag != 0);
    let named = |&scope: &Value| SCOPES.get(usize::try_from(builder.func.as_const(scope)?).ok()?).copied();
    let scope = args.get(1).map_or(Scope::WorkGroup, |scope| named(scope).unwrap_or(Scope::Device));
    Fence { local, global, image, scope }
}

/// The choice that the low bits of `index` name, by a tree of selects. There are a power of two of them.
fn pick(builder: &mut Builder, choices: &[Value], index: Value) -> Value {
    if let Some(known) = builder.func.as_const(index) {
        return choices[known as usize % choices.len()];
    }
    let (index, zero) = (builder.zext_or_trunc(index, Type::I32), builder.constant(Type::I32, 0));
    let mut left = Values::from_slice(choices);
    while left.len() > 1 {
        let (low, high) = left.split_at(left.len() / 2);
        let bit = builder.constant(Type::I32, low.len() as u64);
        let masked = builder.op(Op::And, &[index, bit]);
        let is_high = builder.op(Op::ICmp(IntCond::Ne), &[masked, zero]);
        left = low.iter().zip(high).map(|(&low, &high)| builder.op(Op::Select, &[is_high, high, low])).collect();
    }
    left[0]
}

/// Where vector number `place[0]` lies after the pointer `place[1]`.
fn vector_address(builder: &mut Builder, place: &[Value], element: Type, lanes: usize) -> (Access, Value) {
    let bytes = element.bits() / 8;
    let stride = builder.constant(builder.ty(place[0]), u64::from(bytes) * lanes as u64);
    let offset = builder.op(Op::Mul, &[place[0], stride]);
    (Access::aligned(bytes), builder.op(Op::PtrAdd, &[place[1], offset]))
}

fn by_dimension(
    builder: &mut Builder,
    dim: Value,
    size: Type,
    beyond: u64,
    value_in: impl Fn(&mut Builder, u8) -> Value,
) -> Value {
    let beyond = builder.constant(size, beyond);
    match builder.func.as_const(dim) {
        Some(known @ 0..3) => value_in(builder, known as u8),
        Some(_) => beyond,
        None => (0..3).fold(beyond, |otherwise, candidate| {
            let number = builder.constant(Type::I32, candidate.into());
            let chosen = builder.op(Op::ICmp(IntCond::Eq), &[dim, number]);
            let value = value_in(builder, candidate);
            builder.op(Op::Select, &[chosen, value, otherwise])
        }),
    }
}

fn size_query(builder: &mut Builder, query: Query, size: Type) -> Value {
    let ty = if matches!(query, Query::GlobalSize(_) | Query::GlobalOffset(_)) { size } else { Type::I32 };
    let value = builder.typed(Op::Query(query), &[], ty);
    builder.zext_or_trunc(value, size)
}

/// A range has fewer than 2^32 work-items in each dimension, so only the offset can need more bits.
fn global_id(builder: &mut Builder, dim: u8, size: Type) -> Value {
    let [group, stride, local] = [Query::GroupId, Query::EnqueuedLocalSize, Query::LocalId]
        .map(|query| size_query(builder, query(dim), Type::I32));
    let start = builder.op(Op::Mul, &[group, stride]);
    let in_range = builder.op(Op::Add, &[start, local]);
    let in_range = builder.zext_or_trunc(in_range, size);
    let offset = size_query(builder, Query::GlobalOffset(dim), size);
    builder.op(Op::Add, &[in_range, offset])
}
