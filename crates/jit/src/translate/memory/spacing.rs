//! What can be said of offsets that are not affine.

use super::places::Places;
use crate::layout::Space;
use crate::ssa::{Builder, IntOp, Lanes, MOST_LANES, Op, Spacing, Value};

/// How many sums are looked through.
const MOST_TERMS: usize = 6;

/// Offsets as a vector, plus a scalar, plus a constant for each lane.
struct Terms {
    vector: Value,
    scalar: Option<Value>,
    constants: Lanes,
}

fn terms(b: &mut Builder, offsets: Value) -> Terms {
    let mut terms = Terms { vector: offsets, scalar: None, constants: [0; MOST_LANES] };
    for _ in 0..MOST_TERMS {
        let operands =
            (b[terms.vector].op == Op::Int(IntOp::Add)).then(|| [0, 1].map(|index| b.operand(terms.vector, index)));
        let affine_one = |[x, y]: [Value; 2]| b.affine(y).map(|term| (x, term)).or_else(|| Some((y, b.affine(x)?)));
        let Some((rest, (scalar, constants))) = operands.and_then(affine_one) else { break };
        let scalar = scalar.into_iter().chain(terms.scalar).reduce(|x, y| b.add(x, y));
        let constants = std::array::from_fn(|lane| constants[lane].wrapping_add(terms.constants[lane]));
        terms = Terms { vector: rest, scalar, constants };
    }
    terms
}

/// With the start, if it is a table.
pub fn spacing(b: &mut Builder, places: Places, is_read: bool) -> (Spacing, Value) {
    let (lanes, element, facts) = (places.lanes, u32::from(places.element), b[places.offsets].facts);
    let steps_by = |constants: &Lanes, step: u32| {
        let start = |lane: usize| constants[lane].wrapping_sub(lane as u32 * step);
        lanes.iter().all(|lane| start(lane) == start(lanes.first()))
    };
    if let Some((_, constants)) = b.affine(places.offsets) {
        let spacing = if steps_by(&constants, element) { Spacing::Consecutive } else { Spacing::Scattered };
        return (if steps_by(&constants, 0) { Spacing::Near } else { spacing }, Value::NONE);
    }
    let Terms { vector, scalar, constants } = terms(b, places.offsets);
    let varying = b[vector].facts;
    let row_bytes = element * (lanes.iter().last().unwrap_or(0) + 1 - lanes.first()) as u32;
    if steps_by(&constants, element) && u32::from(varying.zeros) >= row_bytes.next_power_of_two().ilog2() {
        // Each lane has a column of its own, as in a private array, and they often agree on the row.
        return (Spacing::Consecutive, Value::NONE);
    }
    let bytes = varying.max.saturating_add(4) & !3;
    let is_aligned = u32::from(varying.zeros) >= element.ilog2();
    let is_table = is_read && is_aligned && bytes <= b.target.table_bytes && steps_by(&constants, 0);
    if is_table
        && !matches!(places.space, Space::Stateless | Space::Registers)
        && (facts.scattered || bytes <= 8 * b.target.lanes as u32)
    {
        return (Spacing::Table(bytes as u16), b.ramp(scalar, [constants[lanes.first()]; MOST_LANES]));
    }
    let spacing = match (facts.scattered, u32::from(facts.zeros) > element.ilog2()) {
        (true, _) => Spacing::Scattered,
        (false, true) => Spacing::Near,
        (false, false) => Spacing::Consecutive,
    };
    (spacing, Value::NONE)
}

/// Whether offsets scale a variable of a loop that started from loaded data, as with the rows of a sparse matrix.
pub fn is_cursor(b: &Builder, offsets: Value) -> bool {
    const MOST_STEPS: usize = 4;
    let varying_operand = |&value: &Value| {
        matches!(b[value].op, Op::Int(IntOp::Add | IntOp::Shl | IntOp::Mul)).then_some(())?;
        let [x, y] = [0, 1].map(|index| b.operand(value, index));
        (b.is_scalar(x) != b.is_scalar(y)).then_some(if b.is_scalar(x) { y } else { x })
    };
    let mut steps = std::iter::successors(Some(offsets), varying_operand).take(MOST_STEPS);
    steps.any(|value| matches!(b[value].op, Op::Phi(_)) && b[value].facts.scattered)
}
