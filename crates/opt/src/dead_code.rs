//! Removes unreachable blocks, and the instructions and block parameters that no effect depends on.

use cranelift_entity::EntitySet;
use cruller_ir::{Block, BlockData, Cfg, Effect, Function, Value, ValueDef};

pub fn remove_dead_code(func: &mut Function) {
    let cfg = Cfg::new(func);
    for (_, data) in func.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        *data = BlockData::default();
    }
    let live = live_values(func, &cfg);
    for &block in cfg.order() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            func[inst].op.effect() == Effect::Write || func[inst].results().any(|value| live.contains(value))
        });
        func[block].insts = insts;
        if block != Function::ENTRY && !func[block].params.iter().all(|&param| live.contains(param)) {
            remove_params(func, &cfg, block, &live);
        }
    }
}

fn live_values(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut live = EntitySet::with_capacity(func.value_count());
    let mut pending: Vec<Value> = Vec::new();
    // Each parameter's place in its block's list.
    let mut places = vec![0u32; func.value_count()];
    for &block in cfg.order() {
        func[block].params.iter().zip(0..).for_each(|(param, index)| places[param.as_u32() as usize] = index);
        let insts = func[block].insts.iter().map(|&inst| &func[inst]);
        pending.extend(insts.filter(|data| data.op.effect() == Effect::Write).flat_map(|data| &data.args));
        pending.extend(func[block].terminator.operands());
    }
    while let Some(value) = pending.pop() {
        if live.contains(value) {
            continue;
        }
        live.insert(value);
        match func.def(value) {
            ValueDef::Result(inst) => pending.extend_from_slice(&func[inst].args),
            ValueDef::Param(block) => {
                pending.extend(cfg.incoming_at(func, block, places[value.as_u32() as usize] as usize))
            }
            ValueDef::Const(_) | ValueDef::Alias(_) => {}
        }
    }
    live
}

fn remove_params(func: &mut Function, cfg: &Cfg, block: Block, live: &EntitySet<Value>) {
    let params = std::mem::take(&mut func[block].params);
    for &from in cfg.predecessors(block) {
        // A block with both edges to here is listed twice, and its edges are already short the second time.
        for edge in func[from]
            .terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.to == block && edge.args.len() == params.len())
        {
            edge.args = edge
                .args
                .iter()
                .zip(&params)
                .filter(|&(_, &param)| live.contains(param))
                .map(|(&arg, _)| arg)
                .collect();
        }
    }
    func[block].params = params.into_iter().filter(|&param| live.contains(param)).collect();
}
