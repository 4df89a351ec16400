//! Turns `copy` and `zero` into loads and stores: in line when they are few, so that slots can still be promoted.

use cruller_ir::{Access, AccessKind, Builder, Edge, Function, IntCond, Op, Type, Value, Values};
use smallvec::smallvec;

use crate::Env;
use crate::edit::{contains, expand};

/// Values moved by one access.
const WIDTH: u32 = 4;
/// The bytes of the widest value that is moved.
const UNIT_BYTES: u32 = 4;
/// Beyond this many accesses, a loop does the work.
const MOST_IN_LINE: u32 = 32;

/// Is told of each load and store before it is built: its kind, its size and its operands.
type Announce<'a> = &'a dyn Fn(&mut Builder, AccessKind, u32, &[Value]);

pub fn expand_copies(func: &mut Function, env: &Env) {
    expand_copies_with(func, env, &|_, _, _, _| {});
}

pub fn expand_copies_with(func: &mut Function, env: &Env, announce: Announce) {
    if !contains(func, |op| matches!(op, Op::Copy { .. } | Op::Zero { .. })) {
        return;
    }
    expand(func, |builder, data| {
        let (Op::Copy { size, align } | Op::Zero { size, align }) = data.op else { return None };
        let align = data.args.iter().map(|&pointer| raise_alignment(builder, pointer, align.into())).min()?;
        let transfer = Transfer { pointers: &data.args, offset_type: env.target.size_type(), align, announce };
        transfer.emit(builder, size);
        Some(Values::new())
    });
}

/// A slot's alignment is ours to choose.
fn raise_alignment(builder: &mut Builder, pointer: Value, align: u32) -> u32 {
    let Some(Op::SlotAddr(slot)) = builder.func.producer(pointer).map(|data| data.op) else { return align };
    let slot = &mut builder.func.slots[slot];
    slot.align = slot.align.max(UNIT_BYTES);
    slot.align
}

struct Transfer<'a> {
    /// The destination, and the source unless it is zeros.
    pointers: &'a [Value],
    offset_type: Type,
    align: u32,
    announce: Announce<'a>,
}

impl Transfer<'_> {
    fn emit(&self, builder: &mut Builder, size: u32) {
        let mut unit = self.align.min(UNIT_BYTES);
        let step = unit * WIDTH;
        let mut done = 0;
        if size / step > MOST_IN_LINE {
            done = size - size % step;
            self.emit_loop(builder, unit, done);
        }
        while done < size {
            while unit > size - done {
                unit /= 2;
            }
            let count = ((size - done) / unit).min(WIDTH);
            let offset = builder.constant(self.offset_type, done.into());
            self.emit_access(builder, offset, unit, count);
            done += unit * count;
        }
    }

    fn emit_loop(&self, builder: &mut Builder, unit: u32, size: u32) {
        let (body, after) = (builder.func.add_block(), builder.func.add_block());
        let start = builder.constant(Type::I32, 0);
        builder.jump(body, &[start]);
        builder.block = body;
        let done = builder.func.add_param(body, Type::I32);
        let offset = builder.zext_or_trunc(done, self.offset_type);
        self.emit_access(builder, offset, unit, WIDTH);
        let next = builder.op_const(Op::Add, done, (unit * WIDTH).into());
        let more = builder.op_const(Op::ICmp(IntCond::LtU), next, size.into());
        builder.branch(more, Edge { to: body, args: smallvec![next] }, after);
        builder.block = after;
    }

    fn emit_access(&self, builder: &mut Builder, offset: Value, unit: u32, count: u32) {
        let ty = [Type::I8, Type::I16, Type::I32][unit.ilog2() as usize];
        let access = Access::aligned(unit);
        let addresses: Values =
            self.pointers.iter().map(|&pointer| builder.op(Op::PtrAdd, &[pointer, offset])).collect();
        let values = match addresses.get(1) {
            Some(&source) => {
                (self.announce)(builder, AccessKind::Read, unit * count, &[source]);
                builder.load(access, source, ty, count as usize)
            }
            None => smallvec![builder.constant(ty, 0); count as usize],
        };
        let operands: Values = addresses[..1].iter().chain(&values).copied().collect();
        (self.announce)(builder, AccessKind::CopyWrite, unit * count, &operands);
        builder.inst(Op::Store(access), &operands, &[]);
    }
}
