//! The bytes that a launch has touched, for judging it against other commands.

use std::ops::Range;

use cruller_runtime::Realm;

use super::Checker;
use super::objects::{Object, TEXEL_BYTES};
use super::shadow::Kind;
use crate::touch::Touch;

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
}

/// `bytes` count from the object's first.
fn touch(object: &Object, writes: bool, bytes: impl Iterator<Item = Range<u64>>) -> Option<Touch> {
    let (realm, start) = object.home?;
    let unit = if realm == Realm::Bytes { 1 } else { TEXEL_BYTES as usize };
    let place = |offset: u64| start + offset as usize / unit;
    let mut touch = Touch::new(realm, writes, bytes.map(|bytes| place(bytes.start)..place(bytes.end)));
    touch.name = Some(object.name.clone()).filter(|name| !name.is_empty());
    Some(touch).filter(|touch| !touch.span().is_empty())
}

impl Checker {
    pub(super) fn footprint(&self) -> Vec<Touch> {
        let (mut reads, mut touches) = (Reads::default(), Vec::new());
        for seat in &self.seats {
            let seat = seat.lock();
            let own = seat.iter().flat_map(|seat| seat.reads.0.iter().enumerate());
            own.for_each(|(object, bytes)| reads.add(object, bytes.clone()));
        }
        for (object, bytes) in self.objects.all.iter().zip(reads.0).filter(|(_, bytes)| !bytes.is_empty()) {
            touches.extend(touch(object, false, std::iter::once(bytes.start as u64..bytes.end as u64)));
        }
        for object in self.objects.all.iter().filter(|object| object.home.is_some()) {
            let Some(history) = object.history else { continue };
            for kind in Kind::ALL {
                let used = self.shared_shadows[history.shadow].used(kind, history.offset..history.offset + object.size);
                let own = used.map(|bytes| bytes.start - history.offset..bytes.end - history.offset);
                touches.extend(touch(object, kind.writes(), own));
            }
        }
        touches
    }
}
