//! In a checking build, marks what the checker must see of the source before any pass can move or delete it.

use cranelift_entity::PrimaryMap;
use cruller_ir::{
    AccessKind, AtomicOp, Builder, BuiltinKey, Event, FuncId, Function, ImageDim, InstData, IntCond, Linkage, Numbers,
    Op, SourceType, SyncKind, Terminator, TexelAccess, Type, Undefined, Use, Value, Values,
};
use smallvec::smallvec;

use super::copies::expand_copies_with;
use super::slot_uses::moved;
use crate::Env;
use crate::edit::{expand_all, first_that_holds, prepend, result_types};

/// Also expands copies, and marks their pieces.
pub fn watch(func: &mut Function, functions: &PrimaryMap<FuncId, Function>, env: &Env) {
    let name = builtin_key(func).map(|key| &*key.name);
    let is_named = |test: fn(&str) -> bool| name.is_some_and(test);
    let mut watcher = Watcher {
        env,
        functions,
        is_users: name.is_none(),
        // Without a pointer from its caller, a built-in reaches only its own variables.
        sees_memory: name.is_none() || func.params.iter().any(|ty| ty.space().is_some()),
        kinds: match name {
            Some(name) if is_group_copy(name) => [AccessKind::AsyncRead, AccessKind::AsyncWrite],
            Some("__copy_bytes") => [AccessKind::Read, AccessKind::CopyWrite],
            _ => [AccessKind::Read, AccessKind::Write],
        },
        barrier: if name == Some("wait_group_events") { SyncKind::Wait } else { SyncKind::Barrier },
        is_c11: is_named(|name| name.ends_with("_explicit") || name.starts_with("__atomic")),
        order: is_named(|name| name == "atomic_work_item_fence").then(|| func[Function::ENTRY].params[1]),
    };
    let event_rule: Option<fn(&mut Function)> = match name {
        Some("async_work_group_strided_copy") => Some(give_event),
        Some("__note_awaited") => Some(mark_awaited),
        _ => None,
    };
    if watcher.is_users {
        declare_unnamed(func);
    }
    if let Some(rule) = event_rule {
        rule(func);
    }
    expand_all(func, &mut watcher, Watcher::inst, Watcher::terminator);
    expand_copies_with(func, env, &|builder, kind, size, args| {
        if watcher.sees_memory {
            mark(builder, Event::Access { kind, size, align: 1 }, args);
        }
    });
}

fn builtin_key(func: &Function) -> Option<&BuiltinKey> {
    if let Linkage::Builtin(key) = &func.linkage { Some(key) } else { None }
}

fn is_group_copy(name: &str) -> bool {
    name.starts_with("async_work_group")
}

fn mark(builder: &mut Builder, event: Event, args: &[Value]) {
    builder.inst(Op::Watch(event), args, &[]);
}

/// The front end for OpenCL C declares its variables in their places. SPIR-V's start with their function.
fn declare_unnamed(func: &mut Function) {
    let unnamed: Vec<_> = func.slots.iter().filter(|(_, data)| data.name.is_none()).map(|(slot, _)| slot).collect();
    prepend(func, |builder| {
        for slot in unnamed {
            let address = builder.slot_addr(slot);
            mark(builder, Event::Declare, &[address]);
        }
    });
}

/// In other builds a copy returns the event that it is given, even 0. Here a new event is known by the destination.
fn give_event(func: &mut Function) {
    let params = func[Function::ENTRY].params.clone();
    let (destination, given) = (params[0], params[params.len() - 1]);
    let mut event = given;
    prepend(func, |builder| {
        let address = builder.typed(Op::PtrToInt, &[destination], builder.ty(given));
        let new = builder.op_const(Op::Add, address, 1);
        let is_new = builder.op_const(Op::ICmp(IntCond::Eq), given, 0);
        event = builder.op(Op::Select, &[is_new, new, given]);
        let number = builder.zext_or_trunc(event, Type::I32);
        mark(builder, Event::CopyEvent, &[number]);
    });
    for block in func.blocks.values_mut() {
        if let Terminator::Return(results) = &mut block.terminator {
            results[0] = event;
        }
    }
}

