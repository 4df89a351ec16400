//! One command, and its conflicts with others and with the host's maps. They are judged once it has run, since only
//! then is it known which bytes a kernel touches.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use cruller_runtime::{Reach, Realm, Role};
use parking_lot::Mutex;

use super::past::Ticket;
use crate::touch::{Touch, overlap};
use crate::{Class, Finding, Frame, Party};

/// Gives the callers of an entry point, which takes time.
pub type Caller = Box<dyn Fn() -> Vec<Frame> + Send + Sync>;

/// A part of a memory object that the host has mapped.
#[derive(Clone)]
pub(super) struct Hold {
    pub reach: Reach,
    pub map: Arc<Node>,
}

/// What a command has yet to be compared with.
#[derive(Default)]
pub(super) struct Rivals {
    pub earlier: Vec<Arc<Node>>,
    /// These have run first, and left the comparison to this one.
    pub later: Vec<Arc<Node>>,
    pub holds: Vec<Hold>,
}

pub(super) struct Node {
    pub ticket: Ticket,
    pub title: String,
    pub reaches: Vec<Reach>,
    pub caller: Caller,
    pub is_gated: bool,
    pub rivals: Mutex<Rivals>,
    /// Whether the host has seen it end.
    pub is_seen: AtomicBool,
    pub touches: OnceLock<Vec<(Role, Touch)>>,
}

impl Node {
    pub fn note_seen(&self) {
        self.is_seen.store(true, Relaxed);
    }

    pub fn party(&self) -> Party {
        Party::host(format!("the {} is enqueued here", self.title), (self.caller)())
    }

    fn touches(&self) -> impl Iterator<Item = &(Role, Touch)> {
        self.touches.get().into_iter().flatten()
    }

    /// From the first byte of a reach that it has touched to the last.
    pub fn touched_within(&self, reach: &Reach) -> Option<Range<usize>> {
        let whole = reach.span();
        let spans = self.touches().filter(|(_, touch)| touch.realm == reach.realm).map(|(_, touch)| touch.span());
        let all = spans.filter(|span| overlap(span, &whole)).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        Some(all.start.max(whole.start)..all.end.min(whole.end))
    }

    fn reach_at(&self, realm: Realm, at: usize) -> Option<&Reach> {
        self.reaches.iter().find(|reach| reach.realm == realm && reach.span().contains(&at))
    }

    /// What it does at a place, as in ``the launch of `k` writes `out` ``.
    fn deed(&self, role: Role, touch: &Touch) -> String {
        let object = match (&touch.name, role, touch.realm) {
            (Some(name), ..) => format!("`{name}`"),
            (None, Role::Host, _) => "host memory".into(),
            (None, _, Realm::Bytes) => "a buffer".into(),
            (None, _, Realm::Texels(_)) => "an image".into(),
        };
        format!("the {} {} {object}", self.title, touch.deed.verb())
    }

    /// `launched` is what its kernels touched. One lock must cover the calls for all commands.
    pub fn finish(self: &Arc<Self>, launched: Vec<Touch>) -> Vec<Finding> {
        let own = |reach: &Reach| {
            // It is the unmap that brings what the host has written.
            (reach.role, Touch::of(&Reach { writes: reach.writes && reach.role != Role::Map, ..reach.clone() }))
        };
        let moved = self.reaches.iter().filter(|reach| reach.role != Role::Argument).map(own);
        self.touches.get_or_init(|| moved.chain(launched.into_iter().map(|touch| (Role::Argument, touch))).collect());
        let Rivals { earlier, later, holds } = std::mem::take(&mut *self.rivals.lock());
        let (ended, running): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|rival| rival.touches.get().is_some());
        running.iter().for_each(|rival| rival.rivals.lock().later.push(self.clone()));
        // The host may have completed a user event because it had seen the other end.
        let is_unordered = |rival: &&Arc<Node>| !(self.is_gated && rival.is_seen.load(Relaxed));
        let with_earlier = ended.iter().filter(is_unordered).filter_map(|rival| self.race_with(rival));
        let with_later = later.iter().filter(is_unordered).filter_map(|rival| rival.race_with(self));
        with_earlier
            .chain(with_later)
            .chain(holds.iter().filter_map(|hold| self.use_of(hold).or_else(|| self.second_map(hold))))
            .collect()
    }

    fn race_with(&self, earlier: &Node) -> Option<Finding> {
        let mut pairs = self.touches().flat_map(|own| earlier.touches().map(move |other| (own, other)));
        let ((own_role, own), (other_role, other)) = pairs.find(|((_, own), (_, other))| {
            // A buffer that is gone may have left its memory to a new one.
            let is_freed =
                |at| [self, earlier].iter().any(|node| node.reach_at(own.realm, at).is_some_and(Reach::is_freed));
            own.conflict(other).is_some_and(|at| !is_freed(at))
        })?;
        let (deed, other_deed) = (self.deed(*own_role, own), earlier.deed(*other_role, other));
        let message = format!("{deed}, and {other_deed} in the same place, with nothing to order the two");
        let help = "put the event of the first in the wait list of the second, or wait for the first on the host";
        let finding = Finding::of_host(Class::QueueRace, &self.title, message, vec![self.party(), earlier.party()]);
        Some(finding.with_help(help))
    }

    fn use_of(&self, hold: &Hold) -> Option<Finding> {
        let mapped = Touch::of(&hold.reach);
        let mut on_device = self.touches().filter(|(role, _)| matches!(role, Role::Object | Role::Argument));
        let (role, touch) = on_device.find(|(_, touch)| touch.conflict(&mapped).is_some() && !hold.reach.is_freed())?;
        let access = if hold.reach.writes { "writing" } else { "reading" };
        let message = format!("{}, which is mapped for {access}", self.deed(*role, touch));
        let finding = Finding::of_host(Class::Mapped, &self.title, message, vec![self.party(), hold.map.party()]);
        Some(finding.with_help("unmap it first"))
    }

    pub fn use_after_free(&self, argument: usize) -> Finding {
        let message = format!("argument {argument} of the {} points to shared memory that has been freed", self.title);
        let finding = Finding::of_host(Class::Api, &self.title, message, vec![self.party()]);
        finding.with_help("free it after its last use, or set the argument again")
    }

    fn second_map(&self, hold: &Hold) -> Option<Finding> {
        let map = self.reaches.iter().find(|reach| reach.role == Role::Map && reach.writes)?;
        Touch::of(map).conflict(&Touch::of(&hold.reach)).filter(|_| hold.reach.writes && !hold.reach.is_freed())?;
        let message = "the map is for writing bytes that are mapped for writing already".into();
        let finding = Finding::of_host(Class::Mapped, &self.title, message, vec![self.party(), hold.map.party()]);
        Some(finding.with_help("undo the first map, or map parts that do not overlap"))
    }
}
