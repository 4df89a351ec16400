//! Bytes of a buffer that the host can reach but must not write: those that it has mapped only for reading, those that it
//! has unmapped, and those of its own that it has given to a buffer.
//!
//! A command leaves a *seal* on them, which is a digest. The next command that would use them looks whether it is broken.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use cruller_runtime::device::Failure;
use cruller_runtime::{Backing, Reach, Realm, Role};

use super::command::{Hold, Node};
use super::digest::{digest, is_gone};
use crate::touch::overlap;
use crate::{Class, Finding};

const MOST_SEALS: usize = 64;

#[derive(Clone, Copy)]
enum Reason {
    MappedForReading,
    Unmapped,
    GivenToBuffer,
}

impl Reason {
    fn of(reach: &Reach) -> Option<Reason> {
        match (reach.role, reach.backing) {
            // Kernels reach it through pointers, which commands do not list.
            (_, Backing::Shared) | (Role::Host, _) => None,
            (Role::Map, _) => (!reach.writes).then_some(Reason::MappedForReading),
            (Role::Unmap, _) => Some(Reason::Unmapped),
            (_, Backing::Application) => Some(Reason::GivenToBuffer),
            (_, Backing::Driver) => None,
        }
    }

    /// Whether a command is the one to look at such a seal. One that only overwrites or maps the bytes is not.
    fn matters_to(self, reach: &Reach) -> bool {
        match reach.role {
            Role::Argument => true,
            Role::Object => !reach.writes,
            Role::Unmap => matches!(self, Reason::MappedForReading),
            Role::Host | Role::Map => false,
        }
    }
}

struct Seal {
    node: Arc<Node>,
    reason: Reason,
    reach: Reach,
    bytes: Range<usize>,
    digest: u64,
}

impl Seal {
    fn is_under(&self, reach: &Reach) -> bool {
        reach.realm == Realm::Bytes && overlap(&reach.span(), &self.bytes)
    }

    fn is_for(&self, reach: &Reach) -> bool {
        let owners = self.reach.owner.as_ref().zip(reach.owner.as_ref());
        owners.is_some_and(|(own, other)| Weak::ptr_eq(own, other)) && self.reason.matters_to(reach)
    }

    fn finding(&self, user: &Node) -> Finding {
        let (class, deed, help) = match self.reason {
            Reason::MappedForReading => {
                (Class::Mapped, "writes to memory that is mapped only for reading", "map it with CL_MAP_WRITE")
            }
            Reason::Unmapped => {
                (Class::Mapped, "writes through a map that it has undone", "unmap it after the last write")
            }
            Reason::GivenToBuffer => (
                Class::HostPointer,
                "changes or frees the memory of a CL_MEM_USE_HOST_PTR buffer without mapping it",
                "map the buffer first, or use clEnqueueWriteBuffer: a device may keep its own copy",
            ),
        };
        let message = format!("between the {} and the {}, the host {deed}", self.node.title, user.title);
        let finding = Finding::of_host(class, &user.title, message, vec![user.party(), self.node.party()]);
        finding.with_help(help)
    }
}

#[derive(Default)]
pub(super) struct Seals {
    all: VecDeque<Seal>,
    /// How many commands are running. Bytes are sealed only when nothing else can be writing them.
    running: usize,
}

impl Seals {
    /// A command is about to run. It must not if its memory is gone.
    pub fn begin(&mut self, node: &Node, findings: &mut Vec<Finding>) -> Result<(), Failure> {
        let is_lost = |reach: &Reach| reach.backing == Backing::Application && is_gone(reach.span());
        if node.reaches.iter().any(|reach| reach.realm == Realm::Bytes && !reach.span().is_empty() && is_lost(reach)) {
            let message = format!("the {} uses a CL_MEM_USE_HOST_PTR buffer whose memory has been freed", node.title);
            let finding = Finding::of_host(Class::HostPointer, &node.title, message, vec![node.party()]);
            let help = "keep the memory until the buffer is released, or use CL_MEM_COPY_HOST_PTR";
            findings.push(finding.with_help(help));
            return Err(Failure::Fault("a buffer's host memory has been freed".into()));
        }
        self.running += 1;
        // Such a command may write any buffer: under an image, or on another interface's behalf.
        if node.reaches.is_empty() || node.reaches.iter().any(|reach| reach.realm != Realm::Bytes) {
            self.all.clear();
        }
        self.all.retain(|seal| {
            let over: Vec<&Reach> = node.reaches.iter().filter(|reach| seal.is_under(reach)).collect();
            let is_due = !over.is_empty() && over.iter().all(|reach| seal.is_for(reach));
            if is_due && digest([seal.bytes.clone()]).is_some_and(|now| now != seal.digest) {
                findings.push(seal.finding(node));
            }
            over.is_empty() && !seal.reach.is_freed()
        });
        Ok(())
    }

    /// A command has run, and knows what it touched.
    pub fn end(&mut self, node: &Arc<Node>, holds: &[Hold]) {
        self.running -= 1;
        if self.running > 0 {
            return;
        }
        for reach in node.reaches.iter().filter(|reach| reach.realm == Realm::Bytes) {
            let (Some(reason), Some(bytes)) = (Reason::of(reach), node.touched_within(reach)) else { continue };
            let may_be_written = holds.iter().any(|hold| hold.reach.writes && overlap(&hold.reach.span(), &bytes));
            let Some(digest) = (!may_be_written).then(|| digest([bytes.clone()])).flatten() else { continue };
            if self.all.len() == MOST_SEALS {
                self.all.pop_front();
            }
            self.all.push_back(Seal { node: node.clone(), reason, reach: reach.clone(), bytes, digest });
        }
    }
}
