//! Atomic operations.

use cruller_hw::message::AtomicOp as Gen;

use super::places::{Parts, Places};
use super::state::Memory;
use crate::layout::{Bounds, EXPECTED, QWORDS, Space};
use crate::ssa::IntOp::{self, *};
use crate::ssa::{Address, AtomicOp, Builder, Class, Facts, FloatTest, LaneSet, Op, Test, Value};
use crate::translate::chunk::{unzip, zip};
use crate::translate::steps::{Translated, Unsupported};

fn host_op(op: Gen) -> AtomicOp {
    AtomicOp::Combine(match op {
        Gen::Exchange => return AtomicOp::Swap,
        Gen::CompareExchange => return AtomicOp::CompareExchange,
        Gen::FMax => return AtomicOp::Float(FloatTest::Greater),
        Gen::FMin => return AtomicOp::Float(FloatTest::Less),
        Gen::FCompareExchange => return AtomicOp::Float(FloatTest::Equal),
        Gen::Inc | Gen::Dec | Gen::PreDec | Gen::Add | Gen::Sub => Add,
        Gen::ReverseSub => Sub,
        Gen::And => And,
        Gen::Or => Or,
        Gen::Xor => Xor,
        Gen::IMax => MaxSigned,
        Gen::IMin => MinSigned,
        Gen::UMax => Max,
        Gen::UMin => Min,
    })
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
fn shifted(b: &mut Builder, value: Value, by: usize, filler: Value) -> Value {
    b.assemble(b.all().map(|lane| lane.checked_sub(by).map_or((filler, 0), |from| (value, from))))
}

/// The places in the context of the two vectors that qwords fill.
fn halves(b: &Builder, start: Address) -> [Address; 2] {
    [start, start.plus(4 * b.target.lanes)]
}

impl Memory {
    /// Updates an element for each lane, and gives the response. A qword is its low and then its high dword.
    pub fn atomic(&mut self, b: &mut Builder, places: Places, op: Gen, operands: &[Value]) -> Translated<Parts> {
        let dwords = usize::from(places.element) / 4;
        if dwords == 2 && op.is_float() {
            return Err(Unsupported);
        }
        let (expected, last) = operands.split_at(operands.len().saturating_sub(dwords));
        let data: Parts = match (op, last) {
            (Gen::Inc, _) => [1, 0].into_iter().map(|half| b.constant(half)).collect(),
            (Gen::Dec | Gen::PreDec, _) => [b.constant(u32::MAX); 2].into_iter().collect(),
            (Gen::Sub, &[low, high]) => {
                let (borrow, high) = (b.nonzero(low), b.negate(high));
                [b.negate(low), b.add(high, borrow)].into_iter().collect()
            }
            (Gen::Sub, _) => [b.negate(last[0])].into_iter().collect(),
            _ => last.into(),
        };
        self.put(b, EXPECTED, places, expected);
        // A locked access across two cache lines can end the process.
        let places =
            Places { offsets: b.with(And, places.offsets, u32::from(places.element).wrapping_neg()), ..places };
        let shares_address =
            matches!(places.space, Space::Table(_)) && places.lanes.count() > 1 && b.is_scalar(places.offsets);
        let found: Parts = match host_op(op) {
            op if dwords == 2 => {
                self.put(b, QWORDS, places, &data);
                self.update_each(b, places, op, places.offsets);
                let qwords = halves(b, QWORDS).map(|at| b.pinned(Op::Get(at), Class::Vector, &[], Facts::LOADED));
                unzip(b, qwords, places.lanes).into_iter().collect()
            }
            AtomicOp::Combine(op) if shares_address && op != Sub => {
                [self.update_once(b, places, op, data[0])].into_iter().collect()
            }
            op => [self.update_each(b, places, op, data[0])].into_iter().collect(),
        };
        Ok(if op == Gen::PreDec { self.decremented(b, places, &found) } else { found })
    }

    /// Leaves dwords or qwords in the context.
    fn put(&mut self, b: &mut Builder, start: Address, places: Places, dwords: &[Value]) {
        let vectors = if let [low, high] = *dwords { &zip(b, [low, high], places.lanes) } else { dwords };
        for (at, &vector) in halves(b, start).into_iter().zip(vectors) {
            let vector = b.vector(vector);
            self.effect(b, Op::Put(at), &[vector]);
        }
    }

    /// One less than what was found, but still zero outside the surface.
    fn decremented(&mut self, b: &mut Builder, places: Places, found: &[Value]) -> Parts {
        let inside = if places.high.is_some() { b.boolean(true) } else { self.inside(b, places) };
        let (low, borrow) = (b.add(found[0], inside), b.compare_with(Test::Equal, found[0], 0));
        let borrow = b.and(borrow, inside);
        [low].into_iter().chain(found.get(1).map(|&high| b.add(high, borrow))).collect()
    }

    /// The mask of the lanes whose element can be written.
    fn inside(&mut self, b: &mut Builder, places: Places) -> Value {
        let room = b.field(Bounds::room(self.layout.surface(places.space), true));
        let last = b.with(Add, places.offsets, u32::from(places.element) - 4);
        b.compare(Test::Above, room, last)
    }

    fn update_each(&mut self, b: &mut Builder, places: Places, op: AtomicOp, data: Value) -> Value {
        let places = places.settled(b);
        let (access, args) = self.by_lanes(b, places, 0, data);
        self.settle(b);
        b.pinned(Op::Atomic(access, op), Class::Vector, &args, Facts::LOADED)
    }

    /// For lanes with one address: a single locked instruction applies all their operands, and a prefix scan tells what
    /// each would have found.
    fn update_once(&mut self, b: &mut Builder, places: Places, op: IntOp, data: Value) -> Value {
        let (identity, active, width) = (b.constant(identity(op)), places.mask_operand(b), b.target.lanes);
        let own = b.select(active, data, identity);
        let inclusive = (0..width.ilog2()).fold(own, |so_far, step| {
            let earlier = shifted(b, so_far, 1 << step, identity);
            b.int(op, so_far, earlier)
        });
        let (total, mask) = (b.extract(inclusive, width - 1), b.any(&[active]));
        let one = Places { mask, lanes: LaneSet::run(0, 1), ..places };
        let old = self.update_each(b, one, AtomicOp::Combine(op), total);
        let (old, earlier) = (b.extract(old, 0), shifted(b, inclusive, 1, identity));
        let (found, inside) = (b.int(op, old, earlier), self.inside(b, places));
        b.and(found, inside)
    }
}
