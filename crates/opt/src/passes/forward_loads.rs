//! Reuses what a lowered load or store has just moved.

use cruller_ir::{Block, Cfg, Effect, Function, InstData, Op, Values};

use super::spans::{Span, WINDOW};
use crate::Env;

pub fn forward_loads(func: &mut Function, env: &Env) {
    let cfg = Cfg::new(func);
    let mut known: Vec<(Span, Values)> = Vec::new();
    let mut previous: Option<Block> = None;
    for &block in cfg.order() {
        if cfg.predecessors(block) != previous.as_slice() {
            known.clear();
        }
        previous = Some(block);
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            let Some(values) = visit(func, env, &func[inst], &mut known) else { return true };
            func[inst].results().zip(values).for_each(|(old, new)| func.replace(old, new));
            false
        });
        func[block].insts = insts;
    }
    func.resolve_aliases();
}

/// Updates what memory is known to hold. Gives the values of a load that need not happen.
fn visit(func: &Function, env: &Env, data: &InstData, known: &mut Vec<(Span, Values)>) -> Option<Values> {
    let Some(span) = Span::of_plain(func, data) else {
        if data.op.effect() == Effect::Write {
            known.clear();
        }
        return None;
    };
    let values = if matches!(data.op, Op::Load(_)) {
        let holds = |other: &Span| {
            other.shares_base(span) && other.ty == span.ty && other.start <= span.start && span.end() <= other.end()
        };
        if let Some((other, values)) = known.iter().find(|(other, _)| holds(other))
            && (span.start - other.start) % span.value_size() == 0
        {
            let first = ((span.start - other.start) / span.value_size()) as usize;
            return values.get(first..first + span.count as usize).map(Values::from_slice);
        }
        data.results().collect()
    } else {
        known.retain(|(other, _)| !other.may_overlap(span, env));
        Values::from_slice(&data.args[1..])
    };
    if known.len() == WINDOW {
        known.remove(0);
    }
    known.push((span, values));
    None
}
