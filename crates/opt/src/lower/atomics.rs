//! Builds the atomic updates that a device has no instruction for. Addresses are numbers by now.

use cruller_ir::{
    Access, ArgKind, AtomicOp, Builder, Cfg, Dominators, Edge, Fence, FloatCond, Function, InstData, IntCond,
    KernelInfo, Loops, NativeAtomics, Op, Query, Scope, Surface, Type, Uniformity, Value,
};
use smallvec::smallvec;

use crate::Env;
use crate::call_graph::Functions;
use crate::edit::{contains, expand, first_that_holds, prepend};
use crate::rewrite::float_bits;

/// The words of local memory that guard its 64-bit values. With several, neighbouring values need not take turns.
const LOCKS: u32 = 16;
const LOCK: Access = Access { surface: Surface::Local, align: 4, volatile: false };
const LOCAL_FENCE: Fence = Fence { local: true, global: false, image: false, scope: Scope::WorkGroup };
/// What `first_lane` gives if there is none.
const NO_LANE: u64 = 32;
/// Adding an `f32` of at least 2 to this power gives no denormal, and the same sum whether or not the other is flushed.
const FLUSH_PROOF_EXPONENT: i32 = -100;

/// How an update is done.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Native,
    /// A load and a store, since no other work-item can reach the memory.
    Plain,
    /// A load and a store under a lock.
    Locked,
    /// A compare-and-exchange, repeated until no other work-item comes between.
    Retried,
    /// The same, once for all the lanes of a thread. They have one address, so only one could succeed at a time.
    Pooled,
    /// Natively, unless a flushed denormal could change the result.
    NativeIfLarge,
}

/// One atomic instruction.
struct Update<'a> {
    op: AtomicOp,
    access: Access,
    ty: Type,
    address: Value,
    operands: &'a [Value],
    /// Whether every lane has the same address.
    is_shared: bool,
}

/// Also adds the locks, if there must be any, to the kernel's local memory.
pub fn expand_atomics(functions: &mut Functions, info: &mut KernelInfo, env: &Env) {
    // Without any, a local access is only the arm of a generic one that is never taken.
    let has_local_memory = info.local_size > 0 || info.args.iter().any(|arg| matches!(arg.kind, ArgKind::Local { .. }));
    let locks = info.local_size;
    let mut uses_locks = false;
    for func in functions.values_mut().filter(|func| contains(func, |op| matches!(op, Op::Atomic(..)))) {
        let cfg = Cfg::new(func);
        let uniformity =
            Uniformity::new(func, &cfg, &Loops::new(&cfg, &Dominators::new(&cfg)), Uniformity::NO_SHARED_IDS);
        expand(func, |builder, data| {
            let update = Update::of(&builder.func, data, &uniformity)?;
            let old = match update.method(env.target.atomics) {
                Method::Native => return None,
                Method::Locked if has_local_memory => {
                    uses_locks = true;
                    update.locked(builder, locks)
                }
                Method::Plain | Method::Locked => update.plain(builder, update.access),
                Method::Retried => update.retried(builder),
                Method::Pooled => update.pooled(builder),
                Method::NativeIfLarge => update.native_if_large(builder),
            };
            Some(smallvec![old])
        });
    }
    if uses_locks {
        info.local_size += 4 * LOCKS;
        prepend(functions.values_mut().next_back().expect("the kernel is listed"), |builder| open(builder, locks));
    }
}

/// Local memory starts with whatever the last group left. Every work-item writes the same zeros, so none needs a branch.
fn open(builder: &mut Builder, locks: u32) {
    let (address, zero) = (builder.constant(Type::I32, locks.into()), builder.constant(Type::I32, 0));
    builder.store(LOCK, address, &[zero; LOCKS as usize]);
    builder.inst(Op::Barrier(LOCAL_FENCE), &[], &[]);
}

