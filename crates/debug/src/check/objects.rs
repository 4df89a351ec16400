//! The arguments and variables of a launch, and the way from a probe's pointer to one of them.

use std::ops::Range;
use std::sync::Arc;

use cruller_ir::{ArgKind, Checks, KernelInfo, Numbers, Space};
use cruller_runtime::Realm;
use cruller_runtime::device::ChannelType;

use super::scene::{Argument, Scene};
use super::stamp::Domain;
use crate::Contents;

/// Where the history of an object's bytes is kept.
#[derive(Clone, Copy)]
pub(super) struct History {
    pub domain: Domain,
    /// An index into [`Objects::shared_sizes`], except for local memory.
    pub shadow: usize,
    /// Of the object's first byte, in that shadow.
    pub offset: u64,
}

/// Where the checker notes which of an object's bytes have values, with the offset of its first byte there.
pub(super) enum Values {
    Unfollowed,
    Private,
    Local(u64),
    Global(Arc<Contents>, u64),
}

impl Values {
    pub fn is_private(&self) -> bool {
        matches!(self, Values::Private)
    }

    #[inline]
    pub fn bytes(&self, offsets: Range<i64>) -> Range<usize> {
        let (Values::Local(start) | Values::Global(_, start)) = *self else {
            return offsets.start as usize..offsets.end as usize;
        };
        (start + offsets.start as u64) as usize..(start + offsets.end as u64) as usize
    }
}

pub(super) struct Object {
    /// Empty if it has none.
    pub name: String,
    /// As in `local variable`.
    pub kind: String,
    /// The address of its first byte, if pointers in memory can lead to it.
    pub start: Option<u64>,
    pub size: u64,
    /// How far into it the pointer that names it points.
    pub origin: u64,
    pub readable: bool,
    pub writable: bool,
    is_variable: bool,
    /// An image's width, height, and depth or layers.
    pub texels: [usize; 3],
    /// What an image's channels are read as.
    pub colour: Numbers,
    /// Only what work-items share and may change has one.
    pub history: Option<History>,
    pub values: Values,
    /// Where other commands reach its first byte, if they can.
    pub home: Option<(Realm, usize)>,
}

impl Object {
    fn new(name: &str, kind: String, start: Option<u64>, size: u64) -> Object {
        let name = name.to_owned();
        Object {
            name,
            kind,
            start,
            size,
            origin: 0,
            readable: true,
            writable: true,
            is_variable: false,
            texels: [0; 3],
            colour: Numbers::Floats,
            history: None,
            values: Values::Unfollowed,
            home: None,
        }
    }

    /// The bytes that an access needs. In memory that the host sized, a vector of three needs room for its padding.
    #[inline]
    pub fn room_for(&self, size: u32, align: u16) -> u32 {
        let whole = u32::from(align);
        if self.is_variable || u64::from(size) * 4 != u64::from(whole) * 3 { size } else { whole }
    }

    pub fn holds(&self, offset: i64, size: u32) -> bool {
        offset >= 0 && offset as u64 + u64::from(size) <= self.size
    }
}

/// In the order that roots count them, and then those that only addresses reach.
#[derive(Default)]
pub(super) struct Objects {
    pub all: Vec<Object>,
    /// Where the shared allocations begin among them. There may be thousands, so they are in order of address.
    first_allocation: usize,
    pub local_size: u64,
    /// The bytes that each shadow of global memory or an image covers.
    pub shared_sizes: Vec<u64>,
    /// Their first addresses, by which arguments that overlap find the same one.
    shared_starts: Vec<Option<u64>>,
}

/// A texel's history is that of a dword.
pub(super) const TEXEL_BYTES: u32 = 4;

fn colour_of(channel_type: ChannelType) -> Numbers {
    use ChannelType::{Sint8, Sint16, Sint32, Uint8, Uint16, Uint32};
    match channel_type {
        Sint8 | Sint16 | Sint32 | Uint8 | Uint16 | Uint32 => Numbers::Integers,
        _ => Numbers::Floats,
    }
}

impl Objects {
    pub fn new(info: &KernelInfo, checks: &Checks, scene: &Scene) -> Objects {
        let mut objects = Objects::default();
        for ((arg, given), number) in info.args.iter().zip(&scene.args).zip(1..) {
            let name = if arg.name.is_empty() { format!("argument {number}") } else { arg.name.clone() };
            let object = objects.argument(&name, arg.kind, given, checks, &scene.args);
            objects.all.push(object);
        }
        for variable in &checks.variables {
            let size = u64::from(variable.size);
            let (base, history) = match variable.space {
                Space::Local => (checks.local_base, Some(objects.local_history(size))),
                Space::Global => (scene.data, Some(objects.shared_history(Domain::Global, None, size))),
                Space::Constant => (scene.data, None),
                Space::Private | Space::Generic => (checks.private_base, None),
            };
            let start = variable.offset.map(|offset| base + u64::from(offset));
            let object = Object::new(&variable.name, format!("{} variable", variable.space), start, size);
            let values = match (variable.space, history) {
                (Space::Local, Some(history)) => Values::Local(history.offset),
                (Space::Private, _) => Values::Private,
                _ => Values::Unfollowed,
            };
            objects.all.push(Object {
                history,
                values,
                is_variable: true,
                writable: variable.space != Space::Constant,
                ..object
            });
        }
        objects.first_allocation = objects.all.len();
        let mut allocations = scene.indirect.clone();
        allocations.sort_by_key(|bytes| bytes.start);
        for bytes in allocations {
            let (start, size) = (Some(bytes.start), bytes.end - bytes.start);
            let history = Some(objects.shared_history(Domain::Global, start, size));
            let home = Some((Realm::Bytes, bytes.start as usize));
            objects.all.push(Object { history, home, ..Object::new("", "shared allocation".into(), start, size) });
        }
        objects
    }

