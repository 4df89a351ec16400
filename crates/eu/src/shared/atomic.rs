//! The atomic operations.

use cruller_hw::message::AtomicOp;

use crate::memory::Span;

/// Operates on 4 or 8 aligned bytes and gives the response, or `None` if they cannot be written.
pub fn perform(span: Span, offset: u64, op: AtomicOp, bytes: usize, operands: [u64; 2]) -> Option<u64> {
    let old = span.update(offset, bytes, |old| apply(op, bytes, old, operands))?;
    Some(old.wrapping_sub((op == AtomicOp::PreDec).into()))
}

/// What an operation on `bytes` bytes stores. Bits above them are ignored in the inputs and unspecified in the result.
fn apply(op: AtomicOp, bytes: usize, old: u64, [first, second]: [u64; 2]) -> u64 {
    // Shifted to the top, values of either width compare alike.
    let [old_top, first_top] = [old, first].map(|value| value << (64 - 8 * bytes));
    let [old_float, first_float] = [old, first].map(|value| f32::from_bits(value as u32));
    let replace_if = |condition, new| if condition { new } else { old };
    match op {
        AtomicOp::And => old & first,
        AtomicOp::Or => old | first,
        AtomicOp::Xor => old ^ first,
        AtomicOp::Exchange => first,
        AtomicOp::Inc => old.wrapping_add(1),
        AtomicOp::Dec | AtomicOp::PreDec => old.wrapping_sub(1),
        AtomicOp::Add => old.wrapping_add(first),
        AtomicOp::Sub => old.wrapping_sub(first),
        AtomicOp::ReverseSub => first.wrapping_sub(old),
        AtomicOp::IMax => replace_if(first_top as i64 > old_top as i64, first),
        AtomicOp::IMin => replace_if((first_top as i64) < old_top as i64, first),
        AtomicOp::UMax => replace_if(first_top > old_top, first),
        AtomicOp::UMin => replace_if(first_top < old_top, first),
        AtomicOp::CompareExchange => replace_if(first_top == old_top, second),
        AtomicOp::FMax => replace_if(first_float > old_float || old_float.is_nan(), first),
        AtomicOp::FMin => replace_if(first_float < old_float || old_float.is_nan(), first),
        AtomicOp::FCompareExchange => replace_if(first_float == old_float, second),
    }
}
