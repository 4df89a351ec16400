//! In a checking build, marks each access and barrier of the source before any pass can move or delete it.

use cranelift_entity::PrimaryMap;
use cruller_ir::{
    AccessKind, AtomicOp, Builder, BuiltinKey, Cfg, Event, FuncId, Function, ImageDim, InstData, IntCond, Linkage, Op,
    SourceType, Space, SyncKind, Type, Value, Values,
};
use smallvec::smallvec;

use super::expand_copies;
use super::slot_uses::{SlotUses, moved};
use crate::Env;
use crate::edit::{BuildWithConst, expand, first_that_holds, result_types};

/// Also expands copies: each is watched as one read and as many writes, which need their values.
pub fn watch(func: &mut Function, functions: &PrimaryMap<FuncId, Function>, env: &Env) {
    let key = builtin_key(func);
    let is_async = key.is_some_and(|key| key.name.starts_with("async_work_group"));
    // Without a pointer from its caller, a built-in reaches only its own variables.
    let sees_memory = key.is_none() || func.params.iter().any(|ty| ty.space().is_some());
    let watcher = Watcher { env, is_async, sees_memory };
    let is_users = key.is_none();
    expand(func, |builder, data| match data.op {
        Op::Call(callee) if is_users => texel(builder, builtin_key(&functions[callee])?, &data.args).and(None),
        Op::Atomic(update, _) if sees_memory => Some(smallvec![watcher.atomic(builder, data, update)]),
        _ => watcher.before_copies(builder, data).and(None),
    });
    expand_copies(func, env);
    expand(func, |builder, data| watcher.store(builder, data).and(None));
}

fn builtin_key(func: &Function) -> Option<&BuiltinKey> {
    if let Linkage::Builtin(key) = &func.linkage { Some(key) } else { None }
}

fn mark(builder: &mut Builder, event: Event, args: &[Value]) -> Option<()> {
    builder.inst(Op::Watch(event), args, &[]);
    Some(())
}

struct Watcher<'a> {
    env: &'a Env<'a>,
    is_async: bool,
    sees_memory: bool,
}

impl Watcher<'_> {
    fn before_copies(&self, builder: &mut Builder, data: &InstData) -> Option<()> {
        let sync = |kind, fence| (Event::Sync(kind, fence), &[][..]);
        let (event, args) = match data.op {
            Op::Barrier(fence) => sync(SyncKind::Barrier, fence),
            Op::Fence(fence) | Op::SubGroupBarrier(fence) => sync(SyncKind::Fence, fence),
            Op::Load(_) if self.is_async => (self.access(builder, data, AccessKind::AsyncRead)?, &data.args[..]),
            Op::Load(_) => (self.access(builder, data, AccessKind::Read)?, &data.args[..]),
            Op::Copy { size, .. } if self.sees_memory && size > 0 => {
                (Event::Access { kind: AccessKind::CopyRead, size, align: 1 }, &data.args[1..])
            }
            _ => return None,
        };
        mark(builder, event, args)
    }

    fn store(&self, builder: &mut Builder, data: &InstData) -> Option<()> {
        let Op::Store(_) = data.op else { return None };
        let event =
            self.access(builder, data, if self.is_async { AccessKind::AsyncWrite } else { AccessKind::Write })?;
        // Values only serve to tell harmless races, and private memory has none.
        let is_private = builder.ty(data.args[0]) == Type::Ptr(Space::Private);
        mark(builder, event, if is_private { &data.args[..1] } else { &data.args })
    }

    fn access(&self, builder: &Builder, data: &InstData, kind: AccessKind) -> Option<Event> {
        let (ty, count) = moved(&builder.func, data);
        let align = data.op.access().filter(|_| self.sees_memory)?.align;
        Some(Event::Access { kind, size: count * self.env.target.size_of(ty), align })
    }

    /// The access is marked after the operation, whose result says whether it wrote.
    fn atomic(&self, builder: &mut Builder, data: &InstData, update: AtomicOp) -> Value {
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
            AtomicOp::Or => builder.with(Op::ICmp(IntCond::Ne), data.args[1], 0),
            _ => builder.op(Op::ICmp(IntCond::Eq), &[old, data.args[1]]),
        };
        first_that_holds(builder, kinds, &[], wrote, |builder, kind| {
            mark(builder, Event::Access { kind, size, align: size as u16 }, &data.args[..1]);
            Values::new()
        });
        old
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
        let high = builder.with(Op::Shl, bits, 16);
        words[0] = builder.op(Op::Or, &[words[0], high]);
    }
    words.extend_from_slice(channels);
    mark(builder, Event::Texel { writes, floats }, &words)
}

/// Drops the marks that are sure to find nothing, and that would keep a private variable in memory.
pub fn drop_needless_watches(func: &mut Function, env: &Env) {
    let cfg = Cfg::new(func);
    let places = SlotUses::new(func, &cfg, env.target).places;
    let is_needless = |func: &Function, data: &InstData| match data.op {
        Op::Watch(Event::Subscript { length }) => func.as_const(data.args[1]).is_some_and(|at| at < length.into()),
        Op::Watch(Event::Access { size, .. }) => places[data.args[0]].is_some_and(|place| {
            let last_start = i64::from(func.slots[place.slot].size) - i64::from(size);
            place.offset.is_some_and(|offset| (0..=last_start).contains(&offset))
        }),
        _ => false,
    };
    for &block in cfg.order() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| !is_needless(func, &func[inst]));
        func[block].insts = insts;
    }
}
