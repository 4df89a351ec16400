//! Makes each loop tell the checker now and then that it is still running, so that a hang has a line.

use cruller_ir::{Block, Cfg, Dominators, Event, Function, IntCond, Loc, Op, Type};

use super::marks::mark_if;
use crate::edit::build;

/// A power of two.
const ROUNDS_BETWEEN_PROBES: u64 = 1024;

pub fn mark_loops(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let closes_cycle = |header: Block, from: Block| cfg.is_retreating(from, header);
    let headers =
        cfg.order().iter().filter(|&&block| cfg.predecessors(block).iter().any(|&it| closes_cycle(block, it)));
    // All edges get their counts before any block is split.
    let mut counts = Vec::new();
    for &header in headers {
        let (count, first) = (func.add_param(header, Type::I32), func.constant(Type::I32, 1));
        let mut sources = cfg.predecessors(header).to_vec();
        sources.dedup();
        for from in sources {
            let passed = match (closes_cycle(header, from), dominators.dominates(header, from)) {
                (false, _) => first,
                (true, true) => build(func, from, |builder| builder.op_const(Op::Add, count, 1)),
                // A cycle with several entries has no count, and tells of every round.
                (true, false) => func.constant(Type::I32, 0),
            };
            let edges = func[from].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == header).for_each(|edge| edge.args.push(passed));
        }
        counts.push((header, count));
    }
    for (header, count) in counts {
        let loc = place_of(func, header);
        let (body, terminator) =
            (std::mem::take(&mut func[header].insts), std::mem::take(&mut func[header].terminator));
        build(func, header, |builder| {
            builder.loc = loc;
            let phase = builder.op_const(Op::And, count, ROUNDS_BETWEEN_PROBES - 1);
            let is_due = builder.op_const(Op::ICmp(IntCond::Eq), phase, 0);
            mark_if(builder, is_due, Event::Loop, &[]);
            builder.func[builder.block].insts = body;
            builder.terminate(terminator);
        });
    }
}

/// That of the loop's first statement, which is usually its test.
fn place_of(func: &Function, header: Block) -> Loc {
    func[header].insts.iter().map(|&inst| func[inst].loc).find(|loc| *loc != Loc::NONE).unwrap_or(Loc::NONE)
}
