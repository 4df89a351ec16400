//! Atomic operations on dwords.

use cruller_hw::message;

use super::access::{LOADED, Target};
use super::start::scalar_field;
use super::{Translated, Translator, Unsupported};
use crate::layout::{Bounds, EXPECTED, Memory};
use crate::ssa::IntOp::{self, *};
use crate::ssa::{AtomicOp, Builder, Class, LANES, Op, Test, Value};

/// How the host does an operation.
fn host_op(op: message::AtomicOp) -> Translated<AtomicOp> {
    use message::AtomicOp as Gen;
    Ok(AtomicOp::Combine(match op {
        Gen::Exchange => return Ok(AtomicOp::Swap),
        Gen::CompareExchange => return Ok(AtomicOp::CompareExchange),
        Gen::Inc | Gen::Dec | Gen::Add | Gen::Sub => Add,
        Gen::And => And,
        Gen::Or => Or,
        Gen::Xor => Xor,
        Gen::IMax => MaxSigned,
        Gen::IMin => MinSigned,
        Gen::UMax => Max,
        Gen::UMin => Min,
        _ => return Err(Unsupported),
    }))
}

/// The operand that changes nothing.
fn identity(op: IntOp) -> u32 {
    match op {
        And | Min => u32::MAX,
        MinSigned => i32::MAX as u32,
        MaxSigned => i32::MIN as u32,
        _ => 0,
    }
}

/// Each lane takes the one `by` lanes below it, and the lowest take `filler`.
fn shifted(b: &mut Builder, value: Value, by: u8, filler: Value) -> Value {
    b.assemble(std::array::from_fn(|lane| Some((lane as u8).checked_sub(by).map_or((filler, 0), |from| (value, from)))))
}

impl Translator<'_> {
    /// Updates a dword for each lane, and gives the response.
    pub(super) fn atomic(&mut self, target: Target, op: message::AtomicOp, operands: &[Value]) -> Translated<Value> {
        use message::AtomicOp as Gen;
        let host_op = host_op(op)?;
        let data = match op {
            Gen::Inc => self.b.constant(1),
            Gen::Dec => self.b.constant(u32::MAX),
            Gen::Sub => self.b.negate(operands[0]),
            Gen::CompareExchange => {
                let expected = self.b.vector(operands[0]);
                self.effect(Op::Put(EXPECTED), &[expected]);
                operands[1]
            }
            _ => operands[0],
        };
        // A locked access across two cache lines can end the process.
        let target = Target { offsets: self.b.with(And, target.offsets, !3), ..target };
        Ok(match (host_op, target.memory) {
            (AtomicOp::Combine(op), Memory::Table(_)) if target.count == LANES && self.b.is_scalar(target.offsets) => {
                self.update_once(target, op, data)
            }
            _ => self.update_each(target, host_op, data),
        })
    }

    fn update_each(&mut self, target: Target, op: AtomicOp, data: Value) -> Value {
        let active = self.active(target);
        let (access, args) = self.by_lanes(target, 0, data, active);
        self.settle_memory();
        self.b.pinned(Op::Atomic(access, op), Class::Vector, &args, LOADED)
    }

    /// For lanes with one address: a single locked instruction applies all their operands, and a prefix scan tells what
    /// each would have found.
    fn update_once(&mut self, target: Target, op: IntOp, data: Value) -> Value {
        let b = &mut self.b;
        let identity = b.constant(identity(op));
        let own = b.select(target.mask, data, identity);
        let inclusive = [1, 2, 4].into_iter().fold(own, |so_far, by| {
            let earlier = shifted(b, so_far, by, identity);
            b.int(op, so_far, earlier)
        });
        let (total, mask) = (b.extract(inclusive, LANES as u8 - 1), b.any(&[target.mask]));
        let old = self.update_each(Target { mask, count: 1, ..target }, AtomicOp::Combine(op), total);

        let (room, b) = (Bounds::room(self.layout.surface(target.memory), true), &mut self.b);
        let (old, earlier) = (b.extract(old, 0), shifted(b, inclusive, 1, identity));
        let (found, room) = (b.int(op, old, earlier), scalar_field(b, room));
        let inside = b.compare(Test::Above, room, target.offsets);
        b.and(found, inside)
    }
}
