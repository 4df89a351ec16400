//! Which bits of an integer may be set, and which parts of it a user can do without.

use cruller_ir::{Op, Query, Target, Type, Value};

use super::rewriter::Rewriter;

const LOCAL_ID_BITS: u64 = Target::MOST_GROUP_ITEMS as u64 - 1;

/// All bits from the highest set one down.
fn fill_down(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

fn zeros_below(count: u32) -> u64 {
    u64::MAX.checked_shl(count).unwrap_or(0)
}

impl Rewriter<'_> {
    /// A mask outside which the value is surely zero.
    pub fn maybe_set(&self, value: Value) -> u64 {
        self.func.as_const(value).unwrap_or_else(|| self.maybe_set[value] & self.ty(value).mask())
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.ty(value).signed(self.maybe_set(value)) >= 0
    }

    /// The mask for a result that is about to be computed.
    pub(super) fn bits_of(&self, op: Op, args: &[Value], ty: Type) -> u64 {
        if !ty.is_int() {
            return u64::MAX;
        }
        let arg = |index: usize| self.maybe_set(args[index]);
        let count = || self.func.as_const(args[1]).map(|count| count as u32 % ty.bits());
        let up_to = |largest: Option<u64>| largest.map_or(u64::MAX, fill_down);
        let bits = match op {
            Op::And => arg(0) & arg(1),
            Op::Or | Op::Xor | Op::MinS | Op::MaxS | Op::MaxU => arg(0) | arg(1),
            Op::MinU => fill_down(arg(0).min(arg(1))),
            Op::Select => arg(1) | arg(2),
            Op::Add => up_to(arg(0).checked_add(arg(1))) & zeros_below((arg(0) | arg(1)).trailing_zeros()),
            Op::Mul => {
                up_to(arg(0).checked_mul(arg(1))) & zeros_below(arg(0).trailing_zeros() + arg(1).trailing_zeros())
            }
            Op::DivU => {
                self.func.as_const(args[1]).and_then(|divisor| arg(0).checked_div(divisor)).map_or(u64::MAX, fill_down)
            }
            Op::RemU => up_to(self.func.as_const(args[1]).and_then(|divisor| divisor.checked_sub(1))),
            Op::Shl => count().map_or(zeros_below(arg(0).trailing_zeros()), |count| arg(0) << count),
            Op::ShrU => count().map_or(fill_down(arg(0)), |count| arg(0) >> count),
            Op::ZExt | Op::Trunc => arg(0),
            Op::Clz | Op::Popcount => 63,
            Op::Query(Query::LocalId(dimension)) => self
                .env
                .group_size
                .map_or(LOCAL_ID_BITS, |size| fill_down(size[usize::from(dimension)].saturating_sub(1).into())),
            Op::Query(Query::LocalSize(_) | Query::EnqueuedLocalSize(_)) => fill_down(LOCAL_ID_BITS + 1),
            Op::Query(Query::SubGroupLocalId) => {
                let [.., largest] = Target::POSSIBLE_SUB_GROUP_SIZES;
                u64::from(self.env.largest_sub_group.unwrap_or(largest)) - 1
            }
            Op::Query(Query::SubGroupMaxSize) => {
                Target::POSSIBLE_SUB_GROUP_SIZES.iter().fold(0, |bits, &size| bits | u64::from(size))
            }
            _ => u64::MAX,
        };
        bits & ty.mask()
    }

    /// A value, no costlier, that agrees with `value` in the `demanded` bits.
    pub(super) fn demand(&self, mut value: Value, demanded: u64) -> Value {
        while let Some(data) = self.func.producer(value) {
            value = match (data.op, data.args.as_slice()) {
                (Op::And, &[a, b]) if self.func.as_const(b).is_some_and(|mask| demanded & !mask == 0) => a,
                (Op::Add, &[a, b]) if self.func.as_const(b).is_some_and(|bits| bits & fill_down(demanded) == 0) => a,
                (Op::Or | Op::Xor, &[a, b]) if self.maybe_set(b) & demanded == 0 => a,
                (Op::Or | Op::Xor, &[a, b]) if self.maybe_set(a) & demanded == 0 => b,
                _ => break,
            };
        }
        value
    }
}
