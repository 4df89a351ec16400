//! Turns a scalar load that is only ever spread into one instruction.

use cranelift_entity::SecondaryMap;

use crate::ssa::{Class, Function, Op, Shape, Value};

pub fn spread_loads(function: &mut Function) {
    let uses = function.count_uses();
    let mut replaced: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    for value in function.nodes.keys().filter(|&value| uses[value] > 0) {
        let load = function.unsplat(value);
        function.nodes[value].args = function[value].args.map(|arg| replaced[arg].unwrap_or(arg));
        if let Op::Load(Shape::One(4), displacement) = function[load].op
            && load != value
            && uses[load] == 1
        {
            function.nodes[load].op = Op::Load(Shape::Spread, displacement);
            function.nodes[load].class = Class::Vector;
            replaced[value] = Some(load);
        }
    }
    function.rename_in_blocks(|value| replaced[value].unwrap_or(value));
}
