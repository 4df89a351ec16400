//! Host memory that is lent to transfers and maps that do not block. The program must leave it alone until it has
//! seen them end.

use std::collections::VecDeque;
use std::sync::Arc;

use cruller_runtime::device::Failure;
use cruller_runtime::{Backing, Reach, Realm, Role};

use super::command::Node;
use super::digest::digest;
use super::past::Past;
use crate::touch::{Deed, Touch, overlap};
use crate::{Class, Finding};

const MOST_LOANS: usize = 1024;

struct Loan {
    node: Arc<Node>,
    bytes: Touch,
    /// `None` once another command may have written the bytes.
    digest: Option<u64>,
}

impl Loan {
    fn finding(&self, fault: &str) -> Finding {
        let message = format!("the host memory of a {} that does not block {fault}", self.node.title);
        let finding = Finding::of_host(Class::HostPointer, &self.node.title, message, vec![self.node.party()]);
        finding.with_help("pass CL_TRUE, or wait for the command before using the memory")
    }

    /// Reports the memory if it has changed, and says whether it is still there.
    fn inspect(&mut self, findings: &mut Vec<Finding>) -> bool {
        let Some(before) = self.digest.take() else { return true };
        let now = digest(self.bytes.rows());
        match now {
            Some(now) if now == before => {}
            Some(_) => findings.push(self.finding("is changed or freed before the program has waited for it")),
            None => findings.push(self.finding("is freed before the program has waited for it")),
        }
        self.digest = now.filter(|&now| now == before);
        now.is_some()
    }

    fn is_for_map(&self) -> bool {
        self.node.reaches.iter().any(|reach| reach.role == Role::Map)
    }

    fn may_be_written_by(&self, node: &Node) -> bool {
        let writes = |reach: &Reach| reach.writes && reach.realm == Realm::Bytes;
        // A native kernel, or another interface, may write any buffer.
        node.reaches.is_empty() && self.is_for_map()
            || node.reaches.iter().any(|reach| writes(reach) && overlap(&reach.span(), &self.bytes.span()))
    }
}

#[derive(Default)]
pub(super) struct Loans(VecDeque<Loan>);

impl Loans {
    pub fn lend(&mut self, node: &Arc<Node>) {
        // Kernels write shared memory through pointers, which commands do not list.
        let is_lent =
            |reach: &&Reach| reach.role == Role::Host || reach.role == Role::Map && reach.backing != Backing::Shared;
        for bytes in node.reaches.iter().filter(is_lent).map(Touch::of) {
            if self.0.len() == MOST_LOANS {
                self.0.pop_front();
            }
            self.0.push_back(Loan { node: node.clone(), digest: digest(bytes.rows()), bytes });
        }
    }

    /// A memory object that is gone takes its maps along.
    fn forget_freed_maps(&mut self) {
        self.0.retain(|loan| !loan.node.reaches.iter().any(|reach| reach.role == Role::Map && reach.is_freed()));
    }

    /// A command is about to run. It must not if its memory is gone.
    pub fn begin(&mut self, node: &Arc<Node>, findings: &mut Vec<Finding>) -> Result<(), Failure> {
        self.forget_freed_maps();
        let mut is_there = true;
        for loan in &mut self.0 {
            let (is_own, is_written) = (Arc::ptr_eq(&loan.node, node), loan.may_be_written_by(node));
            if is_own || is_written {
                is_there &= loan.inspect(findings) || !is_own;
            }
            loan.digest.take_if(|_| is_written);
        }
        if is_there { Ok(()) } else { Err(Failure::Fault("a transfer's host memory has been freed".into())) }
    }

    pub fn end(&mut self, node: &Arc<Node>) {
        for loan in self.0.iter_mut().filter(|loan| loan.may_be_written_by(node)) {
            loan.digest = Arc::ptr_eq(&loan.node, node).then(|| digest(loan.bytes.rows())).flatten();
        }
    }

    /// The host has seen these commands end.
    pub fn close(&mut self, past: &Past, findings: &mut Vec<Finding>) {
        self.0.retain_mut(|loan| {
            let is_over = past.has(loan.node.ticket);
            // A memory object's destructor tells the program too.
            if is_over && !loan.node.reaches.iter().any(Reach::is_freed) {
                loan.inspect(findings);
            }
            !is_over
        });
    }

    /// For the program's end: the reads whose results it cannot have had.
    pub fn unawaited(&self) -> Vec<Finding> {
        self.0
            .iter()
            .filter(|loan| loan.bytes.deed == Deed::Write && !loan.is_for_map())
            .map(|loan| loan.finding("may not be filled in time, since the program never waits for it"))
            .collect()
    }
}
