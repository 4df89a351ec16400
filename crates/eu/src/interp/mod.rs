//! The strict interpreter: the specification of what each instruction does.

mod alu;
mod extended;
mod float;
mod flow;
mod integer;
mod operand;

use std::ops::Range;

use cruller_hw::isa::{Inst, Op};
use parking_lot::Mutex;

use crate::dispatch::{Dispatch, Seat};
use crate::fault::{Fault, FaultKind};
use crate::memory::Span;
use crate::program::Instruction;
use crate::shared;
use crate::thread::{Thread, fill_with_garbage};
use crate::timing::{Clock, Load, Tally, Trace, scale};

/// Backward branches that a thread takes before the others of its group get a turn. It may be waiting for them.
const TURN: u32 = 256;

#[derive(Debug, Default)]
pub struct Counts {
    pub instructions: u64,
    pub messages: u64,
    /// Kept only in a timed launch.
    pub load: Load,
    /// Likewise, for each instruction.
    pub tallies: Vec<Tally>,
}

impl Counts {
    /// As if `factor` times as many such groups had run.
    pub fn scaled(&self, factor: f64) -> Counts {
        Counts {
            instructions: scale(self.instructions, factor),
            messages: scale(self.messages, factor),
            load: self.load.scaled(factor),
            tallies: self.tallies.iter().map(|tally| tally.scaled(factor)).collect(),
        }
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.instructions += other.instructions;
        self.messages += other.messages;
        self.load += other.load;
        self.tallies.resize(other.tallies.len(), Tally::default());
        self.tallies.iter_mut().zip(other.tallies).for_each(|(total, more)| *total += more);
    }
}

/// Runs one dispatch, and counts what it executes.
#[derive(Default)]
pub struct Interpreter(Mutex<Counts>);

impl Interpreter {
    pub fn into_counts(self) -> Counts {
        self.0.into_inner()
    }

    /// Runs these groups to their ends, in order. `threads` grows as needed.
    pub fn run(
        &self,
        dispatch: &Dispatch,
        seat: &mut Seat,
        threads: &mut Vec<Thread>,
        groups: Range<u64>,
    ) -> Result<(), Fault> {
        let tallied = if dispatch.timed { dispatch.program.code.len() } else { 0 };
        let mut counts = Counts { tallies: vec![Tally::default(); tallied], ..Counts::default() };
        for group in groups.map(|index| dispatch.group_id(index)) {
            run_group(dispatch, seat, threads, group, &mut counts)
                .map_err(|fault| Fault { group: Some(group), ..fault })?;
        }
        *self.0.lock() += counts;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ready,
    Waiting,
    Ended,
}

fn run_group(
    dispatch: &Dispatch,
    seat: &mut Seat,
    threads: &mut Vec<Thread>,
    group: [u32; 3],
    counts: &mut Counts,
) -> Result<(), Fault> {
    let count = dispatch.threads() as usize;
    if threads.len() < count {
        threads.resize_with(count, Thread::default);
    }
    let threads = &mut threads[..count];
    for (number, thread) in (0..).zip(threads.iter_mut()) {
        thread.scramble();
        dispatch.start_thread(thread, seat.number, number, group);
    }
    fill_with_garbage(&mut seat.local.bytes_mut()[..dispatch.local_bytes() as usize]);
    let local = seat.local.span(dispatch.local_bytes());

    let clock = || dispatch.timed.then(|| Box::new(Clock::new()));
    let mut members: Vec<_> =
        threads.iter_mut().map(|thread| Member { thread, status: Status::Ready, clock: clock() }).collect();
    while members.iter().any(|member| member.status != Status::Ended) {
        dispatch.cancel.check()?;
        for member in members.iter_mut().filter(|member| member.status == Status::Ready) {
            member.status = member.take_turn(dispatch, local, counts)?;
        }
        if members.iter().all(|member| member.status != Status::Ready) {
            release_barrier(&mut members, &mut counts.tallies);
        }
    }
    members.iter().flat_map(|member| &member.clock).for_each(|clock| counts.load += clock.load());
    Ok(())
}

/// Threads that have ended do not hold the barrier up.
fn release_barrier(members: &mut [Member], tallies: &mut [Tally]) {
    let last_arrival = members.iter().flat_map(|member| &member.clock).map(|clock| clock.now).max().unwrap_or(0);
    for member in members.iter_mut().filter(|member| member.status == Status::Waiting) {
        member.status = Status::Ready;
        if let Some(clock) = &mut member.clock {
            tallies[member.thread.next as usize - 1].load += clock.wait_until(last_arrival);
        }
    }
}

/// One thread of a running group.
struct Member<'a> {
    thread: &'a mut Thread,
    status: Status,
    clock: Option<Box<Clock>>,
}

