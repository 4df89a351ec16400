//! Lets a scalar load from a table scale its index and add it to the table's address.
//!
//! A chain of look-ups, as in a cipher or a state machine, waits for each of those steps.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ssa::{Function, IntOp, Op, Shape, Value};

/// An address can multiply its index by up to eight.
const LONGEST_SHIFT: u32 = 3;

pub fn index_lookups(function: &mut Function) {
    let uses = function.count_uses();
    // Other pointers are computed once, ahead of their loops.
    let mut varies = SecondaryMap::<Value, bool>::new();
    let mut tables = FxHashMap::default();
    for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
        let (node, pointer) = (function[value], function[value].args[0]);
        varies[value] = node.op.is_pinned() || node.operands().any(|operand| varies[operand]);
        let Op::Load(Shape::One(element), displacement) = node.op else { continue };
        let Op::Pointer(surface) = function[pointer].op else { continue };
        if uses[pointer] > 1 || !varies[pointer] {
            continue;
        }
        let (index, scale) = scaled(function, function[pointer].args[0]);
        // The first such pointer into each surface becomes its start.
        let table = *tables.entry(surface).or_insert(pointer);
        function.nodes[table].args[0] = Value::UNDEFINED;
        function.nodes[value].op = Op::Load(Shape::Indexed(element, scale), displacement);
        function.nodes[value].args[..2].copy_from_slice(&[table, index]);
    }
}

/// An offset as an index and its scale. An address has 64 bits, so the product must not wrap.
fn scaled(function: &Function, offset: Value) -> (Value, u8) {
    let [index, shift, ..] = function[offset].args;
    if function[offset].op == Op::Int(IntOp::Shl)
        && let Some(shift @ ..=LONGEST_SHIFT) = function.as_constant(shift)
        && function[index].facts.max.leading_zeros() >= shift
    {
        return (index, 1 << shift);
    }
    (offset, 1)
}
