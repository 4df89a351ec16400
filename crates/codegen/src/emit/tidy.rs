//! Removes the branches that have nothing to skip, now that the copies are known.

use cranelift_entity::SecondaryMap;

use crate::mir::{Inst, Label, Marker, Opcode};

/// The most instructions that are predicated rather than branched over.
const MAX_PREDICATED: usize = 4;
/// Jumps to jumps are followed this far, since they may form a cycle.
const MAX_HOPS: usize = 4;

/// Afterwards there are no nodes, and the only loops are the divergent ones.
pub fn tidy(code: &mut Vec<Inst>, labels: &mut u32) {
    let mut open = Vec::new();
    code.retain_mut(|inst| {
        let marker = match inst.as_marker() {
            Some(Marker::Node(_)) => return false,
            Some(Marker::Loop { divergent }) => {
                open.push((!divergent).then(|| Label::from_u32(std::mem::replace(labels, *labels + 1))));
                open.last().copied().flatten().map(Marker::Label)
            }
            Some(Marker::EndLoop) => open.pop().flatten().map(Marker::Jump),
            _ => None,
        };
        inst.op = marker.map_or(inst.op, Opcode::Marker);
        true
    });
    // Jumps to the next instruction go first, or jumps to them would be threaded for nothing.
    shorten_jumps(code);
    thread_jumps(code);
    shorten_jumps(code);
    shorten_jumps(code);
    flatten(code);
}

fn jump_target(inst: &Inst) -> Option<Label> {
    if let Some(Marker::Jump(label)) = inst.as_marker() { Some(label) } else { None }
}

fn is_label(inst: &Inst) -> bool {
    matches!(inst.as_marker(), Some(Marker::Label(_)))
}

fn always_jumps(inst: &Inst) -> bool {
    jump_target(inst).is_some() && inst.predicate.is_none()
}

fn thread_jumps(code: &mut [Inst]) {
    let (mut onward, mut next) = (SecondaryMap::<Label, Option<Label>>::new(), None);
    for inst in code.iter().rev() {
        match inst.as_marker() {
            Some(Marker::Label(label)) => onward[label] = next,
            _ => next = jump_target(inst).filter(|_| always_jumps(inst)),
        }
    }
    for inst in code {
        if let Some(label) = std::iter::successors(jump_target(inst), |&label| onward[label]).take(MAX_HOPS).last() {
            inst.op = Opcode::Marker(Marker::Jump(label));
        }
    }
}

/// Drops unused labels and needless jumps, and turns a jump over a jump into one on the opposite condition.
fn shorten_jumps(code: &mut Vec<Inst>) {
    let mut uses = SecondaryMap::<Label, u32>::new();
    code.iter().filter_map(jump_target).for_each(|label| uses[label] += 1);
    let mut kept: Vec<Inst> = Vec::with_capacity(code.len());
    for &inst in code.iter() {
        match inst.as_marker() {
            Some(Marker::Jump(label)) if kept.last().is_some_and(always_jumps) => uses[label] -= 1,
            Some(Marker::Label(label)) => {
                while uses[label] > 0 && shorten_jump_to(&mut kept, label) {
                    uses[label] -= 1;
                }
                kept.extend((uses[label] > 0).then_some(inst));
            }
            _ => kept.push(inst),
        }
    }
    *code = kept;
}

/// Removes a jump from the end of the code to a label that comes next, if there is one.
fn shorten_jump_to(code: &mut Vec<Inst>, label: Label) -> bool {
    let end = code.iter().rposition(|inst| !is_label(inst)).map_or(0, |last| last + 1);
    match code[..end] {
        [.., last] if jump_target(&last) == Some(label) => {}
        [.., over, last] if jump_target(&over) == Some(label) && always_jumps(&last) => {
            let Some(condition) = over.condition() else { return false };
            code[end - 2] = last.when(!condition);
        }
        _ => return false,
    }
    code.remove(end - 1);
    true
}

fn can_predicate(inst: &Inst) -> bool {
    let is_masked = matches!(inst.op, Opcode::Alu(_)) && !inst.exec.no_mask;
    (is_masked || inst.as_marker() == Some(Marker::Break)) && inst.predicate.is_none() && inst.cond.is_none()
}

/// Predicates short arms, drops empty ones, and folds a loop's last `break` into its `while`.
fn flatten(code: &mut Vec<Inst>) {
    let mut kept: Vec<Inst> = Vec::with_capacity(code.len());
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    for &inst in code.iter() {
        match (inst.as_marker(), open.last_mut()) {
            (Some(Marker::If), _) => open.push((kept.len(), None)),
            (Some(Marker::Else), Some(&mut (start, _))) if start + 1 == kept.len() => {
                kept[start] = kept[start].inverted();
                continue;
            }
            (Some(Marker::Else), Some((_, middle))) => *middle = Some(kept.len()),
            (Some(Marker::EndIf), Some(&mut (start, middle))) => {
                open.pop();
                if middle == Some(kept.len() - 1) {
                    kept.pop();
                }
                if predicate_arms(&mut kept, start) {
                    continue;
                }
            }
            (Some(Marker::EndLoop), _) => {
                if let Some(last) =
                    kept.pop_if(|last| last.as_marker() == Some(Marker::Break) && last.predicate.is_some())
                {
                    kept.push(Inst { op: inst.op, ..last.inverted() });
                    continue;
                }
            }
            _ => {}
        }
        kept.push(inst);
    }
    *code = kept;
}

/// Replaces the `if` at `start` by predicates on all that follows it, if that is little and simple.
fn predicate_arms(code: &mut Vec<Inst>, start: usize) -> bool {
    let is_else = |inst: &Inst| inst.as_marker() == Some(Marker::Else);
    let arms = &code[start + 1..];
    let is_simple = arms.len() <= MAX_PREDICATED + 1 && arms.iter().all(|inst| is_else(inst) || can_predicate(inst));
    let Some(mut condition) = code[start].condition().filter(|_| is_simple) else { return false };
    for inst in code.split_off(start).into_iter().skip(1) {
        if is_else(&inst) {
            condition = !condition;
        } else {
            code.push(inst.when(condition));
        }
    }
    true
}
