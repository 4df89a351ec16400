//! A group's asynchronous copies. All its work-items must ask for each with the same arguments, and then wait.

use super::fault::{Fault, Problem};
use super::stamp::Actor;

#[derive(Default)]
pub(super) struct Copies {
    /// Since the latest wait: the first to ask for each, and its arguments.
    open: Vec<(Actor, [u32; 4])>,
    /// How many of those each work-item has asked for.
    asked: Vec<usize>,
}

impl Copies {
    pub fn ask(&mut self, actor: Actor, arguments: [u32; 4], items: usize) -> Option<Fault> {
        self.asked.resize(items, 0);
        let asked = &mut self.asked[usize::from(actor.stamp.item)];
        *asked += 1;
        let Some(&(first, expected)) = self.open.get(*asked - 1) else {
            self.open.push((actor, arguments));
            return None;
        };
        (arguments != expected).then(|| Fault { other: Some(first), ..Fault::new(Problem::CopiesDiffer, None, actor) })
    }

    pub fn wait(&mut self) -> Option<Fault> {
        let Copies { open, asked } = std::mem::take(self);
        let fewest = asked.iter().copied().min()?;
        let (arrived, items) = (asked.iter().filter(|&&count| count > fewest).count(), asked.len());
        Some(Fault::new(Problem::PartialCopy { arrived, items }, None, open.get(fewest)?.0))
    }

    pub fn end(&self) -> Option<Fault> {
        Some(Fault::new(Problem::CopyNotAwaited, None, self.open.first()?.0))
    }
}
