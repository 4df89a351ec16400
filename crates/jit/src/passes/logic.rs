//! Joins bitwise operations into functions of three operands.

use smallvec::SmallVec;

use crate::ssa::{Class, Function, Node, Op, Value};

/// For each operand of [`Op::Logic`], the table of the function that is just that operand.
const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];

type Inputs = SmallVec<[Value; 3]>;

pub fn fuse_logic(function: &mut Function) {
    let uses = function.count_uses();
    for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
        let node = function[value];
        if !is_logic(&node) {
            continue;
        }
        // A complement is taken in even if others need it too: it has one input, so it costs no register.
        let is_inner = |operand: Value| {
            let inner = &function[operand];
            let is_complement = || function.as_constant(inner.args[1]) == Some(u32::MAX);
            is_logic(inner) && inner.origin == node.origin && (uses[operand] == 1 || is_complement())
        };
        let [a, b, ..] = node.args;
        let choices: [&[Value]; 3] = [&[a, b], &[a], &[b]];
        let mut choices = choices.into_iter().filter(|inner| inner.iter().all(|&operand| is_inner(operand)));
        let fused = choices.find_map(|inner| {
            let mut inputs = Inputs::new();
            let table = table(function, &node, inner, &mut inputs)?;
            Some((table, [0, 1, 2].map(|index| inputs[index.min(inputs.len() - 1)])))
        });
        if let Some((table, inputs)) = fused {
            function.nodes[value] = Node::new(Op::Logic(table), node.class, &inputs, node.origin, node.facts);
        }
    }
}

fn is_logic(node: &Node) -> bool {
    node.class == Class::Vector && matches!(node.op, Op::Logic(_)) | matches!(node.op, Op::Int(op) if op.is_bitwise())
}

/// The truth table of an operation with some of its operands taken in, unless that has over three inputs.
fn table(function: &Function, node: &Node, inner: &[Value], inputs: &mut Inputs) -> Option<u8> {
    let mut tables = [0; 3];
    for (own, operand) in tables.iter_mut().zip(node.operands()) {
        *own = if inner.contains(&operand) {
            table(function, &function[operand], &[], inputs)?
        } else if function.as_constant(operand) == Some(u32::MAX) && !inputs.is_empty() {
            u8::MAX
        } else {
            if !inputs.contains(&operand) {
                inputs.push(operand);
            }
            *OPERANDS.get(inputs.iter().position(|&input| input == operand)?)?
        };
    }
    let row = |bit: u8| tables.iter().fold(0, |row, table| row << 1 | table >> bit & 1);
    Some(match node.op {
        Op::Int(op) => op.apply(tables[0].into(), tables[1].into()) as u8,
        Op::Logic(own) => (0..8).fold(0, |table, bit| table | (own >> row(bit) & 1) << bit),
        _ => return None,
    })
}