impl<'a> Update<'a> {
    fn of(func: &Function, data: &'a InstData, uniformity: &Uniformity) -> Option<Update<'a>> {
        let Op::Atomic(op, access) = data.op else { return None };
        let (&address, operands) = data.args.split_first()?;
        Some(Update {
            op,
            access,
            ty: func.ty(data.result()),
            address,
            operands,
            is_shared: uniformity.is_uniform(address),
        })
    }

    fn method(&self, native: NativeAtomics) -> Method {
        let is_local = self.access.surface == Surface::Local;
        match (self.op, self.ty) {
            _ if self.access.surface.is_private() => Method::Plain,
            (_, Type::I64 | Type::F64) if is_local && !native.local_int64 => Method::Locked,
            (_, Type::I32 | Type::I64) => Method::Native,
            (AtomicOp::FAdd, Type::F32) if native.float_add && !is_local => Method::NativeIfLarge,
            (AtomicOp::FAdd, Type::F32 | Type::F64) if native.float_add => Method::Native,
            (AtomicOp::FMin | AtomicOp::FMax, Type::F32) if native.float_min_max => Method::Native,
            // A device that adds floats has only halves left, and its lanes need not run in step.
            (AtomicOp::FAdd, _) if self.is_shared && !native.float_add => Method::Pooled,
            _ => Method::Retried,
        }
    }

    /// The value that replaces `old`.
    fn applied(&self, builder: &mut Builder, old: Value) -> Value {
        match (self.op.arithmetic(), self.operands) {
            (Some(op), _) => builder.op(op, &[old, self.operands[0]]),
            (None, &[expected, new]) => {
                let matches = builder.op(Op::ICmp(IntCond::Eq), &[old, expected]);
                builder.op(Op::Select, &[matches, new, old])
            }
            (None, _) => self.operands[0],
        }
    }

    fn plain(&self, builder: &mut Builder, access: Access) -> Value {
        let old = builder.load(access, self.address, self.ty, 1)[0];
        let new = self.applied(builder, old);
        builder.store(access, self.address, &[new]);
        old
    }

    /// The lanes of a thread run in step, so the one that has the lock must finish inside the loop in which the others
    /// wait for it. It leaves on what it finds in the lock as it opens it, which no pass can foresee.
    fn locked(&self, builder: &mut Builder, locks: u32) -> Value {
        let halved = builder.op_const(Op::ShrU, self.address, 1);
        let offset = builder.op_const(Op::And, halved, (4 * (LOCKS - 1)).into());
        let lock = builder.op_const(Op::Add, offset, locks.into());
        let [free, taken] = [0, 1].map(|state| builder.constant(Type::I32, state));
        let [attempt, guarded, tried, done] = [(); 4].map(|()| builder.func.add_block());
        builder.jump(attempt, &[]);

        builder.block = attempt;
        let found = builder.op(Op::Atomic(AtomicOp::CmpXchg, LOCK), &[lock, free, taken]);
        let was_free = builder.op(Op::ICmp(IntCond::Eq), &[found, free]);
        let nothing = builder.constant(self.ty, 0);
        builder.branch(was_free, guarded, Edge { to: tried, args: smallvec![free, nothing] });

        builder.block = guarded;
        builder.inst(Op::Fence(LOCAL_FENCE), &[], &[]);
        let old = self.plain(builder, Access { volatile: true, ..self.access });
        builder.inst(Op::Fence(LOCAL_FENCE), &[], &[]);
        let held = builder.op(Op::Atomic(AtomicOp::Xchg, LOCK), &[lock, free]);
        builder.jump(tried, &[held, old]);

        builder.block = tried;
        let [held, old] = [Type::I32, self.ty].map(|ty| builder.func.add_param(tried, ty));
        let is_done = builder.op(Op::ICmp(IntCond::Ne), &[held, free]);
        builder.branch(is_done, done, attempt);
        builder.block = done;
        old
    }

    fn retried(&self, builder: &mut Builder) -> Value {
        let word = Word::holding(builder, self);
        let [attempt, exchange, done] = [(); 3].map(|()| builder.func.add_block());
        let first = word.read(builder);
        builder.jump(attempt, &[first]);

        builder.block = attempt;
        let seen = builder.func.add_param(attempt, word.ty);
        let old = word.extract(builder, seen, self.ty);
        let new = self.applied(builder, old);
        let wanted = word.insert(builder, seen, new);
        // An update that changes nothing took effect when the word was read. Most minima and maxima end here.
        let is_same = builder.op(Op::ICmp(IntCond::Eq), &[wanted, seen]);
        builder.branch(is_same, done, exchange);

        builder.block = exchange;
        let found = word.exchange(builder, seen, wanted);
        let succeeded = builder.op(Op::ICmp(IntCond::Eq), &[found, seen]);
        builder.branch(succeeded, done, Edge { to: attempt, args: smallvec![found] });
        builder.block = done;
        old
    }

    fn pooled(&self, builder: &mut Builder) -> Value {
        let word = Word::holding(builder, self);
        let [attempt, done] = [(); 2].map(|()| builder.func.add_block());
        let first = by_first_lane(builder, word.ty, |builder| word.read(builder));
        builder.jump(attempt, &[first]);

        builder.block = attempt;
        let seen = builder.func.add_param(attempt, word.ty);
        let start = word.extract(builder, seen, self.ty);
        let (old, total) = self.add_in_turn(builder, start);
        let wanted = word.insert(builder, seen, total);
        let found = by_first_lane(builder, word.ty, |builder| word.exchange(builder, seen, wanted));
        let succeeded = builder.op(Op::ICmp(IntCond::Eq), &[found, seen]);
        builder.branch(succeeded, done, Edge { to: attempt, args: smallvec![found] });
        builder.block = done;
        old
    }

    /// Adds the active lanes' operands to `start` one by one, which rounds as separate updates would. Gives the sum
    /// before each lane's own, and the total.
    fn add_in_turn(&self, builder: &mut Builder, start: Value) -> (Value, Value) {
        let [next, add, done] = [(); 3].map(|()| builder.func.add_block());
        let (lane, zero) = (own_lane(builder), builder.constant(Type::I32, 0));
        builder.jump(next, &[zero, start, start]);

        builder.block = next;
        let [from, sum, old] = [Type::I32, self.ty, self.ty].map(|ty| builder.func.add_param(next, ty));
        let is_waiting = builder.op(Op::ICmp(IntCond::GeU), &[lane, from]);
        let turn = builder.op(Op::FirstLane, &[is_waiting]);
        let is_lane = builder.op_const(Op::ICmp(IntCond::LtU), turn, NO_LANE);
        builder.branch(is_lane, add, done);

        builder.block = add;
        let operand = builder.op(Op::Shuffle, &[self.operands[0], turn]);
        let kept = builder.op(Op::Select, &[is_waiting, sum, old]);
        let carried = [builder.op_const(Op::Add, turn, 1), builder.op(Op::FAdd, &[sum, operand]), kept];
        builder.jump(next, &carried);
        builder.block = done;
        (old, sum)
    }

    fn native_if_large(&self, builder: &mut Builder) -> Value {
        let is_small = |builder: &mut Builder, _| {
            let magnitude = builder.op(Op::FAbs, self.operands);
            builder.op_const(Op::FCmp(FloatCond::Lt), magnitude, float_bits(self.ty, 2f64.powi(FLUSH_PROOF_EXPONENT)))
        };
        let arm = |builder: &mut Builder, method| match method {
            Method::Retried => smallvec![self.retried(builder)],
            _ => builder.multi(Op::Atomic(self.op, self.access), &[self.address, self.operands[0]], &[self.ty]),
        };
        first_that_holds(builder, &[Method::Retried, Method::Native], &[self.ty], is_small, arm)[0]
    }
}

fn own_lane(builder: &mut Builder) -> Value {
    builder.typed(Op::Query(Query::SubGroupLocalId), &[], Type::I32)
}

/// Has the first active lane alone do `work`, and gives its result to all.
fn by_first_lane(builder: &mut Builder, ty: Type, work: impl Fn(&mut Builder) -> Value) -> Value {
    let (lane, always) = (own_lane(builder), builder.constant(Type::I1, 1));
    let first = builder.op(Op::FirstLane, &[always]);
    let is_first = |builder: &mut Builder, _| builder.op(Op::ICmp(IntCond::Eq), &[lane, first]);
    let arm = |builder: &mut Builder, works| smallvec![if works { work(builder) } else { builder.constant(ty, 0) }];
    let result = first_that_holds(builder, &[true, false], &[ty], is_first, arm)[0];
    builder.op(Op::Shuffle, &[result, first])
}

/// The aligned 32 or 64 bits that hold a value, and that the device can compare and exchange.
struct Word {
    access: Access,
    address: Value,
    ty: Type,
    /// The bit at which a smaller value starts.
    shift: Option<Value>,
}

fn bits_type(ty: Type) -> Type {
    Type::int(ty.bits()).expect("an atomic is as wide as an integer")
}

/// The same bits as another type of their width.
fn reinterpret(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if builder.ty(value) == ty { value } else { builder.typed(Op::Bitcast, &[value], ty) }
}

impl Word {
    fn holding(builder: &mut Builder, update: &Update) -> Word {
        if update.ty.bits() >= 32 {
            return Word { access: update.access, address: update.address, ty: bits_type(update.ty), shift: None };
        }
        let low = builder.zext_or_trunc(update.address, Type::I32);
        let byte = builder.op_const(Op::And, low, 3);
        let shift = Some(builder.op_const(Op::Shl, byte, 3));
        let access = Access { align: 4, ..update.access };
        Word { access, address: builder.op_const(Op::And, update.address, !3), ty: Type::I32, shift }
    }

