//! What the parts of a checking build share.

use cruller_ir::{Builder, Event, Op, Value};

pub const DWORDS_IN_PROBE: usize = 4;

/// Adds a mark that only the work-items reach for which a condition holds.
pub fn mark_if(builder: &mut Builder, condition: Value, event: Event, args: &[Value]) {
    only_if(builder, condition, |builder| _ = builder.inst(Op::Watch(event), args, &[]));
}

pub fn only_if(builder: &mut Builder, condition: Value, work: impl FnOnce(&mut Builder)) {
    let (then, after) = (builder.func.add_block(), builder.func.add_block());
    builder.branch(condition, then, after);
    builder.block = then;
    work(builder);
    builder.jump(after, &[]);
    builder.block = after;
}
