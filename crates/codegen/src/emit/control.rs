//! Branches, from the markers.
//!
//! Source of the targets: `elk_set_uip_jip` and `patch_IF_ELSE` in Mesa's `elk_eu_emit.c`.
//!
//! Before Gen8 a branch reaches only so far, and one that leaves lanes waiting must name the very place where they wait.
//! So the branches of a long `if` or loop are gathered in one place, and jumps lead there and back.

use cruller_hw::Gen;
use cruller_hw::isa::{GRF_BYTES, Op};

use super::Emitter;
use super::program::{REACH, Target};
use crate::mir::{Inst, Label, Marker, Opcode};

/// An `if` or a divergent loop that has not ended yet.
pub enum Open {
    If(If),
    Loop(Loop),
}

#[derive(Clone, Copy)]
pub struct If {
    arm_end: Target,
    /// The start of the second arm, until the `else` has been seen.
    second: Option<Target>,
    end: Target,
    gathered: Option<Gathered>,
}

/// Where a long `if` has its `else` and its `endif`, and where they lead on to.
#[derive(Clone, Copy)]
struct Gathered {
    else_at: Target,
    endif_at: Target,
    after: Target,
}

pub struct Loop {
    start: Target,
    end: Target,
    /// For a long loop, the breaks that will stand next to its `while`.
    breaks: Option<Vec<MovedBreak>>,
}

struct MovedBreak {
    inst: Inst,
    at: Target,
    back: Target,
    meeting: Target,
}

/// For each instruction, whether it opens an `if` or a loop that may be too long for its branches.
pub fn long_constructs(generation: Gen, code: &[Inst]) -> Vec<bool> {
    let (mut long, mut open, mut size) = (vec![false; code.len()], Vec::new(), 0);
    for (index, inst) in code.iter().enumerate().filter(|_| !generation.has_far_branches()) {
        size += match inst.op {
            Opcode::Send(..) => 1,
            Opcode::Alu(_) | Opcode::Math(_) => {
                let widest = inst.operands().iter().map(|operand| operand.pitch()).fold(4, u32::max);
                (inst.exec.lanes * widest).div_ceil(GRF_BYTES) as usize
            }
            _ => 6,
        };
        match inst.as_marker() {
            Some(Marker::If | Marker::Loop { .. }) => open.push((index, size)),
            Some(Marker::EndIf | Marker::EndLoop) => {
                open.pop().into_iter().for_each(|(at, from)| long[at] = size - from > REACH)
            }
            _ => {}
        }
    }
    long
}

impl Emitter {
    fn user_label(&self, label: Label) -> Target {
        Target::from_u32(self.first_label + label.as_u32())
    }

    /// Where the thread goes on when no lane is left: the next place at which lanes may be waiting.
    fn next_meeting(&self) -> Option<Target> {
        self.open.last().map(|&(Open::If(If { arm_end: end, .. }) | Open::Loop(Loop { end, .. }))| end)
    }

    fn jump(&mut self, target: Target) {
        self.program.jump(target, self.loc);
    }

    pub(super) fn marker(&mut self, inst: &Inst, marker: Marker, is_long: bool) {
        let wide = &Inst { exec: self.simd, ..*inst };
        match marker {
            Marker::Node(_) => {}
            Marker::Label(label) => self.bind(self.user_label(label)),
            Marker::Jump(label) => self.branch(Op::Jmpi, inst, self.user_label(label), None),
            Marker::If => self.start_if(wide, is_long),
            Marker::Loop { .. } => {
                let (start, end) = (self.label(), self.label());
                self.bind(start);
                self.open.push(Open::Loop(Loop { start, end, breaks: is_long.then(Vec::new) }));
            }
            Marker::Break => self.leave_loop(wide),
            Marker::Else | Marker::EndIf | Marker::EndLoop => match self.open.pop().expect("markers are nested") {
                Open::Loop(open) => self.end_loop(wide, open),
                Open::If(open) if marker == Marker::Else => {
                    let open = self.start_else(wide, open);
                    self.open.push(Open::If(open));
                }
                Open::If(open) => self.end_if(wide, open),
            },
        }
    }

    fn emit_else(&mut self, inst: &Inst, end: Target) {
        self.branch(Op::Else, inst, end, Op::Else.has_uip(self.model.generation()).then_some(end));
    }

    fn emit_endif(&mut self, inst: &Inst) {
        let next = self.label();
        self.branch(Op::Endif, inst, self.next_meeting().unwrap_or(next), None);
        self.bind(next);
    }

    fn start_if(&mut self, inst: &Inst, is_long: bool) {
        let [arm_end, second, end] = [(); 3].map(|()| self.label());
        let gathered = is_long.then(|| {
            let [first, else_at, waiting, endif_at, after] = [(); 5].map(|()| self.label());
            let always = &Inst { predicate: None, flag: Default::default(), ..*inst };
            self.branch(Op::If, inst, waiting, Some(endif_at));
            self.jump(first);
            self.bind(else_at);
            self.emit_else(always, endif_at);
            self.bind(waiting);
            self.jump(second);
            self.bind(endif_at);
            self.emit_endif(always);
            self.jump(after);
            self.bind(first);
            Gathered { else_at, endif_at, after }
        });
        if !is_long {
            self.branch(Op::If, inst, second, Some(end));
        }
        self.open.push(Open::If(If { arm_end, second: Some(second), end, gathered }));
    }

    fn start_else(&mut self, inst: &Inst, open: If) -> If {
        self.bind(open.arm_end);
        match open.gathered {
            Some(gathered) => self.jump(gathered.else_at),
            None => self.emit_else(inst, open.end),
        }
        open.second.into_iter().for_each(|second| self.bind(second));
        If { arm_end: open.end, second: None, ..open }
    }

    fn end_if(&mut self, inst: &Inst, mut open: If) {
        if open.gathered.is_some() && open.second.is_some() {
            open = self.start_else(inst, open);
        }
        [open.arm_end, open.end].into_iter().chain(open.second).for_each(|target| self.bind(target));
        match open.gathered {
            Some(gathered) => {
                self.jump(gathered.endif_at);
                self.bind(gathered.after);
            }
            None => self.emit_endif(inst),
        }
    }

    fn leave_loop(&mut self, inst: &Inst) {
        let (meeting, at, back) = (self.next_meeting(), self.label(), self.label());
        let innermost =
            self.open.iter_mut().rev().find_map(|open| if let Open::Loop(open) = open { Some(open) } else { None });
        let (open, meeting) = innermost.zip(meeting).expect("lanes break from a divergent loop");
        let end = open.end;
        let Some(breaks) = &mut open.breaks else { return self.branch(Op::Break, inst, meeting, Some(end)) };
        breaks.push(MovedBreak { inst: *inst, at, back, meeting });
        self.jump(at);
        self.bind(back);
    }

    fn end_loop(&mut self, inst: &Inst, open: Loop) {
        let breaks = open.breaks.unwrap_or_default();
        if !breaks.is_empty() {
            self.jump(open.end);
        }
        for moved in breaks {
            let none_left = self.label();
            self.bind(moved.at);
            self.branch(Op::Break, &moved.inst, none_left, Some(open.end));
            self.jump(moved.back);
            self.bind(none_left);
            self.jump(moved.meeting);
        }
        self.bind(open.end);
        self.branch(Op::While, inst, open.start, None);
    }
}
