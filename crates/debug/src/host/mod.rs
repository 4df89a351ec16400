//! Finds the faults in how the host orders its commands. It judges by their dependencies, not by when they ran.

mod command;
mod digest;
mod gates;
mod graph;
mod loans;
mod past;
mod seals;

use std::sync::Arc;
use std::time::Duration;

use cruller_guest::delaying_forks;
use cruller_runtime::device::Failure;
use cruller_runtime::{Backing, Command, Event, Queue, Result, Role, Status};
use parking_lot::Mutex;

use crate::alarm::with_alarm;
use crate::touch::gathering;
use crate::{Finding, Journal};
pub use command::Caller;
use command::{Hold, Node, Rivals};
use gates::Gates;
use graph::Graph;
use loans::Loans;
use past::Past;
use seals::Seals;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocking {
    Yes,
    No,
}

#[derive(Default)]
struct State {
    graph: Graph,
    gates: Gates,
    loans: Loans,
    seals: Seals,
    holds: Vec<Hold>,
}

pub struct HostChecker {
    journal: Arc<Journal>,
    /// For a wait that a user event holds up.
    timeout: Option<Duration>,
    state: Mutex<State>,
}

impl HostChecker {
    pub fn new(journal: Arc<Journal>, timeout: Option<Duration>) -> HostChecker {
        HostChecker { journal, timeout, state: Mutex::default() }
    }

    /// Records the findings that `work` adds to a list.
    fn with_state<T>(&self, work: impl FnOnce(&mut State, &mut Vec<Finding>) -> T) -> T {
        let mut findings = Vec::new();
        let result = delaying_forks(|| work(&mut self.state.lock(), &mut findings));
        // If the file cannot be written, the next launch fails for the same reason.
        findings.into_iter().for_each(|finding| _ = self.journal.report(finding));
        result
    }

    /// Has `enqueue` add a command to its queue, in a frame that judges it.
    pub fn enqueue(
        self: &Arc<Self>,
        (queue, wait_list): (&Arc<Queue>, &[Arc<Event>]),
        command: Command,
        (blocking, caller): (Blocking, Caller),
        enqueue: impl FnOnce(Command) -> Result<Arc<Event>>,
    ) -> Result<Arc<Event>> {
        let (title, reaches) = (command.title(), command.reaches(queue));
        let (node, past) = self.with_state(|state, findings| {
            let (ticket, past) = state.graph.issue(queue, command.order(), wait_list);
            let (is_seen, touches) = Default::default();
            let rivals = Rivals { earlier: state.graph.beside(&past), later: Vec::new(), holds: state.holds.clone() };
            let (is_gated, rivals) = (past.is_gated, Mutex::new(rivals));
            let node = Arc::new(Node { ticket, title, reaches, caller, is_gated, rivals, is_seen, touches });
            findings.extend(command.freed_argument().map(|index| node.use_after_free(index)));
            if self.timeout.is_some() {
                state.gates.add(wait_list, &node);
            }
            // One with no work never runs, and is compared with nothing.
            if command.has_work() {
                state.admit(&node, blocking);
            }
            (node, past)
        });
        let checker = self.clone();
        let event = enqueue(command.framed(queue, move |work| checker.run(&node, work)))?;
        self.with_state(|state, _| state.graph.name(&event, past));
        Ok(event)
    }

    fn run(&self, node: &Arc<Node>, work: &dyn Fn() -> Result<(), Failure>) -> Result<(), Failure> {
        self.with_state(|state, findings| {
            state.loans.begin(node, findings)?;
            state.seals.begin(node, findings)
        })?;
        let (outcome, launched) = gathering(work);
        self.with_state(|state, findings| {
            state.loans.end(node);
            findings.extend(node.finish(launched));
            state.seals.end(node, &state.holds);
        });
        outcome
    }

    /// The host learns that an event is over.
    pub fn note_end(&self, event: &Event) {
        self.with_state(|state, findings| state.close(&state.graph.past_of(event), findings));
    }

    /// Whether the host has reason to know that an event is over.
    pub fn has_seen_end(&self, event: &Event) -> bool {
        self.with_state(|state, _| !state.graph.has_open(&state.graph.past_of(event)))
    }

    /// `finish` waits for all that is in a queue now, or with `None` in every queue.
    pub fn finish<T>(&self, queue: Option<&Arc<Queue>>, finish: impl FnOnce() -> T) -> T {
        let past = self.with_state(|state, _| state.graph.past_of_all(queue));
        self.wait_for(&past, finish)
    }

    /// `wait` waits for an event.
    pub fn wait<T>(&self, event: &Event, wait: impl FnOnce() -> T) -> T {
        self.wait_for(&self.with_state(|state, _| state.graph.past_of(event)), wait)
    }

    fn wait_for<T>(&self, past: &Past, wait: impl FnOnce() -> T) -> T {
        let result = match self.timeout.filter(|_| past.is_gated) {
            Some(limit) => with_alarm(limit, || self.break_gates(past, limit), wait),
            None => wait(),
        };
        self.with_state(|state, findings| state.close(past, findings));
        result
    }

    /// Fails the user events that hold some commands up, so that the program goes on.
    fn break_gates(&self, past: &Past, limit: Duration) {
        const FAILED: Status = Status(-1);
        for gate in self.with_state(|state, _| state.gates.take(past)) {
            self.with_state(|_, findings| findings.push(gate.finding(limit)));
            // The program may have set it just now.
            _ = gate.event.set_status(FAILED);
        }
    }

    pub fn note_exit(&self) {
        self.with_state(|state, findings| findings.extend(state.loans.unawaited()));
    }
}

impl State {
    fn admit(&mut self, node: &Arc<Node>, blocking: Blocking) {
        self.graph.open(node.clone());
        if blocking == Blocking::No {
            self.loans.lend(node);
        }
        self.holds.retain(|hold| !hold.reach.is_freed());
        for reach in &node.reaches {
            let is_undone = |hold: &Hold| match reach.backing {
                // The unmap of shared virtual memory names only its start.
                Backing::Shared => hold.reach.span().start == reach.span().start,
                _ => {
                    (hold.reach.realm, hold.reach.span(), hold.reach.writes)
                        == (reach.realm, reach.span(), reach.writes)
                }
            };
            match (reach.role, self.holds.iter().rposition(is_undone)) {
                (Role::Map, _) => self.holds.push(Hold { reach: reach.clone(), map: node.clone() }),
                (Role::Unmap, Some(index)) => drop(self.holds.remove(index)),
                _ => {}
            }
        }
    }

    fn close(&mut self, past: &Past, findings: &mut Vec<Finding>) {
        self.graph.close(past);
        self.gates.take(past);
        self.loans.close(past, findings);
    }
}