    fn read(&self, builder: &mut Builder) -> Value {
        let zero = builder.constant(self.ty, 0);
        builder.op(Op::Atomic(AtomicOp::Or, self.access), &[self.address, zero])
    }

    /// Gives what the word held.
    fn exchange(&self, builder: &mut Builder, expected: Value, new: Value) -> Value {
        builder.op(Op::Atomic(AtomicOp::CmpXchg, self.access), &[self.address, expected, new])
    }

    fn extract(&self, builder: &mut Builder, word: Value, ty: Type) -> Value {
        let lowered = self.shift.map_or(word, |shift| builder.op(Op::ShrU, &[word, shift]));
        let bits = builder.zext_or_trunc(lowered, bits_type(ty));
        reinterpret(builder, bits, ty)
    }

    /// `word` with `value` in its place.
    fn insert(&self, builder: &mut Builder, word: Value, value: Value) -> Value {
        let ty = bits_type(builder.ty(value));
        let bits = reinterpret(builder, value, ty);
        let Some(shift) = self.shift else { return bits };
        let old = self.extract(builder, word, ty);
        let changes = builder.op(Op::Xor, &[old, bits]);
        let changes = builder.zext_or_trunc(changes, self.ty);
        let changes = builder.op(Op::Shl, &[changes, shift]);
        builder.op(Op::Xor, &[word, changes])
    }
}
