//! Tidies the graph: joins blocks, skips empty ones, and turns short conditional code into selects.

use cranelift_entity::SecondaryMap;
use cruller_ir::{
    Block, BlockData, Cfg, Dominators, Edge, Effect, Function, Inst, Op, Terminator, Type, Value, Values,
};

use crate::Env;
use crate::edit::build;

/// The most work, in plain instructions, that is done needlessly rather than branched around.
const SPECULATION_BUDGET: u32 = 14;

pub fn simplify_branches(func: &mut Function, env: &Env) {
    if func[Function::ENTRY].terminator.edges().is_empty() {
        return;
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut entries = SecondaryMap::new();
    cfg.order().iter().for_each(|&block| entries[block] = cfg.predecessors(block).len());
    let mut graph = Graph { func, cfg: &cfg, dominators: &dominators, entries };
    // Going forwards first joins a long chain in linear time; going backwards then flattens nests from the inside.
    for &block in cfg.order() {
        while graph.absorb_successor(block) {}
    }
    for &block in cfg.order().iter().rev() {
        loop {
            graph.skip_empty_blocks(block);
            if !(graph.absorb_successor(block) || env.optimise && graph.speculate(block)) {
                break;
            }
        }
    }
    func.resolve_aliases();
}

struct Graph<'a> {
    func: &'a mut Function,
    /// The graph as it was at the start.
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// How many edges lead to each block now.
    entries: SecondaryMap<Block, usize>,
}

impl Graph<'_> {
    /// Appends the block that only `block` jumps to.
    fn absorb_successor(&mut self, block: Block) -> bool {
        match self.func[block].terminator.clone() {
            Terminator::Jump(edge) if self.entries[edge.to] == 1 && edge.to != block => {
                self.func[block].terminator = self.take_over(block, &edge);
                true
            }
            _ => false,
        }
    }

    /// Moves the code at the end of `edge`, its only way in, to `block`. Gives its terminator.
    fn take_over(&mut self, block: Block, edge: &Edge) -> Terminator {
        let BlockData { params, insts, terminator, .. } = std::mem::take(&mut self.func[edge.to]);
        params.into_iter().zip(&edge.args).for_each(|(param, &arg)| self.func.replace(param, arg));
        self.func[block].insts.extend(insts);
        self.entries[edge.to] = 0;
        terminator
    }

    fn skip_empty_blocks(&mut self, block: Block) {
        for index in 0..self.func[block].terminator.edges().len() {
            let edge = &self.func[block].terminator.edges()[index];
            let (empty, data) = (edge.to, &self.func[edge.to]);
            let Terminator::Jump(onward) = &data.terminator else { continue };
            // Lanes that parted must still meet before a loop's next iteration, or its counters would vary.
            let joins_before_repeating = self.entries[empty] > 1 && self.cfg.is_retreating(empty, onward.to);
            let params_reach_further = !data.params.is_empty() && self.dominators.dominates(empty, onward.to);
            if !data.insts.is_empty()
                || self.cfg.is_retreating(block, empty)
                || joins_before_repeating
                || params_reach_further
            {
                continue;
            }
            let passed = |value: Value| {
                let value = self.func.resolve(value);
                data.params.iter().position(|&param| param == value).map_or(value, |index| edge.args[index])
            };
            let shortcut = Edge { to: onward.to, args: onward.args.iter().map(|&value| passed(value)).collect() };
            self.entries[empty] -= 1;
            if self.entries[empty] == 0 {
                self.func[empty] = BlockData::default();
            } else {
                self.entries[shortcut.to] += 1;
            }
            self.func[block].terminator.edges_mut()[index] = shortcut;
        }
    }

    /// What it costs to run the block at the end of `edge` on both sides of the branch, if that is harmless.
    fn speculation_cost(&self, block: Block, edge: &Edge) -> Option<u32> {
        let insts = &self.func[edge.to].insts;
        if self.entries[edge.to] != 1 || edge.to == block || insts.len() > 4 * SPECULATION_BUDGET as usize {
            return None;
        }
        let cost = |&inst: &Inst| {
            let data = &self.func[inst];
            (data.op.effect() == Effect::Pure).then(|| cost(data.op, self.func.ty(data.result())))
        };
        insts.iter().map(cost).sum()
    }

    /// Flattens a diamond or a triangle, or folds a second test into the first as `&&` and `||` allow.
    fn speculate(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = self.func[block].terminator.clone() else { return false };
        if edges[0].to == edges[1].to {
            self.func[block].terminator = Terminator::Jump(self.choose(block, condition, &edges));
            return true;
        }
        let costs = [0, 1].map(|side| self.speculation_cost(block, &edges[side]));
        let onward = [0, 1].map(|side| self.func[edges[side].to].terminator.clone());
        if let ([Some(first), Some(second)], [Terminator::Jump(a), Terminator::Jump(b)]) = (costs, &onward)
            && a.to == b.to
            && first + second <= SPECULATION_BUDGET
        {
            edges.iter().for_each(|edge| _ = self.take_over(block, edge));
            self.func[block].terminator = Terminator::Branch(condition, [a.clone(), b.clone()]);
            return true;
        }
        let shares_target = |side: usize| onward[side].edges().iter().position(|edge| edge.to == edges[1 - side].to);
        let mut sides = (0..2).filter(|&side| costs[side].is_some_and(|cost| cost <= SPECULATION_BUDGET));
        let Some((side, shared)) = sides.find_map(|side| Some((side, shares_target(side)?))) else { return false };
        // Folding a loop's latch into an earlier test would merge ways that the analyses keep apart.
        if onward[side].edges().len() == 2 && self.cfg.is_retreating(block, edges[1 - side].to) {
            return false;
        }
        let mut terminator = self.take_over(block, &edges[side]);
        let mut ways = edges;
        ways[side] = terminator.edges()[shared].clone();
        terminator.edges_mut()[shared] = self.choose(block, condition, &ways);
        if let Terminator::Branch(second, _) = &mut terminator {
            *second = build(self.func, block, |builder| {
                // The shared edge is taken when the first test leads straight there, or the second says so.
                let first = builder.op_const(Op::Xor, condition, u64::from(side == shared));
                builder.op(if shared == 0 { Op::Or } else { Op::And }, &[first, *second])
            });
        }
        self.func[block].terminator = terminator;
        true
    }

    /// One edge in place of two to the same block.
    fn choose(&mut self, block: Block, condition: Value, [a, b]: &[Edge; 2]) -> Edge {
        self.entries[a.to] -= 1;
        let loc = self.func.producer(self.func.resolve(condition)).map(|data| data.loc).unwrap_or_default();
        let args: Values = build(self.func, block, |builder| {
            builder.loc = loc;
            let select =
                |(&a, &b): (&Value, &Value)| if a == b { a } else { builder.op(Op::Select, &[condition, a, b]) };
            a.args.iter().zip(&b.args).map(select).collect()
        });
        Edge { to: a.to, args }
    }
}

/// Roughly how many plain instructions an operation is worth.
fn cost(op: Op, ty: Type) -> u32 {
    use Op::*;
    match op {
        Query(_) | SlotAddr(_) | GlobalAddr(_) | Bitcast | Trunc | FNeg | FAbs => 0,
        DivS | DivU | RemS | RemU => 16,
        FDiv | Sqrt if ty == Type::F64 => 32,
        FDiv | Sqrt | Rcp | Rsqrt | Exp2 | Log2 | Sin | Cos | Pow | MulHiS | MulHiU => 4,
        _ if ty == Type::F64 => 2,
        _ => 1,
    }
}
