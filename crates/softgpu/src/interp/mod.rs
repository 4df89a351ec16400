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

use crate::dispatch::Dispatch;
use crate::launch::{Kernel, Worker};
use crate::memory::Span;
use crate::program::Instruction;
use crate::thread::{Thread, fill_with_garbage};
use crate::{Fault, FaultKind, shared};

/// Backward branches that a thread takes before the others of its group get a turn. It may be waiting for them.
const TURN: u32 = 256;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub instructions: u64,
    pub messages: u64,
}

/// Runs one dispatch, and counts what it executes.
#[derive(Default)]
pub(crate) struct Interpreter(Mutex<Counts>);

impl Interpreter {
    pub fn counts(&self) -> Counts {
        *self.0.lock()
    }
}

impl Kernel for Interpreter {
    fn run(&self, dispatch: &Dispatch, worker: &mut Worker, groups: Range<u64>) -> Result<(), Fault> {
        let mut counts = Counts::default();
        for group in groups.map(|index| dispatch.group_id(index)) {
            run_group(dispatch, worker, group, &mut counts).map_err(|fault| Fault { group: Some(group), ..fault })?;
        }
        let mut total = self.0.lock();
        total.instructions += counts.instructions;
        total.messages += counts.messages;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Ready,
    Waiting,
    Ended,
}

fn run_group(dispatch: &Dispatch, worker: &mut Worker, group: [u32; 3], counts: &mut Counts) -> Result<(), Fault> {
    let count = dispatch.threads() as usize;
    if worker.threads.len() < count {
        worker.threads.resize_with(count, Thread::new);
    }
    let threads = &mut worker.threads[..count];
    for (number, thread) in (0..).zip(threads.iter_mut()) {
        thread.scramble();
        dispatch.start_thread(thread, worker.seat, number, group);
    }
    fill_with_garbage(&mut worker.local.bytes_mut()[..dispatch.local_bytes() as usize]);
    let local = worker.local.span(dispatch.local_bytes());

    let mut statuses = vec![Status::Ready; count];
    while statuses.contains(&Status::Ready) {
        dispatch.cancel.check()?;
        for (thread, status) in threads.iter_mut().zip(&mut statuses).filter(|(_, status)| **status == Status::Ready) {
            *status = take_turn(dispatch, local, thread, counts)?;
        }
        // Threads that have ended do not hold the barrier up.
        if !statuses.contains(&Status::Ready) {
            statuses.iter_mut().filter(|status| **status == Status::Waiting).for_each(|status| *status = Status::Ready);
        }
    }
    Ok(())
}

fn take_turn(dispatch: &Dispatch, local: Span, thread: &mut Thread, counts: &mut Counts) -> Result<Status, Fault> {
    let mut loops = 0;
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
        let mut eu = Eu { dispatch, local, thread, instruction, inst };
        let status = eu.step().map_err(|kind| kind.at(instruction.offset))?;
        if status != Status::Ready {
            return Ok(status);
        }
        loops += u32::from(thread.next <= index);
    }
    Ok(Status::Ready)
}

/// Executes instruction `index` on the channels in `thread.enabled`. It must not be a branch, `ret` or `wait`.
/// `local` is the group's local memory. The host's floating-point state must be the default.
pub(crate) fn execute(dispatch: &Dispatch, local: Span, thread: &mut Thread, index: u32) -> Result<(), Fault> {
    let instruction = &dispatch.program.code[index as usize];
    let mut eu = Eu { dispatch, local, thread, instruction, inst: &instruction.inst };
    eu.step().map(drop).map_err(|kind| kind.at(instruction.offset))
}

/// An execution unit, at one instruction of one thread.
struct Eu<'a> {
    dispatch: &'a Dispatch<'a>,
    local: Span,
    thread: &'a mut Thread,
    instruction: &'a Instruction,
    inst: &'a Inst,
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
                shared::send(self.dispatch, self.local, self.thread, self.instruction, lanes)?;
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