    fn argument(&mut self, name: &str, kind: ArgKind, given: &Argument, checks: &Checks, all: &[Argument]) -> Object {
        match (given, kind) {
            (
                &Argument::Buffer { ref allocation, ref bytes, pointer, host, readable, writable, ref contents },
                ArgKind::Buffer(space),
            ) => {
                let whole = allocation.end - allocation.start;
                let history = self.shared_history(Domain::Global, Some(allocation.start), whole);
                // Nothing can race on memory that the kernel never writes.
                let is_written = |root| checks.written_roots.as_ref().is_none_or(|roots| roots.contains(&root));
                let may_change = all.iter().zip(Checks::NAMED..).any(|(other, root)| {
                    matches!(other, Argument::Buffer { allocation: same, .. } if same == allocation) && is_written(root)
                });
                let offset = bytes.start - allocation.start;
                let history = Some(History { offset, ..history }).filter(|_| may_change);
                let values = contents.clone().map_or(Values::Unfollowed, |contents| Values::Global(contents, offset));
                let object = Object::new(name, format!("{space} buffer"), Some(bytes.start), bytes.end - bytes.start);
                let home = Some((Realm::Bytes, host + offset as usize));
                Object {
                    origin: pointer.wrapping_sub(bytes.start),
                    readable,
                    writable,
                    history,
                    values,
                    home,
                    ..object
                }
            }
            (Argument::Local(bytes), _) => {
                let (start, size) = (Some(checks.local_base + bytes.start), bytes.end - bytes.start);
                let (history, object) =
                    (self.local_history(size), Object::new(name, "local buffer".into(), start, size));
                Object { history: Some(history), values: Values::Local(history.offset), ..object }
            }
            (&Argument::Image { address, realm, size: texels, channel_type, ref contents }, _) => {
                let size = texels.iter().product::<usize>() as u64 * u64::from(TEXEL_BYTES);
                let history = Some(self.shared_history(Domain::Image, Some(!address), size));
                let values = contents.clone().map_or(Values::Unfollowed, |contents| Values::Global(contents, 0));
                Object {
                    texels,
                    colour: colour_of(channel_type),
                    values,
                    history,
                    home: Some((realm, 0)),
                    ..Object::new(name, "image".into(), None, size)
                }
            }
            (_, ArgKind::Aggregate { size, .. }) => Object::new(name, "by-value argument".into(), None, size.into()),
            _ => Object::new(name, "null pointer".into(), None, 0),
        }
    }

    fn local_history(&mut self, size: u64) -> History {
        let offset = self.local_size;
        self.local_size += size.next_multiple_of(4);
        History { domain: Domain::Local, shadow: 0, offset }
    }

    /// Objects with the same `key` share their history.
    fn shared_history(&mut self, domain: Domain, key: Option<u64>, size: u64) -> History {
        let shadow = self.shared_starts.iter().position(|&known| key.is_some() && known == key).unwrap_or_else(|| {
            self.shared_starts.push(key);
            self.shared_sizes.push(0);
            self.shared_sizes.len() - 1
        });
        self.shared_sizes[shadow] = self.shared_sizes[shadow].max(size);
        History { domain, shadow, offset: 0 }
    }

    /// The index of the object that an access is meant for, and the offset from its first byte.
    #[inline]
    pub fn find(&self, root: u64, offset: i64, size: u32) -> Option<(usize, i64)> {
        let index = root.wrapping_sub(Checks::NAMED) as usize;
        match self.all.get(index) {
            Some(object) => Some((index, offset.wrapping_add(object.origin as i64))),
            None => self.find_address(root, root.wrapping_add(offset as u64), size),
        }
    }

    /// The last two that start at or before an address: it may be in one, and at the end of the other.
    fn allocations_near(&self, address: u64) -> Range<usize> {
        let before = self.all[self.first_allocation..].partition_point(|object| object.start <= Some(address));
        self.first_allocation + before.saturating_sub(2)..self.first_allocation + before
    }

    /// Objects touch and overlap, so a root may belong to several. One that has strayed belongs to none.
    fn find_address(&self, root: u64, address: u64, size: u32) -> Option<(usize, i64)> {
        let near = self.allocations_near(root.min(address)).chain(self.allocations_near(root.max(address)));
        let candidates = (0..self.first_allocation).chain(near).map(|index| (index, &self.all[index]));
        let placed = candidates.filter_map(|(index, object)| Some((index, object, object.start?)));
        let ranked = placed.map(|(index, object, start)| {
            let (offset, depth) = (address.wrapping_sub(start) as i64, root.wrapping_sub(start));
            let (has_root, has_access) = (depth <= object.size, object.holds(offset, size));
            ((has_root, has_access, depth < object.size, object.readable && object.writable), index, offset)
        });
        let best = ranked.filter(|((has_root, has_access, ..), ..)| has_root | has_access).max_by_key(|found| found.0);
        best.map(|(_, index, offset)| (index, offset))
    }
}
