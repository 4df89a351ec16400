//! A group's asynchronous copies. All its work-items must ask for each with the same arguments, and then wait for it.

use super::fault::{Fault, Problem};
use super::stamp::Actor;

/// Beyond this many, a copy that a wait leaves out counts as ended.
const MOST_LEFT_OUT: usize = 64;

struct GroupCopy {
    /// The first to ask for it.
    actor: Actor,
    arguments: [u32; 4],
    event: u32,
    /// The times that its accesses carry: one for each hardware thread.
    times: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Copies {
    /// Those since the latest wait.
    recent: Vec<GroupCopy>,
    /// How many of those each work-item has asked for.
    asked: Vec<usize>,
    /// The events that the coming wait names.
    awaited: Vec<u32>,
    /// Earlier ones, whose events no wait has named.
    left_out: Vec<GroupCopy>,
}

impl Copies {
    pub fn ask(&mut self, actor: Actor, arguments: [u32; 4], items: usize) -> Option<Fault> {
        self.asked.resize(items, 0);
        let asked = &mut self.asked[usize::from(actor.stamp.item)];
        *asked += 1;
        let Some(copy) = self.recent.get_mut(*asked - 1) else {
            self.recent.push(GroupCopy { actor, arguments, event: 0, times: vec![actor.stamp.time] });
            return None;
        };
        if copy.times.last() != Some(&actor.stamp.time) {
            copy.times.push(actor.stamp.time);
        }
        let differs = Fault { other: Some(copy.actor), ..Fault::new(Problem::CopiesDiffer, None, actor) };
        (arguments != copy.arguments).then_some(differs)
    }

    /// The copy that a work-item has just asked for has this event, if it was the first to ask.
    pub fn name(&mut self, item: u16, event: u32) {
        let latest = self.asked.get(usize::from(item)).and_then(|asked| self.recent.get_mut(asked.checked_sub(1)?));
        latest.into_iter().filter(|copy| copy.actor.stamp.item == item).for_each(|copy| copy.event = event);
    }

    pub fn note_awaited(&mut self, event: u32) {
        if !self.awaited.contains(&event) {
            self.awaited.push(event);
        }
    }

    pub fn wait(&mut self) -> Option<Fault> {
        let partial = self.partial_copy();
        self.left_out.append(&mut self.recent);
        self.left_out.retain(|copy| !self.awaited.contains(&copy.event));
        self.left_out.truncate(MOST_LEFT_OUT);
        self.asked.clear();
        self.awaited.clear();
        partial
    }

    fn partial_copy(&self) -> Option<Fault> {
        let fewest = self.asked.iter().copied().min()?;
        let (arrived, items) = (self.asked.iter().filter(|&&count| count > fewest).count(), self.asked.len());
        Some(Fault::new(Problem::PartialCopy { arrived, items }, None, self.recent.get(fewest)?.actor))
    }

    /// The times of the accesses that the latest wait has not ended.
    pub fn times_left_out(&self) -> Vec<u32> {
        self.left_out.iter().flat_map(|copy| &copy.times).copied().collect()
    }

    pub fn end(&self) -> Option<Fault> {
        Some(Fault::new(Problem::CopyNotAwaited, None, self.left_out.first().or(self.recent.first())?.actor))
    }
}
