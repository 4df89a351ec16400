//! Finds the loops in which a work-group may wait for another. Groups that share a thread would wait for ever.
//!
//! Such a loop *listens*: it has an atomic whose result is used, a volatile load or a fence, on memory that groups share.
//! It is harmless all the same if nothing that it hears can decide when it ends.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use cruller_ir::{
    Block, Cfg, Dominators, Effect, FuncId, Function, InstData, KernelInfo, Loop, Loops, Op, Surface, Value, ValueDef,
};
use rustc_hash::FxHashSet;

pub struct Waits<'a> {
    functions: &'a PrimaryMap<FuncId, Function>,
    info: &'a KernelInfo,
    /// The surfaces that the kernel writes anywhere.
    written: FxHashSet<Surface>,
    /// The functions that listen, among those asked about so far.
    listeners: EntitySet<FuncId>,
}

/// One function, with its analyses.
struct Graph<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    homes: SecondaryMap<Value, Option<Block>>,
}

fn is_shared(surface: Surface) -> bool {
    surface != Surface::Local && !surface.is_private()
}

impl<'a> Waits<'a> {
    pub fn new(functions: &'a PrimaryMap<FuncId, Function>, info: &'a KernelInfo) -> Waits<'a> {
        let writes = functions.values().flat_map(Function::all_insts).filter(|data| !matches!(data.op, Op::Load(_)));
        let written = writes.filter_map(|data| Some(data.op.access()?.surface)).collect();
        Waits { functions, info, written, listeners: EntitySet::new() }
    }

    /// Whether one of the function's own loops may wait. Callees must be asked about before their callers.
    pub fn may_wait(&mut self, id: FuncId, cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> bool {
        let func = &self.functions[id];
        if !func.all_insts().any(|data| self.listens(data, |_| true)) {
            return false;
        }
        let (mut homes, mut used) = (SecondaryMap::new(), EntitySet::new());
        for &block in cfg.order() {
            let insts = || func[block].insts.iter().map(|&inst| &func[inst]);
            let defined = insts().flat_map(InstData::results).chain(func[block].params.iter().copied());
            defined.for_each(|value| homes[value] = Some(block));
            used.extend(insts().flat_map(|data| data.args.iter().copied()).chain(func[block].terminator.uses()));
        }
        let listens = |&block: &Block| {
            func[block].insts.iter().any(|&inst| self.listens(&func[inst], |result| used.contains(result)))
        };
        let listening: FxHashSet<Block> = cfg.order().iter().copied().filter(listens).collect();
        if listening.is_empty() {
            return false;
        }
        self.listeners.insert(id);
        let graph = Graph { func, cfg, dominators, loops, homes };
        let mut suspects = loops.all.iter().filter(|(_, data)| data.blocks.iter().any(|it| listening.contains(it)));
        loops.irreducible || suspects.any(|(id, _)| !self.ends_by_itself(&graph, id))
    }

    fn listens(&self, data: &InstData, is_used: impl Fn(Value) -> bool) -> bool {
        match data.op {
            Op::Atomic(_, access) => is_shared(access.surface) && is_used(data.result()),
            Op::Load(access) => is_shared(access.surface) && access.volatile,
            Op::Fence(fence) | Op::Barrier(fence) => fence.global || fence.image,
            Op::Call(callee) => self.listeners.contains(callee),
            _ => false,
        }
    }

    /// Whether every iteration tests every exit, on values that no other group can change.
    fn ends_by_itself(&self, graph: &Graph, id: Loop) -> bool {
        let Graph { func, cfg, dominators, loops, homes } = graph;
        let header = loops.all[id].header;
        let latches = || cfg.predecessors(header).iter().copied().filter(|&from| loops.contains(id, from));
        let mut pending: Vec<Value> = Vec::new();
        for &block in &loops.all[id].blocks {
            let terminator = &func[block].terminator;
            if terminator.edges().iter().any(|edge| !loops.contains(id, edge.to)) {
                if !latches().all(|latch| dominators.dominates(block, latch)) {
                    return false;
                }
                pending.extend(terminator.operands());
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if homes[value].is_none_or(|home| !loops.contains(id, home)) || !seen.insert(value) {
                continue;
            }
            match func.def(value) {
                ValueDef::Result(inst) if self.is_settled(&func[inst]) => pending.extend(&func[inst].args),
                ValueDef::Param(block) if block == header => {
                    let index = func[header].params.iter().position(|&param| param == value);
                    let edges = latches().flat_map(|latch| func[latch].terminator.edges());
                    let mut passed = edges.filter(|edge| edge.to == header).map(|edge| Some(edge.args[index?]));
                    let first = passed.next().flatten();
                    // Which of several steps is taken could depend on anything.
                    if passed.any(|other| other != first) {
                        return false;
                    }
                    pending.extend(first);
                }
                _ => return false,
            }
        }
        true
    }

    /// Whether an instruction's results depend on its operands alone, while this kernel runs.
    fn is_settled(&self, data: &InstData) -> bool {
        let Op::Load(access) = data.op else { return data.op.effect() == Effect::Pure };
        let is_written = match access.surface {
            Surface::Flat => self.written.iter().any(|&surface| is_shared(surface)),
            Surface::Arg(arg) if self.info.args[usize::from(arg)].qualifiers.is_const => {
                self.written.contains(&access.surface)
            }
            other => self.written.contains(&other) || self.written.contains(&Surface::Flat),
        };
        !access.volatile && !is_written
    }
}