fn mark_awaited(func: &mut Function) {
    let event = func[Function::ENTRY].params[0];
    prepend(func, |builder| {
        let number = builder.zext_or_trunc(event, Type::I32);
        mark(builder, Event::Awaited, &[number]);
    });
}

struct Watcher<'a> {
    env: &'a Env<'a>,
    functions: &'a PrimaryMap<FuncId, Function>,
    is_users: bool,
    sees_memory: bool,
    /// Those of its loads and of its stores.
    kinds: [AccessKind; 2],
    barrier: SyncKind,
    /// Whether its atomics leave ordering to fences. Programs expect those of OpenCL C 1.x to acquire by themselves.
    is_c11: bool,
    /// The `memory_order` of its fences, if they have one.
    order: Option<Value>,
}

impl Watcher<'_> {
    fn inst(&mut self, builder: &mut Builder, data: &InstData) -> Option<Values> {
        match data.op {
            Op::Atomic(update, _) if self.sees_memory => return Some(smallvec![self.atomic(builder, data, update)]),
            Op::Load(access) | Op::Store(access) if self.sees_memory => self.access(builder, data, access.align),
            Op::Barrier(fence) => mark(builder, Event::Sync(self.barrier, fence), &[]),
            Op::Fence(fence) | Op::SubGroupBarrier(fence) => {
                mark(builder, Event::Sync(SyncKind::Fence, fence), self.order.as_slice());
            }
            Op::DivS | Op::DivU | Op::RemS | Op::RemU if self.is_users => division(builder, data),
            Op::Printf => mark(builder, Event::Use(Use::Printed), &data.args),
            Op::Call(callee) if self.is_users => {
                builtin_call(builder, builtin_key(&self.functions[callee])?, &data.args);
            }
            _ => {}
        }
        None
    }

    fn terminator(&mut self, builder: &mut Builder, terminator: &mut Terminator) {
        if let (true, &mut Terminator::Branch(condition, _)) = (self.is_users, terminator) {
            builder.loc = builder.func.producer(condition).map_or(builder.loc, |test| test.loc);
            mark(builder, Event::Use(Use::Branch), &[condition]);
        }
    }

    fn access(&self, builder: &mut Builder, data: &InstData, align: u16) {
        let [load, store] = self.kinds;
        let kind = if matches!(data.op, Op::Load(_)) { load } else { store };
        let (ty, count) = moved(&builder.func, data);
        mark(builder, Event::Access { kind, size: count * self.env.target.size_of(ty), align }, &data.args);
    }

    /// The access is marked after the operation, whose result says whether it wrote.
    fn atomic(&self, builder: &mut Builder, data: &InstData, update: AtomicOp) -> Value {
        mark(builder, Event::Use(Use::Operand), &data.args[1..]);
        mark(builder, Event::BeforeAtomic, &data.args[..1]);
        let old = builder.multi(data.op, &data.args, &result_types(&builder.func, data))[0];
        let kinds: &[AccessKind] = match update {
            // An atomic load is an `or` with zero.
            AtomicOp::CmpXchg | AtomicOp::Or => &[AccessKind::AtomicUpdate, AccessKind::AtomicRead],
            AtomicOp::Xchg => &[AccessKind::AtomicWrite],
            _ => &[AccessKind::AtomicUpdate],
        };
        let size = self.env.target.size_of(builder.ty(old));
        let wrote = |builder: &mut Builder, _| match update {
            AtomicOp::Or => builder.op_const(Op::ICmp(IntCond::Ne), data.args[1], 0),
            _ => builder.op(Op::ICmp(IntCond::Eq), &[old, data.args[1]]),
        };
        first_that_holds(builder, kinds, &[], wrote, |builder, kind| {
            mark(builder, Event::Access { kind, size, align: size as u16 }, &data.args[..1]);
            Values::new()
        });
        mark(builder, Event::AfterAtomic { acquires: !self.is_c11 }, &[old]);
        old
    }
}

