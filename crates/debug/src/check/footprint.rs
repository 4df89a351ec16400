//! The bytes that a launch has touched, for judging it against other commands.

use std::ops::Range;

use cruller_runtime::Realm;

use super::objects::{Object, Objects, TEXEL_BYTES};
use super::shadow::{Kind, Shadow};
use crate::touch::{Deed, Touch};

/// For each object with no history: from the first byte that was read to the last.
#[derive(Default)]
pub(super) struct Reads(Vec<Range<i64>>);

impl Reads {
    #[inline]
    pub fn add(&mut self, object: usize, bytes: Range<i64>) {
        if self.0.len() <= object {
            self.0.resize(object + 1, Range { start: i64::MAX, end: 0 });
        }
        if !bytes.is_empty() {
            let known = &mut self.0[object];
            *known = known.start.min(bytes.start)..known.end.max(bytes.end);
        }
    }

    pub fn join(&mut self, other: &Reads) {
        other.0.iter().enumerate().for_each(|(object, bytes)| self.add(object, bytes.clone()));
    }
}

/// `bytes` count from the object's first.
fn touch(object: &Object, deed: Deed, bytes: impl Iterator<Item = Range<u64>>) -> Option<Touch> {
    let (realm, start) = object.home?;
    let unit = if realm == Realm::Bytes { 1 } else { TEXEL_BYTES as usize };
    let place = |offset: u64| start + offset as usize / unit;
    let mut touch = Touch::new(realm, deed, bytes.map(|bytes| place(bytes.start)..place(bytes.end)));
    touch.name = Some(object.name.clone()).filter(|name| !name.is_empty());
    Some(touch).filter(|touch| !touch.span().is_empty())
}

pub(super) fn footprint(objects: &Objects, reads: Reads, shadows: &[Shadow]) -> Vec<Touch> {
    let mut touches = Vec::new();
    for (object, bytes) in objects.all.iter().zip(reads.0).filter(|(_, bytes)| !bytes.is_empty()) {
        touches.extend(touch(object, Deed::Read, std::iter::once(bytes.start as u64..bytes.end as u64)));
    }
    for object in objects.all.iter().filter(|object| object.home.is_some()) {
        let Some(history) = object.history else { continue };
        for kind in Kind::ALL {
            let used = shadows[history.shadow].used(kind, history.offset..history.offset + object.size);
            let own = used.map(|bytes| bytes.start - history.offset..bytes.end - history.offset);
            touches.extend(touch(object, kind.deed(), own));
        }
    }
    touches
}
