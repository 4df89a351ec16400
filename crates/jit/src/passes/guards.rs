//! Lets a mask guard the operation that it is applied to, where nothing else needs that operation's result.

use crate::ssa::{Arithmetic, Class, FloatOp, Function, IntOp, Node, Op, Uses, Value, Width};

pub fn fuse_guards(function: &mut Function) {
    let uses = function.count_uses();
    for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
        let node = function[value];
        let fused = match (node.op, node.class) {
            (Op::Int(op), Class::Mask) => guard_compare(function, &uses, &node, op),
            (Op::Select(width), Class::Vector) => guard_arithmetic(function, &uses, &node, width),
            _ => None,
        };
        if let Some((op, args)) = fused {
            function.nodes[value] = Node { op, args, ..node };
        }
    }
}

/// An operand that `user` may swallow. One from another block may be outside a loop.
fn private<'a>(function: &'a Function, uses: &Uses, user: &Node, operand: Value) -> Option<&'a Node> {
    Some(&function[operand]).filter(|node| uses[operand] == 1 && node.origin == user.origin)
}

fn negated(compare: Op) -> Option<Op> {
    match compare {
        Op::Compare(test, width) => Some(Op::Compare(test.negated(), width)),
        Op::Float(FloatOp::Compare(test), precision, mode) => {
            Some(Op::Float(FloatOp::Compare(test.negated()), precision, mode))
        }
        _ => None,
    }
}

fn guard_compare(function: &Function, uses: &Uses, node: &Node, op: IntOp) -> Option<(Op, [Value; 4])> {
    let [a, b, ..] = node.args;
    let fuse = |compare: Value, guard: Value, negate: bool| {
        let &Node { op, args: [left, right, own_guard, _], .. } = private(function, uses, node, compare)?;
        let negation = negated(op).filter(|_| own_guard == Value::NONE)?;
        Some((if negate { negation } else { op }, [left, right, guard, Value::NONE]))
    };
    match op {
        IntOp::Xor if function.as_constant(b) == Some(u16::MAX.into()) => fuse(a, Value::NONE, true),
        IntOp::And => fuse(b, a, false).or_else(|| fuse(a, b, false)),
        IntOp::AndNot => fuse(a, b, true),
        _ => None,
    }
}

fn guard_arithmetic(function: &Function, uses: &Uses, node: &Node, width: Width) -> Option<(Op, [Value; 4])> {
    use FloatOp::*;
    let [mask, set, clear, _] = node.args;
    let &Node { op, args: [a, b, addend, _], .. } = private(function, uses, node, set)?;
    let (arithmetic, own_width) = match op {
        Op::Int(IntOp::MulHigh | IntOp::MulHighSigned) => return None,
        Op::Int(op) => (Arithmetic::Int(op), Width::Dword),
        Op::Qword(op) => (Arithmetic::Qword(op), Width::Qword),
        Op::Float(Fma(_), ..) if addend != clear => return None,
        Op::Float(op @ (Add | Sub | Mul | Min | Max | Fma(_)), precision, mode) => {
            (Arithmetic::Float(op, precision, mode), precision.width())
        }
        _ => return None,
    };
    (own_width == width).then_some((Op::Guarded(arithmetic), [a, b, clear, mask]))
}