fn division(builder: &mut Builder, data: &InstData) {
    let (dividend, divisor, ty) = (data.args[0], data.args[1], builder.ty(data.args[0]));
    let equals = |builder: &mut Builder, value, bits| builder.op_const(Op::ICmp(IntCond::Eq), value, bits);
    let is_zero = equals(builder, divisor, 0);
    mark(builder, Event::Undefined(Undefined::DivisionByZero), &[is_zero]);
    if matches!(data.op, Op::DivS | Op::RemS) && ty.bits() >= 32 {
        let conditions = [equals(builder, dividend, 1 << (ty.bits() - 1)), equals(builder, divisor, u64::MAX)];
        let overflows = builder.op(Op::And, &conditions);
        mark(builder, Event::Undefined(Undefined::DivisionOverflow), &[overflows]);
    }
}

fn builtin_call(builder: &mut Builder, key: &BuiltinKey, args: &[Value]) {
    if is_group_copy(&key.name) {
        // The event comes last.
        let operands = &args[..args.len() - 1];
        mark(builder, Event::GroupCopy, operands);
    } else if key.name.starts_with("work_group_") && key.name != "work_group_broadcast" {
        // These pass values through local memory of their own, which is not followed.
        mark(builder, Event::Use(Use::Operand), args);
    } else {
        texel(builder, key, args);
    }
}

/// Marks a call that reads or writes an image. The library's own loads would not do: they fetch borders on purpose.
fn texel(builder: &mut Builder, key: &BuiltinKey, args: &[Value]) -> Option<()> {
    let writes = key.name.starts_with("write_image");
    let (&SourceType::Image { dim, .. }, rest) =
        key.params.split_first().filter(|_| writes || key.name.starts_with("read_image"))?
    else {
        return None;
    };
    let samples = rest[0] == SourceType::Sampler;
    let SourceType::Number(scalar, lanes) = rest[usize::from(samples)] else { return None };
    let (place, channels) = args[1 + usize::from(samples)..].split_at(lanes.into());
    let floats = scalar.ty().is_float();
    let mut words: Values = smallvec![builder.constant(Type::I32, 0); 4];
    words[0] = args[0];
    let is_array = matches!(dim, ImageDim::D1Array | ImageDim::D2Array);
    for (axis, &at) in place[..dim.coordinates()].iter().enumerate() {
        let is_layer = is_array && axis + 1 == dim.coordinates();
        // Every sampler clamps the layer.
        if !(is_layer && samples) {
            words[if is_layer { 3 } else { 1 + axis }] =
                if floats { builder.typed(Op::Bitcast, &[at], Type::I32) } else { at };
        }
    }
    if samples {
        let bits = builder.typed(Op::SamplerBits, &args[1..2], Type::I32);
        let high = builder.op_const(Op::Shl, bits, 16);
        words[0] = builder.op(Op::Or, &[words[0], high]);
    }
    words.extend_from_slice(channels);
    mark(builder, Event::Use(Use::Address), &words[1..4]);
    mark(builder, Event::Use(Use::Texel), channels);
    let kind = if writes { AccessKind::Write } else { AccessKind::Read };
    let coordinates = if floats { Numbers::Floats } else { Numbers::Integers };
    // The names end in `i` or `ui`, and in `f` or `h`.
    let colour = if key.name.ends_with('i') { Numbers::Integers } else { Numbers::Floats };
    mark(builder, Event::Texel(TexelAccess { kind, coordinates, colour }), &words);
    Some(())
}

/// Drops the marks that are sure to find nothing. Some would keep a private variable in memory.
pub fn drop_needless_watches(func: &mut Function, _: &Env) {
    let is_needless = |func: &Function, data: &InstData| match data.op {
        Op::Watch(Event::Subscript { length }) => func.as_const(data.args[1]).is_some_and(|at| at < length.into()),
        Op::Watch(Event::Undefined(_)) => func.as_const(data.args[0]) == Some(0),
        Op::Watch(Event::Use(_)) => data.args.iter().all(|&arg| func.as_const(arg).is_some()),
        _ => false,
    };
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| !is_needless(func, &func[inst]));
        func[block].insts = insts;
    }
}
