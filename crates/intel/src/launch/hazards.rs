//! Which launches of a batch must wait for those before them. The others overlap.

use smallvec::SmallVec;

use super::heap::Slot;
use crate::transport::Usage;

#[derive(Default)]
pub(super) struct Hazards {
    /// For each slot, what the launches since the last drain do.
    running: SmallVec<[Option<Usage>; 16]>,
    /// What the launch that is being added does.
    next: SmallVec<[(Slot, Usage); 16]>,
}

impl Hazards {
    pub fn begin_launch(&mut self) {
        self.next.clear();
    }

    pub fn note(&mut self, object: Slot, usage: Usage) {
        self.next.push((object, usage));
    }

    /// Whether the launch shares an object with one that may be running, and either of them may write it.
    pub fn must_wait(&self) -> bool {
        self.next.iter().any(|&(Slot(object), usage)| match self.running.get(object) {
            None | Some(None) => false,
            Some(&Some(other)) => usage.max(other) == Usage::Write,
        })
    }

    pub fn drain(&mut self) {
        self.running.clear();
    }

    pub fn start_launch(&mut self) {
        for &(Slot(object), usage) in &self.next {
            if self.running.len() <= object {
                self.running.resize(object + 1, None);
            }
            self.running[object] = self.running[object].max(Some(usage));
        }
    }
}
