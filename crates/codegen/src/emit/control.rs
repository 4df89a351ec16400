//! Branches, from the markers.
//!
//! Source of the targets: `elk_set_uip_jip` and `patch_IF_ELSE` in Mesa's `elk_eu_emit.c`.
//!
//! Before Gen8 a branch reaches only so far, and one that leaves lanes waiting must name the very place where they wait.
//! So the branches of a long `if` or loop are gathered in one place, and jumps lead there and back.

use cruller_hw::Gen;
use cruller_hw::isa::{GRF_BYTES, Op};

use super::emitter::Emitter;
use super::program::{REACH, Target};
use crate::mir::{Exec, Inst, Label, Marker, Opcode};

/// An `if` or a divergent loop that has not ended yet.
enum Open {
    If(If),
    Loop(Loop),
}

#[derive(Clone, Copy)]
struct If {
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

struct Loop {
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

/// Whether branches can cross an `if` or a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Enough,
    TooShort,
}

/// For each instruction, the reach within the construct that it opens.
pub fn reaches(generation: Gen, code: &[Inst]) -> Vec<Reach> {
    let (mut reaches, mut open, mut size) = (vec![Reach::Enough; code.len()], Vec::new(), 0);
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
                if let Some((at, _)) = open.pop().filter(|&(_, from)| size - from > REACH) {
                    reaches[at] = Reach::TooShort;
                }
            }
            _ => {}
        }
    }
    reaches
}

/// The branches of one function.
pub struct Branches {
    simd: Exec,
    /// The target of the function's first label. The others follow it.
    first_label: u32,
    open: Vec<Open>,
}

impl Branches {
    pub fn new(width: u32, first_label: u32) -> Branches {
        Branches { simd: Exec::masked(width), first_label, open: Vec::new() }
    }

    fn user_label(&self, label: Label) -> Target {
        Target::from_u32(self.first_label + label.as_u32())
    }

    /// Where the thread goes on when no lane is left: the next place at which lanes may be waiting.
    fn next_meeting(&self) -> Option<Target> {
        self.open.last().map(|&(Open::If(If { arm_end: end, .. }) | Open::Loop(Loop { end, .. }))| end)
    }

    pub fn marker(&mut self, out: &mut Emitter, inst: &Inst, marker: Marker, reach: Reach) {
        let wide = &Inst { exec: self.simd, ..*inst };
        match marker {
            Marker::Node(_) => {}
            Marker::Label(label) => out.bind(self.user_label(label)),
            Marker::Jump(label) => out.branch(Op::Jmpi, inst, self.user_label(label), None),
            Marker::If => self.start_if(out, wide, reach),
            Marker::Loop { .. } => {
                let (start, end) = (out.label(), out.label());
                out.bind(start);
                self.open.push(Open::Loop(Loop { start, end, breaks: (reach == Reach::TooShort).then(Vec::new) }));
            }
            Marker::Break => self.leave_loop(out, wide),
            Marker::Else | Marker::EndIf | Marker::EndLoop => match self.open.pop().expect("markers are nested") {
                Open::Loop(open) => end_loop(out, wide, open),
                Open::If(open) if marker == Marker::Else => {
                    let open = start_else(out, wide, open);
                    self.open.push(Open::If(open));
                }
                Open::If(open) => self.end_if(out, wide, open),
            },
        }
    }

    fn emit_endif(&mut self, out: &mut Emitter, inst: &Inst) {
        let next = out.label();
        out.branch(Op::Endif, inst, self.next_meeting().unwrap_or(next), None);
        out.bind(next);
    }

    fn start_if(&mut self, out: &mut Emitter, inst: &Inst, reach: Reach) {
        let [arm_end, second, end] = [(); 3].map(|()| out.label());
        let gathered = (reach == Reach::TooShort).then(|| {
            let [first, else_at, waiting, endif_at, after] = [(); 5].map(|()| out.label());
            let always = &Inst { predicate: None, flag: Default::default(), ..*inst };
            out.branch(Op::If, inst, waiting, Some(endif_at));
            out.jump(first);
            out.bind(else_at);
            emit_else(out, always, endif_at);
            out.bind(waiting);
            out.jump(second);
            out.bind(endif_at);
            self.emit_endif(out, always);
            out.jump(after);
            out.bind(first);
            Gathered { else_at, endif_at, after }
        });
        if reach == Reach::Enough {
            out.branch(Op::If, inst, second, Some(end));
        }
        self.open.push(Open::If(If { arm_end, second: Some(second), end, gathered }));
    }

    fn end_if(&mut self, out: &mut Emitter, inst: &Inst, mut open: If) {
        if open.gathered.is_some() && open.second.is_some() {
            open = start_else(out, inst, open);
        }
        [open.arm_end, open.end].into_iter().chain(open.second).for_each(|target| out.bind(target));
        match open.gathered {
            Some(gathered) => {
                out.jump(gathered.endif_at);
                out.bind(gathered.after);
            }
            None => self.emit_endif(out, inst),
        }
    }

    fn leave_loop(&mut self, out: &mut Emitter, inst: &Inst) {
        let (meeting, at, back) = (self.next_meeting(), out.label(), out.label());
        let innermost =
            self.open.iter_mut().rev().find_map(|open| if let Open::Loop(open) = open { Some(open) } else { None });
        let (open, meeting) = innermost.zip(meeting).expect("lanes break from a divergent loop");
        let end = open.end;
        let Some(breaks) = &mut open.breaks else { return out.branch(Op::Break, inst, meeting, Some(end)) };
        breaks.push(MovedBreak { inst: *inst, at, back, meeting });
        out.jump(at);
        out.bind(back);
    }
}

fn emit_else(out: &mut Emitter, inst: &Inst, end: Target) {
    out.branch(Op::Else, inst, end, Op::Else.has_uip(out.model().generation()).then_some(end));
}

fn start_else(out: &mut Emitter, inst: &Inst, open: If) -> If {
    out.bind(open.arm_end);
    match open.gathered {
        Some(gathered) => out.jump(gathered.else_at),
        None => emit_else(out, inst, open.end),
    }
    open.second.into_iter().for_each(|second| out.bind(second));
    If { arm_end: open.end, second: None, ..open }
}

fn end_loop(out: &mut Emitter, inst: &Inst, open: Loop) {
    let breaks = open.breaks.unwrap_or_default();
    if !breaks.is_empty() {
        out.jump(open.end);
    }
    for moved in breaks {
        let none_left = out.label();
        out.bind(moved.at);
        out.branch(Op::Break, &moved.inst, none_left, Some(open.end));
        out.jump(moved.back);
        out.bind(none_left);
        out.jump(moved.meeting);
    }
    out.bind(open.end);
    out.branch(Op::While, inst, open.start, None);
}
