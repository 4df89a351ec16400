//! The steps of the plan: blocks, the copies on edges, and branches.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{CondMod, GenType};
use cruller_ir::{Block, Loc, Terminator, Value};
use rustc_hash::FxHashSet;

use super::{Selector, gen_type, storage_type};
use crate::Error;
use crate::mir::{Exec, Inst, Marker, Node, Operand};
use crate::structure::{Plan, Step, Test};

/// The node of each block that an edge has led to so far.
type Nodes = SecondaryMap<Block, Option<Node>>;

impl Selector<'_> {
    pub(super) fn follow(&mut self, plan: &Plan) -> Result<(), Error> {
        let simd = self.code.simd;
        let route = self.code.temp(simd, if plan.positions <= u16::MAX.into() { GenType::UW } else { GenType::UD });
        self.code.keep_apart(route);
        self.code.func.labels = plan.labels;
        let mut nodes = Nodes::new();
        let (mut were_masked, mut loops_diverge) = (Vec::new(), Vec::new());
        for &step in &plan.steps {
            match step {
                Step::If(_) | Step::Loop { divergent: true } => {
                    were_masked.push(std::mem::replace(&mut self.is_masked, true))
                }
                Step::Loop { divergent: false } => were_masked.push(self.is_masked),
                Step::EndIf | Step::EndLoop => self.is_masked = were_masked.pop().expect("the plan's constructs nest"),
                _ => {}
            }
            match step {
                Step::Block(block) => {
                    let node = self.node(&mut nodes, block);
                    self.start_node(node);
                    self.body(block)?;
                }
                Step::Edge(block, index) => self.edge(&mut nodes, block, index),
                Step::Route(target) => self.code.mov(simd, route, Operand::imm(route.ty, target.into())),
                Step::Label(label) => self.mark(Marker::Label(label)),
                Step::Jump(label, test) => self.branch(Marker::Jump(label), Exec::SCALAR, test, route),
                Step::If(test) => self.branch(Marker::If, simd, Some(test), route),
                Step::Else => self.mark(Marker::Else),
                Step::EndIf => self.mark(Marker::EndIf),
                Step::Break(test) => self.branch(Marker::Break, simd, test, route),
                Step::Loop { divergent } => {
                    self.code.loop_depth += 1;
                    loops_diverge.push(divergent);
                    if divergent {
                        self.code.divergent_loops += 1;
                    }
                    self.mark(Marker::Loop { divergent });
                }
                Step::EndLoop => {
                    self.code.loop_depth -= 1;
                    if loops_diverge.pop() == Some(true) {
                        self.code.divergent_loops -= 1;
                    }
                    self.mark(Marker::EndLoop);
                }
            }
        }
        Ok(())
    }

    fn mark(&mut self, marker: Marker) {
        self.code.append(Inst::marker(marker));
    }

    fn branch(&mut self, marker: Marker, exec: Exec, test: Option<Test>, route: Operand) {
        let condition = match test {
            None => return self.mark(marker),
            Some(Test::Is(value, true)) => self.condition(value, exec),
            Some(Test::Is(value, false)) => !self.condition(value, exec),
            Some(Test::RoutedTo(to)) => self.compare(exec, CondMod::Eq, route, Operand::imm(route.ty, to.into())),
            Some(Test::RoutedPast(to)) => self.compare(exec, CondMod::Ge, route, Operand::imm(route.ty, to.into())),
        };
        self.code.append(Inst::marker(marker).when(condition));
    }

    fn node(&mut self, nodes: &mut Nodes, block: Block) -> Node {
        *nodes[block].get_or_insert_with(|| self.code.func.predecessors.push(Default::default()))
    }

    fn start_node(&mut self, node: Node) {
        self.code.start_block();
        self.arrays.start_block();
        self.flags.forget();
        self.first_active = None;
        self.mark(Marker::Node(node));
    }

    fn body(&mut self, block: Block) -> Result<(), Error> {
        let func = self.func;
        self.block = block;
        for (index, inst) in func[block].insts.iter().map(|&inst| &func[inst]).enumerate() {
            self.upcoming = &func[block].insts[index + 1..];
            if inst.loc != Loc::NONE {
                self.code.loc = inst.loc;
            }
            self.instruction(inst)?;
        }
        if let Terminator::Return(values) = &func[block].terminator {
            for (index, &value) in values.iter().enumerate() {
                let src = self.operand(value).raw();
                self.code.mov(self.code.simd, self.results[index], src);
            }
        }
        Ok(())
    }

    /// The variable of a block's parameter, as it is written.
    fn parameter(&mut self, param: Value) -> Operand {
        let ty = self.func.ty(param);
        if self.operands[param].is_none() {
            self.operands[param] = Some(self.code.temp(self.exec(param), storage_type(ty)).retype(gen_type(ty)));
        }
        self.operand(param).retype(storage_type(ty))
    }

    /// Copies the arguments to the parameters, as if all at once.
    fn edge(&mut self, nodes: &mut Nodes, block: Block, index: usize) {
        let edge = &self.func[block].terminator.edges()[index];
        let (from, to) = (self.node(nodes, block), self.node(nodes, edge.to));
        let node = self.code.func.predecessors.push([from].into_iter().collect());
        self.code.func.predecessors[to].push(node);
        self.start_node(node);

        let mut copies = Vec::with_capacity(edge.args.len());
        for (&param, &arg) in self.func[edge.to].params.iter().zip(&edge.args) {
            let dst = self.parameter(param);
            if param != arg {
                copies.push(Inst::mov(self.exec(param), dst, self.operand(arg).raw()));
            }
        }
        let mut written = FxHashSet::default();
        for copy in &mut copies {
            let reads_itself = copy.src[0].base == copy.dst.base && !copy.may_overwrite(copy.src[0]);
            if reads_itself || written.contains(&copy.src[0].base) {
                let exec = if copy.src[0].is_scalar() { Exec::SCALAR } else { copy.exec };
                copy.src[0] = self.code.copy(exec, copy.src[0]);
            }
            written.insert(copy.dst.base);
        }
        for copy in copies {
            self.code.push(copy);
        }
    }
}
