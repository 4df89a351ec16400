//! Removes unreachable blocks, and the instructions and block parameters that no effect depends on.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, BlockData, Cfg, Effect, Function, Value, ValueDef};

type Live = SecondaryMap<Value, bool>;

pub fn remove_dead_code(func: &mut Function) {
    remove_unused(func, &Cfg::new(func));
}

/// The same, for a caller that has the graph already.
pub fn remove_unused(func: &mut Function, cfg: &Cfg) {
    for (_, data) in func.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        *data = BlockData::default();
    }
    let live = live_values(func, cfg);
    for &block in cfg.order() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| func[inst].op.effect() == Effect::Write || func[inst].results().any(|value| live[value]));
        func[block].insts = insts;
        if block != Function::ENTRY && !func[block].params.iter().all(|&param| live[param]) {
            remove_params(func, cfg, block, &live);
        }
    }
}

fn live_values(func: &Function, cfg: &Cfg) -> Live {
    let mut live = func.value_table(false);
    // The live values whose operands have not been marked yet.
    let mut pending: Vec<Value> = Vec::with_capacity(func.value_count());
    let mut mark = |value: Value, pending: &mut Vec<Value>| {
        if !std::mem::replace(&mut live[value], true) {
            pending.push(value);
        }
    };
    // Each parameter's place in its block's list.
    let mut places = func.value_table(0u32);
    for &block in cfg.order() {
        func[block].params.iter().zip(0..).for_each(|(&param, index)| places[param] = index);
        let insts = func[block].insts.iter().map(|&inst| &func[inst]);
        let effects = insts.filter(|data| data.op.effect() == Effect::Write).flat_map(|data| &data.args);
        effects.chain(func[block].terminator.operands()).for_each(|&value| mark(value, &mut pending));
    }
    while let Some(value) = pending.pop() {
        match func.def(value) {
            ValueDef::Result(inst) => func[inst].args.iter().for_each(|&arg| mark(arg, &mut pending)),
            ValueDef::Param(block) => {
                cfg.incoming_at(func, block, places[value] as usize).for_each(|arg| mark(arg, &mut pending));
            }
            ValueDef::Const(_) | ValueDef::Alias(_) => {}
        }
    }
    live
}

fn remove_params(func: &mut Function, cfg: &Cfg, block: Block, live: &Live) {
    let params = std::mem::take(&mut func[block].params);
    for &from in cfg.predecessors(block) {
        // A block with both edges to here is listed twice, and its edges are already short the second time.
        for edge in func[from]
            .terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.to == block && edge.args.len() == params.len())
        {
            edge.args = edge.args.iter().zip(&params).filter(|&(_, &param)| live[param]).map(|(&arg, _)| arg).collect();
        }
    }
    func[block].params = params.into_iter().filter(|&param| live[param]).collect();
}
