//! Which launches of a batch must wait for those before them. The others overlap.

use smallvec::SmallVec;

/// What launches do with an object. Each kind includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    #[default]
    None,
    Read,
    Write,
}

/// Objects go by their places in the batch's list.
#[derive(Default)]
pub(super) struct Hazards {
    /// For each object, what the launches since the last drain do.
    running: SmallVec<[Activity; 16]>,
    /// What the launch that is being added does.
    next: SmallVec<[(usize, Activity); 16]>,
}

impl Hazards {
    pub fn begin_launch(&mut self) {
        self.next.clear();
    }

    pub fn note(&mut self, object: usize, written: bool) {
        self.next.push((object, if written { Activity::Write } else { Activity::Read }));
    }

    /// Whether the launch shares an object with one that may be running, and either of them may write it.
    pub fn must_wait(&self) -> bool {
        self.next.iter().any(|&(object, activity)| match self.running.get(object) {
            None | Some(Activity::None) => false,
            Some(&other) => activity.max(other) == Activity::Write,
        })
    }

    pub fn drain(&mut self) {
        self.running.clear();
    }

    pub fn start_launch(&mut self) {
        for &(object, activity) in &self.next {
            if self.running.len() <= object {
                self.running.resize(object + 1, Activity::None);
            }
            self.running[object] = self.running[object].max(activity);
        }
    }
}
