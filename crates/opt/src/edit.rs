//! Ways to change a function that several passes share.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Builder, Cfg, Edge, Function, InstData, Loc, Op, Terminator, Type, Value, Values};
use smallvec::SmallVec;

/// Lends a function to a builder, at the end of `block`.
pub fn build<T>(func: &mut Function, block: Block, work: impl FnOnce(&mut Builder) -> T) -> T {
    let mut builder = Builder { func: std::mem::take(func), block, loc: Loc::NONE };
    let result = work(&mut builder);
    *func = builder.func;
    result
}

/// Replaces each instruction for which `visit` gives results by what it built, which may have blocks of its own.
/// Definitions are visited before their uses.
pub fn expand(func: &mut Function, mut visit: impl FnMut(&mut Builder, &InstData) -> Option<Values>) {
    expand_all(func, &mut (), |(), builder, data| visit(builder, data), |(), _, _| {});
}

/// Like [`expand`], and lets `end` change each terminator. Both see operands as they were before any replacement.
pub fn expand_all<S>(
    func: &mut Function,
    state: &mut S,
    mut visit: impl FnMut(&mut S, &mut Builder, &InstData) -> Option<Values>,
    mut end: impl FnMut(&mut S, &mut Builder, &mut Terminator),
) {
    build(func, Function::ENTRY, |builder| {
        for &block in Cfg::new(&builder.func).order() {
            builder.block = block;
            let mut terminator = std::mem::take(&mut builder.func[block].terminator);
            let room = Vec::with_capacity(builder.func[block].insts.len());
            for inst in std::mem::replace(&mut builder.func[block].insts, room) {
                let data = builder.func[inst].clone();
                builder.loc = data.loc;
                match visit(state, builder, &data) {
                    Some(values) => data.results().zip(values).for_each(|(old, new)| builder.func.replace(old, new)),
                    None => builder.func[builder.block].insts.push(inst),
                }
            }
            end(state, builder, &mut terminator);
            builder.terminate(terminator);
        }
    });
    func.resolve_aliases();
}

/// Whether any instruction's operation satisfies `test`.
pub fn contains(func: &Function, test: impl Fn(Op) -> bool) -> bool {
    func.all_insts().any(|data| test(data.op))
}

pub fn result_types(func: &Function, data: &InstData) -> SmallVec<[Type; 4]> {
    data.results().map(|result| func.ty(result)).collect()
}

/// Sends the edges from `sources` to `to` through one new block. There is a source for each edge.
pub fn funnel(func: &mut Function, sources: &[Block], to: Block) {
    let block = func.add_block();
    let args = match sources {
        // Its arguments stay in plain sight, constants above all.
        &[only] => {
            let edge = func[only].terminator.edges_mut().iter_mut().find(|edge| edge.to == to);
            edge.map(|edge| std::mem::take(&mut edge.args)).unwrap_or_default()
        }
        _ => func[to].params.clone().into_iter().map(|param| func.add_param(block, func.ty(param))).collect(),
    };
    func[block].terminator = Terminator::Jump(Edge { to, args });
    sources.iter().for_each(|&from| redirect(func, from, to, block));
}

/// Makes the edges of `block` that lead to `old` lead to `new`.
pub fn redirect(func: &mut Function, block: Block, old: Block, new: Block) {
    func[block].terminator.edges_mut().iter_mut().filter(|edge| edge.to == old).for_each(|edge| edge.to = new);
}

/// Builds code at the very start of a function.
pub fn prepend(func: &mut Function, work: impl FnOnce(&mut Builder)) {
    let rest = std::mem::take(&mut func[Function::ENTRY].insts);
    build(func, Function::ENTRY, work);
    func[Function::ENTRY].insts.extend(rest);
}

/// Builds `arm` for the first case whose `test` holds, or else for the last, and gives what that arm gave.
pub fn first_that_holds<T: Copy>(
    builder: &mut Builder,
    cases: &[T],
    results: &[Type],
    mut test: impl FnMut(&mut Builder, T) -> Value,
    mut arm: impl FnMut(&mut Builder, T) -> Values,
) -> Values {
    let after = builder.func.add_block();
    for (index, &case) in cases.iter().enumerate() {
        let otherwise = (index + 1 < cases.len()).then(|| {
            let (holds, then, otherwise) = (test(builder, case), builder.func.add_block(), builder.func.add_block());
            builder.branch(holds, then, otherwise);
            builder.block = then;
            otherwise
        });
        let values = arm(builder, case);
        builder.jump(after, &values);
        builder.block = otherwise.unwrap_or(after);
    }
    results.iter().map(|&ty| builder.func.add_param(after, ty)).collect()
}

/// Copies blocks, from another function or within one. Whatever is not copied keeps its name.
#[derive(Default)]
pub struct Copier {
    pub values: SecondaryMap<Value, Option<Value>>,
    pub blocks: SecondaryMap<Block, Option<Block>>,
}

impl Copier {
    /// Copies `blocks`, which are in reverse postorder, from `source` or else from `func` itself.
    pub fn copy(
        &mut self,
        func: &mut Function,
        source: Option<&Function>,
        blocks: &[Block],
        mut adjust: impl FnMut(&mut InstData),
    ) {
        for &block in blocks {
            self.blocks[block] = Some(func.add_block());
        }
        for &block in blocks {
            let mut data = source.unwrap_or(func)[block].clone();
            let copy = self.block(block);
            for param in &mut data.params {
                let ty = source.unwrap_or(func).ty(*param);
                *param = *self.values[*param].insert(func.add_param(copy, ty));
            }
            for inst in &mut data.insts {
                let from = source.unwrap_or(func);
                let (mut old, types) = (from[*inst].clone(), result_types(from, &from[*inst]));
                adjust(&mut old);
                old.args.iter_mut().for_each(|arg| *arg = self.value(func, source, *arg));
                *inst = func.add_inst(old.op, std::mem::take(&mut old.args), &types, old.loc);
                old.results().zip(func[*inst].results()).for_each(|(old, new)| self.values[old] = Some(new));
            }
            data.terminator.uses_mut().for_each(|value| *value = self.value(func, source, *value));
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.to = self.block(edge.to));
            func[copy] = data;
        }
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks[block].unwrap_or(block)
    }

    fn value(&self, func: &mut Function, source: Option<&Function>, value: Value) -> Value {
        match source.and_then(|source| Some((source.ty(value), source.as_const(value)?))) {
            Some((ty, bits)) => func.constant(ty, bits),
            None => self.values[value].unwrap_or(value),
        }
    }
}
