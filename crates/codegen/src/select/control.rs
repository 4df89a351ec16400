//! The steps of the plan: blocks, the copies on edges, and branches.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{CondMod, GenType};
use cruller_ir::{Block, Edge, Terminator};
use rustc_hash::FxHashSet;

use super::booleans::Booleans;
use super::code::Code;
use super::compare::compare;
use super::selector::Selector;
use super::values::Values;
use crate::error::Error;
use crate::mir::{Condition, Exec, Inst, Marker, Node, Operand};
use crate::structure::{Plan, Step, Test};

/// The node of each block that an edge has led to so far.
type Nodes = SecondaryMap<Block, Option<Node>>;

/// Selects a function's blocks in the plan's order. A `return` fills the variables `results`.
pub fn follow(selector: &mut Selector, plan: &Plan, results: &[Operand]) -> Result<(), Error> {
    let (func, simd) = (selector.values.func(), selector.code.simd());
    let route = selector.code.temp(simd, if plan.positions <= u16::MAX.into() { GenType::UW } else { GenType::UD });
    selector.code.keep_apart(route);
    let mut nodes = Nodes::new();
    for &step in &plan.steps {
        let Selector { code, values, booleans, .. } = selector;
        let mut branch = |marker, exec, test: Option<Test>| {
            let condition = test.map(|test| condition(code, values, booleans, exec, test, route));
            code.mark(marker, condition);
        };
        match step {
            Step::Block(block) => {
                let node = node_of(code, &mut nodes, block);
                code.mark(Marker::Node(node), None);
                selector.block(block)?;
                if let Terminator::Return(returned) = &func[block].terminator {
                    let Selector { code, values, booleans, .. } = selector;
                    for (&result, &value) in results.iter().zip(returned) {
                        let src = booleans.as_data(code, values, value);
                        code.mov(simd, result, src.raw());
                    }
                }
            }
            Step::Edge(block, index) => {
                let edge = &func[block].terminator.edges()[index];
                let [from, to] = [block, edge.to].map(|block| node_of(code, &mut nodes, block));
                let between = code.new_node();
                code.link(from, between);
                code.link(between, to);
                code.mark(Marker::Node(between), None);
                copy_arguments(code, values, booleans, edge);
            }
            Step::Route(target) => code.mov(simd, route, Operand::imm(route.ty, target.into())),
            Step::Jump(label, test) => branch(Marker::Jump(label), Exec::SCALAR, test),
            Step::If(test) => branch(Marker::If, simd, Some(test)),
            Step::Break(test) => branch(Marker::Break, simd, test),
            Step::Label(label) => code.mark(Marker::Label(label), None),
            Step::Else => code.mark(Marker::Else, None),
            Step::EndIf => code.mark(Marker::EndIf, None),
            Step::Loop { divergent } => code.mark(Marker::Loop { divergent }, None),
            Step::EndLoop => code.mark(Marker::EndLoop, None),
        }
    }
    Ok(())
}

fn node_of(code: &mut Code, nodes: &mut Nodes, block: Block) -> Node {
    *nodes[block].get_or_insert_with(|| code.new_node())
}

fn condition(
    code: &mut Code,
    values: &mut Values,
    booleans: &mut Booleans,
    exec: Exec,
    test: Test,
    route: Operand,
) -> Condition {
    match test {
        Test::Is(value, true) => booleans.condition(code, values, value, exec),
        Test::Is(value, false) => !booleans.condition(code, values, value, exec),
        Test::RoutedTo(to) => compare(code, exec, CondMod::Eq, route, Operand::imm(route.ty, to.into())),
        Test::RoutedPast(to) => compare(code, exec, CondMod::Ge, route, Operand::imm(route.ty, to.into())),
    }
}

/// Copies an edge's arguments to the parameters, as if all at once.
fn copy_arguments(code: &mut Code, values: &mut Values, booleans: &mut Booleans, edge: &Edge) {
    let mut copies = Vec::with_capacity(edge.args.len());
    for (&param, &arg) in values.func()[edge.to].params.iter().zip(&edge.args) {
        let dst = values.parameter(code, param);
        if param != arg {
            copies.push(Inst::mov(values.exec(param), dst, booleans.as_data(code, values, arg).raw()));
        }
    }
    let mut written = FxHashSet::default();
    for copy in &mut copies {
        let reads_itself = copy.src[0].base == copy.dst.base && !copy.may_overwrite(copy.src[0]);
        if reads_itself || written.contains(&copy.src[0].base) {
            let exec = if copy.src[0].is_scalar() { Exec::SCALAR } else { copy.exec };
            copy.src[0] = code.copy(exec, copy.src[0]);
        }
        written.insert(copy.dst.base);
    }
    for copy in copies {
        code.push(copy);
    }
}