impl Member<'_> {
    fn take_turn(&mut self, dispatch: &Dispatch, local: Span, counts: &mut Counts) -> Result<Status, Fault> {
        let (thread, mut loops) = (&mut *self.thread, 0);
        while loops < TURN {
            let index = thread.next;
            let instruction = &dispatch.program.code[index as usize];
            let inst = &instruction.inst;
            if instruction.wakes {
                thread.wake(index);
            }
            thread.next += 1;
            counts.instructions += 1;
            counts.messages += u64::from(inst.op.is_send());
            let lanes = thread.enabled.count_ones().into();
            let mut trace = self.clock.is_some().then(Trace::default);
            let mut eu = Eu { dispatch, local, thread, instruction, inst, trace: trace.as_mut() };
            let status = eu.step().map_err(|kind| kind.at(instruction.offset))?;
            if let (Some(clock), Some(trace)) = (&mut self.clock, &trace) {
                let load = clock.tick(dispatch.generation(), inst, trace);
                counts.tallies[index as usize] += Tally { runs: 1, lanes, bytes: trace.bytes, load };
            }
            if status != Status::Ready {
                return Ok(status);
            }
            if thread.next <= index {
                loops += 1;
            }
        }
        Ok(Status::Ready)
    }
}

/// Executes instruction `index` on the channels in `thread.enabled`. It must not be a branch, `ret` or `wait`.
/// `local` is the group's local memory. The host's floating-point state must be the default.
pub fn execute(dispatch: &Dispatch, local: Span, thread: &mut Thread, index: u32) -> Result<(), Fault> {
    let instruction = &dispatch.program.code[index as usize];
    let mut eu = Eu { dispatch, local, thread, instruction, inst: &instruction.inst, trace: None };
    eu.step().map(drop).map_err(|kind| kind.at(instruction.offset))
}

/// An execution unit, at one instruction of one thread.
struct Eu<'a> {
    dispatch: &'a Dispatch<'a>,
    local: Span,
    thread: &'a mut Thread,
    instruction: &'a Instruction,
    inst: &'a Inst,
    trace: Option<&'a mut Trace>,
}

impl Eu<'_> {
    fn step(&mut self) -> Result<Status, FaultKind> {
        match self.inst.op {
            Op::Nop => {}
            Op::Wait if std::mem::take(&mut self.thread.at_barrier) => return Ok(Status::Waiting),
            Op::Wait => return Err(FaultKind::Undefined("a wait with no barrier message before it never ends".into())),
            Op::Ret => self.ret()?,
            Op::Math | Op::Madm => self.extended()?,
            op if op.is_branch() => self.branch()?,
            op if op.is_send() => {
                let lanes = self.enabled() & self.predicate();
                shared::send(self.dispatch, self.local, self.thread, self.instruction, lanes, self.trace.take())?;
                if self.inst.ends_thread() {
                    return Ok(Status::Ended);
                }
            }
            _ => self.alu()?,
        }
        Ok(Status::Ready)
    }

    fn unsupported(&self) -> FaultKind {
        FaultKind::Unsupported(format!("`{}`", self.inst.display(self.dispatch.model())))
    }
}
