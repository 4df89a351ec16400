//! Blocks, branches, phis and calls.

use cruller_ir::{Block, Edge, Loc, Op as Ir, Terminator, Unroll, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};

use super::memory::natural;
use super::{Body, Computation, Computed, enqueue, pipe};
use crate::binary::{Id, Instruction, Words};
use crate::interface::Parameter;
use crate::module::Translator;
use crate::{Result, bail, ensure};

/// LLVM's translator writes this intrinsic as a function whose body gives the wrong flag, and knows it again by its name
/// when it reads the module. So must others.
const MULTIPLY_WITH_OVERFLOW: &str = "spirv.llvm_umul_with_overflow_i";

/// Translates the body of the function `id`, from its first label.
pub fn define<'a>(module: &mut Translator<'a>, id: Id, code: &[Instruction<'a>]) -> Result<()> {
    let signature = module.signature(id)?;
    let declaration = module.module.functions[signature.function].clone();
    let mut body = Body::new(module, declaration);
    body.receive(&signature.parameters)?;
    let mut graph = Graph::new(code)?;
    let entry = graph.edge(&mut body, 0, code[0].read(|_, mut words| words.word())?)?;
    body.ir.terminate(Terminator::Jump(entry));
    // A block is only reached after those that dominate it, whatever order they were written in.
    while let Some((label, block)) = graph.reached.pop() {
        body.ir.block = block;
        graph.fill(&mut body, label)?;
    }
    let function = body.finish();
    module.module.functions[signature.function] = function;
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
        let block = body.ir.func.add_block();
        let mut phis = Vec::new();
        for phi in code.iter().filter(|each| each.op == Op::Phi) {
            phi.read(|_, mut words| {
                let (ty, id) = (body.module.ty(words.word()?)?, words.word()?);
                let values =
                    body.module.scalars(&ty)?.into_iter().map(|ty| body.ir.func.add_param(block, ty)).collect();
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
        body.module.spend(phis.len())?;
        let mut args = Values::new();
        for &phi in phis {
            let Some(&value) = self.incoming.get(&(phi, from)) else { bail!("%{phi} has no value from %{from}") };
            args.extend(body.operand(value)?.values);
        }
        Ok(Edge { to: *block, args })
    }

    fn fill(&mut self, body: &mut Body, label: Id) -> Result<()> {
        let (head, mut repeats) = (body.ir.block, None);
        for instruction in self.code[&label] {
            let ended = instruction.read(|op, mut words| match op {
                Op::Phi => Ok(false),
                Op::LoopMerge => {
                    let [_merge, _latch] = words.take()?;
                    body.ir.func[head].unroll = unrolling(words)?;
                    Ok(false)
                }
                Op::LoopControlINTEL => {
                    repeats = Some(unrolling(words)?);
                    Ok(false)
                }
                Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable => {
                    self.terminate(body, label, op, words).map(|()| true)
                }
                _ => body.instruction(op, words).map(|()| false),
            })?;
            if ended {
                // `OpLoopControlINTEL` stands before the branch back. The mark means nothing on a block that heads no loop.
                if let Some(unroll) = repeats {
                    let targets: Vec<_> =
                        body.ir.func[body.ir.block].terminator.edges().iter().map(|edge| edge.to).collect();
                    targets.into_iter().for_each(|target| body.ir.func[target].unroll = unroll);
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
                Terminator::Branch(body.operand(condition)?.scalar()?, edges)
            }
            Op::Switch => return self.switch(body, label, words),
            Op::Return => Terminator::Return(Values::new()),
            Op::ReturnValue => Terminator::Return(body.operand(words.word()?)?.values),
            _ => Terminator::Unreachable,
        };
        body.ir.terminate(terminator);
        Ok(())
    }

    fn switch(&mut self, body: &mut Body, label: Id, mut words: Words) -> Result<()> {
        let operand = body.operand(words.word()?)?;
        let selector = operand.scalar()?;
        let (ty, default) = (body.ir.ty(selector), self.edge(body, label, words.word()?)?);
        ensure!(ty.is_int(), "the selector is not an integer");
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        while !words.0.is_empty() {
            let bits = operand.ty.literal(words.number(ty.bits())?)?;
            ensure!(seen.insert(bits), "the case {bits} comes twice");
            body.module.spend(default.args.len())?;
            cases.push((bits, self.edge(body, label, words.word()?)?));
        }
        body.ir.switch(selector, &mut cases, &default);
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

impl Body<'_, '_> {
    fn receive(&mut self, parameters: &[Parameter]) -> Result<()> {
        let mut given = self.ir.params().into_iter();
        for Parameter { id, ty, .. } in parameters {
            let values = match ty.is_aggregate().then(|| given.next()).flatten() {
                Some(copy) => self.load(copy, ty, natural(ty))?,
                None => given.by_ref().take(ty.count as usize).collect(),
            };
            self.define(*id, ty, values)?;
        }
        Ok(())
    }

    /// Anything in a block but its phis and its end.
    fn instruction(&mut self, op: Op, mut words: Words) -> Result<()> {
        match op {
            Op::Line => self.ir.loc = self.location(words)?,
            Op::NoLine => self.ir.loc = Loc::NONE,
            Op::Nop | Op::SelectionMerge | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => self.write(op, words)?,
            Op::ControlBarrier | Op::MemoryBarrier | Op::GroupWaitEvents => self.barrier(op, words)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, words)?,
            _ if pipe::perform(self, op, words)? || enqueue::perform(self, op, words)? => {}
            Op::ImageWrite => self.write_image(words)?,
            Op::SubgroupImageMediaBlockWriteINTEL => self.write_media_block(words)?,
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => self.write_block(words)?,
            _ => {
                let Ok(ty) = self.module.ty(words.word()?) else { bail!("not supported, or its result has no type") };
                self.compute(op, &ty, words.word()?, words)?;
            }
        }
        Ok(())
    }

    fn location(&mut self, mut words: Words) -> Result<Loc> {
        let [name, line, column] = words.take()?;
        let Translator { strings, files, module, .. } = &mut *self.module;
        if !files.contains_key(&name) {
            let (Some(mut text), Ok(file)) = (strings.get(&name).copied(), u16::try_from(files.len())) else {
                return Ok(Loc::NONE);
            };
            module.files.push(text.string()?);
            files.insert(name, file);
        }
        Ok(Loc { line, column: column.try_into().unwrap_or(0), file: files[&name] })
    }

    pub(super) fn call(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        if op != Op::FunctionCall {
            return Ok(None);
        }
        let signature = self.module.signature(words.word()?)?;
        ensure!(words.0.len() == signature.parameters.len(), "the call has the wrong number of arguments");
        if self.module.module.functions[signature.function].name.starts_with(MULTIPLY_WITH_OVERFLOW) {
            return self.multiply_with_overflow(words).map(Some);
        }
        let mut args = Values::new();
        for (argument, parameter) in self.list(words.0)?.into_iter().zip(signature.parameters.iter()) {
            if let Some(copied) = &parameter.by_value {
                let (copy, original) = (self.temporary(copied, copied.align)?, argument.scalar()?);
                self.ir.inst(Ir::Copy { size: copied.size, align: copied.align as u16 }, &[copy, original], &[]);
                args.push(self.cast_pointer(copy, self.ir.ty(original))?);
            } else if argument.ty.is_aggregate() {
                let copy = self.temporary(&argument.ty, argument.ty.align)?;
                self.store(copy, &argument, natural(&argument.ty))?;
                args.push(copy);
            } else {
                args.extend(argument.values);
            }
        }
        Ok(Some(self.ir.multi(Ir::Call(signature.function), &args, &self.module.scalars(ty)?)))
    }
}
