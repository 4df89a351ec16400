//! Joins lowered loads, and stores, of neighbouring values into one access. Loads move up to the first of them, and
//! stores down to the last.

use cruller_ir::{Access, Block, Effect, Function, Inst, InstData, Op, Surface, Values};
use smallvec::{SmallVec, smallvec};

use super::spans::{Span, WINDOW};
use crate::Env;
use crate::edit::build;

/// Accesses of one kind that together cover a span.
struct Run {
    is_store: bool,
    span: Span,
    /// Each with the offset at which it starts. The first starts lowest, and stores are in order of address.
    members: SmallVec<[(Inst, i64); 4]>,
    /// The position in the block where the joined access goes.
    place: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Adjacent,
    OverGaps,
}

pub fn merge_accesses(func: &mut Function, env: &Env) {
    for block in func.blocks.keys() {
        let mut runs = find_runs(func, env, block);
        runs.retain(|run| run.members.len() > 1);
        if !runs.is_empty() {
            join(func, block, runs);
        }
    }
    func.resolve_aliases();
}

fn find_runs(func: &Function, env: &Env, block: Block) -> Vec<Run> {
    let (mut open, mut closed): (Vec<Run>, Vec<Run>) = (Vec::new(), Vec::new());
    for (place, &inst) in func[block].insts.iter().enumerate() {
        let data = &func[inst];
        let Some(span) = Span::of_plain(func, data) else {
            if matches!(data.op.effect(), Effect::Write | Effect::Read) {
                closed.append(&mut open);
            }
            continue;
        };
        // An array's elements are moved one by one anyway, and an index out of range must not affect its neighbour.
        if matches!(span.surface, Surface::Array(_)) {
            continue;
        }
        let is_store = matches!(data.op, Op::Store(_));
        // A run of loads may yet grow over any bytes that this store writes.
        let is_blocked = |run: &mut Run| match run.is_store {
            true => run.span.may_overlap(span, env),
            false => is_store && env.may_alias(run.span.surface, span.surface),
        };
        closed.extend(open.extract_if(.., is_blocked));
        let mut joins = |reach| {
            open.iter_mut().rev().any(|run| run.is_store == is_store && run.extend(span, (inst, place), reach, env))
        };
        if !(joins(Reach::Adjacent) || (may_leave_gaps(data, span, env) && joins(Reach::OverGaps))) {
            if open.len() == WINDOW {
                closed.push(open.remove(0));
            }
            open.push(Run { is_store, span, members: smallvec![(inst, span.start)], place });
        }
    }
    closed.append(&mut open);
    closed
}

/// Whether this is a load that may share a message with others whose dwords are near its own. The message then
/// leaves out the dwords between them.
fn may_leave_gaps(data: &InstData, span: Span, env: &Env) -> bool {
    let is_aligned_load = matches!(data.op, Op::Load(access) if access.align >= 4);
    is_aligned_load && span.value_size() == 4 && env.target.loads_skip_dwords && !span.surface.is_private()
}

impl Run {
    fn extend(&mut self, span: Span, (inst, place): (Inst, usize), reach: Reach, env: &Env) -> bool {
        if span.ty != self.span.ty || !span.shares_base(self.span) {
            return false;
        }
        let (start, end) = (self.span.start.min(span.start), self.span.end().max(span.end()));
        let bytes = end.saturating_sub(start);
        let is_near = match reach {
            Reach::Adjacent => span.start == self.span.end() || span.end() == self.span.start,
            Reach::OverGaps => span.start.abs_diff(self.span.start).is_multiple_of(span.value_size() as u64),
        };
        if !is_near || bytes > env.target.widest_access_bytes.into() {
            return false;
        }
        self.members.insert(if span.start < self.span.start { 0 } else { self.members.len() }, (inst, span.start));
        self.span = Span { start, count: (bytes / span.value_size()) as u32, ..span };
        if self.is_store {
            self.place = place;
        }
        true
    }
}

fn join(func: &mut Function, block: Block, mut runs: Vec<Run>) {
    let mut members: Vec<Inst> = runs.iter().flat_map(|run| run.members.iter().map(|&(inst, _)| inst)).collect();
    members.sort_unstable();
    runs.sort_by_key(|run| std::cmp::Reverse(run.place));
    build(func, block, |builder| {
        for (place, inst) in std::mem::take(&mut builder.func[block].insts).into_iter().enumerate() {
            let Some(run) = runs.pop_if(|run| run.place == place) else {
                builder.func[block].insts.extend(members.binary_search(&inst).is_err().then_some(inst));
                continue;
            };
            let lowest = builder.func[run.members[0].0].clone();
            let access: Access = lowest.op.access().expect("a run holds accesses");
            builder.loc = builder.func[inst].loc;
            let address = match run.span.base {
                Some(base) => builder.op_const(Op::Add, base, run.span.start as u64),
                None => lowest.args[0],
            };
            if run.is_store {
                let values: Values =
                    run.members.iter().flat_map(|&(member, _)| builder.func[member].args[1..].to_vec()).collect();
                builder.store(access, address, &values);
            } else {
                let values = builder.load(access, address, run.span.ty, run.span.count as usize);
                for &(member, start) in &run.members {
                    let skipped = ((start - run.span.start) / run.span.value_size()) as usize;
                    builder.func[member]
                        .results()
                        .zip(&values[skipped..])
                        .for_each(|(old, &new)| builder.func.replace(old, new));
                }
            }
        }
    });
}
