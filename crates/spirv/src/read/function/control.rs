//! Blocks, branches and phis.

use cruller_ir::{Block, Edge, Terminator, Unroll, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};

use super::body::Body;
use super::dispatch;
use crate::binary::{Id, Instruction, Words};
use crate::error::{Result, bail, ensure};

/// No instruction has this id, so it can stand for the way into a function.
const NO_LABEL: Id = 0;

/// Translates the blocks that the first one leads to.
pub fn translate_blocks(body: &mut Body, code: &[Instruction]) -> Result<()> {
    let mut graph = Graph::new(code)?;
    let entry = graph.edge(body, NO_LABEL, code[0].read(|_, mut words| words.word())?)?;
    body.emit.ir.terminate(Terminator::Jump(entry));
    // A block is only reached after those that dominate it, whatever order they were written in.
    while let Some((label, block)) = graph.reached.pop() {
        body.emit.ir.block = block;
        graph.fill(body, label)?;
    }
    Ok(())
}

struct Graph<'c, 'a> {
    /// Each label's instructions.
    code: FxHashMap<Id, &'c [Instruction<'a>]>,
    /// The value that a phi takes from a predecessor.
    incoming: FxHashMap<(Id, Id), Id>,
    /// For each label that has been reached, its block and the results of its phis.
    blocks: FxHashMap<Id, (Block, Vec<Id>)>,
    /// Reached and not yet filled.
    reached: Vec<(Id, Block)>,
}

impl<'c, 'a> Graph<'c, 'a> {
    fn new(instructions: &'c [Instruction<'a>]) -> Result<Graph<'c, 'a>> {
        let mut code = FxHashMap::default();
        for block in instructions.chunk_by(|_, next| next.op != Op::Label) {
            let label = block[0].read(|_, mut words| words.word())?;
            ensure!(code.insert(label, &block[1..]).is_none(), "%{label} is defined twice");
        }
        Ok(Graph { code, incoming: FxHashMap::default(), blocks: FxHashMap::default(), reached: Vec::new() })
    }

    /// Makes a label's block, with parameters for its phis.
    fn reach(&mut self, body: &mut Body, label: Id) -> Result<()> {
        let Some(code) = self.code.get(&label) else { bail!("%{label} is not a label of this function") };
        let block = body.emit.ir.func.add_block();
        let mut phis = Vec::new();
        for phi in code.iter().filter(|each| each.op == Op::Phi) {
            phi.read(|_, mut words| {
                let (ty, id) = (body.declared.types.get(words.word()?)?, words.word()?);
                let values = body
                    .declared
                    .types
                    .scalars(&ty)?
                    .into_iter()
                    .map(|ty| body.emit.ir.func.add_param(block, ty))
                    .collect();
                self.incoming.extend(words.0.as_chunks().0.iter().map(|&[value, from]| ((id, from), value)));
                phis.push(id);
                body.define(id, &ty, values)
            })?;
        }
        self.blocks.insert(label, (block, phis));
        self.reached.push((label, block));
        Ok(())
    }

    fn edge(&mut self, body: &mut Body, from: Id, to: Id) -> Result<Edge> {
        if !self.blocks.contains_key(&to) {
            self.reach(body, to)?;
        }
        let (block, phis) = &self.blocks[&to];
        body.declared.budget.spend(phis.len())?;
        let mut args = Values::new();
        for &phi in phis {
            let Some(&value) = self.incoming.get(&(phi, from)) else { bail!("%{phi} has no value from %{from}") };
            args.extend(body.operand(value)?.values);
        }
        Ok(Edge { to: *block, args })
    }

    fn fill(&mut self, body: &mut Body, label: Id) -> Result<()> {
        let (head, mut repeats) = (body.emit.ir.block, None);
        for instruction in self.code[&label] {
            let ended = instruction.read(|op, mut words| match op {
                Op::Phi => Ok(false),
                Op::LoopMerge => {
                    let [_merge, _latch] = words.take()?;
                    body.emit.ir.func[head].unroll = unrolling(words)?;
                    Ok(false)
                }
                Op::LoopControlINTEL => {
                    repeats = Some(unrolling(words)?);
                    Ok(false)
                }
                Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable => {
                    self.terminate(body, label, op, words).map(|()| true)
                }
                _ => dispatch::instruction(body, op, words).map(|()| false),
            })?;
            if ended {
                // `OpLoopControlINTEL` stands before the branch back. The mark means nothing on a block that heads no loop.
                if let Some(unroll) = repeats {
                    let targets: Vec<_> =
                        body.emit.ir.func[body.emit.ir.block].terminator.edges().iter().map(|edge| edge.to).collect();
                    targets.into_iter().for_each(|target| body.emit.ir.func[target].unroll = unroll);
                }
                return Ok(());
            }
        }
        bail!("the block %{label} has no terminator")
    }

    fn terminate(&mut self, body: &mut Body, label: Id, op: Op, mut words: Words) -> Result<()> {
        let terminator = match op {
            Op::Branch => Terminator::Jump(self.edge(body, label, words.word()?)?),
            Op::BranchConditional => {
                let [condition, then, otherwise] = words.take()?;
                let edges = [self.edge(body, label, then)?, self.edge(body, label, otherwise)?];
                Terminator::Branch(body.scalar(condition)?, edges)
            }
            Op::Switch => return self.switch(body, label, words),
            Op::Return => Terminator::Return(Values::new()),
            Op::ReturnValue => Terminator::Return(body.operand(words.word()?)?.values),
            _ => Terminator::Unreachable,
        };
        body.emit.ir.terminate(terminator);
        Ok(())
    }

    fn switch(&mut self, body: &mut Body, label: Id, mut words: Words) -> Result<()> {
        let operand = body.operand(words.word()?)?;
        let selector = operand.scalar()?;
        let (ty, default) = (body.emit.ir.ty(selector), self.edge(body, label, words.word()?)?);
        ensure!(ty.is_int(), "the selector is not an integer");
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        while !words.0.is_empty() {
            let bits = operand.ty.literal(words.number(ty.bits())?)?;
            ensure!(seen.insert(bits), "the case {bits} comes twice");
            body.declared.budget.spend(default.args.len())?;
            cases.push((bits, self.edge(body, label, words.word()?)?));
        }
        body.emit.ir.switch(selector, &mut cases, &default);
        Ok(())
    }
}

fn unrolling(mut words: Words) -> Result<Unroll> {
    Ok(match LoopControl::from_bits_truncate(words.word()?) {
        control if control.contains(LoopControl::DONT_UNROLL) => Unroll::By(1),
        // Its operand comes after those of the other controls.
        control if control.contains(LoopControl::PARTIAL_COUNT) => {
            Unroll::By(words.0.last().map_or(1, |&by| by.max(1)))
        }
        control if control.contains(LoopControl::UNROLL) => Unroll::Full,
        _ => Unroll::Auto,
    })
}
