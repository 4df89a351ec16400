//! What one access leaves for the next.

use cruller_eu::thread::REG_FILE_BYTES;

use super::affine::{Affine, Pieces};
use super::places::Places;
use super::recent::Recent;
use super::spacing::spacing;
use crate::layout::{Layout, OVERHANG, Space};
use crate::ssa::{Access, Builder, Class, Facts, IntOp, Op, Spacing, Test, Value};
use crate::variant::Variant;

pub struct Memory {
    pub layout: Layout,
    pub(super) local_bytes: u32,
    pub(super) pieces: Pieces,
    /// Those that a load may still join.
    pub(super) windows: Vec<Value>,
    /// Stores that wait, in case later ones fill their gaps.
    pub(super) held: Vec<Held>,
    pub recent: Recent,
}

/// One part of a store.
pub(super) struct Held {
    pub places: Places,
    pub affine: Affine,
    pub part: i32,
    pub data: Value,
}

impl Memory {
    pub fn new(variant: &Variant) -> Memory {
        let (pieces, windows, held, recent) = Default::default();
        Memory { layout: variant.layout(), local_bytes: variant.local_bytes, pieces, windows, held, recent }
    }

    /// Keeps later accesses from being combined with earlier ones.
    pub fn settle(&mut self, b: &mut Builder) {
        self.flush_stores(b);
        self.windows.clear();
        self.recent.clear();
    }

    pub fn effect(&mut self, b: &mut Builder, op: Op, args: &[Value]) {
        self.settle(b);
        b.effect(op, args);
    }

    /// Whether the bytes from `start` to `end` past every offset are known to be inside.
    pub(super) fn is_inside(&self, b: &Builder, space: Space, offsets: Value, start: i32, end: i32) -> bool {
        let size = match space {
            Space::Local => self.local_bytes.into(),
            Space::Registers | Space::Payload => (REG_FILE_BYTES + OVERHANG) as i64,
            Space::Srgb => 4 << 8,
            _ => return false,
        };
        let Facts { min, max, .. } = b[offsets].facts;
        let inside = i64::from(min) + i64::from(start) >= 0 && i64::from(max) + i64::from(end) <= size;
        assert!(inside || space != Space::Registers, "the frame has no bounds to check against");
        inside
    }

    /// A pointer to an offset that needs no check.
    pub(super) fn pointer(&mut self, b: &mut Builder, space: Space, offset: Value) -> Value {
        b.pure(Op::Pointer(self.layout.surface(space)), Class::Pointer, &[offset], Facts::UNKNOWN)
    }

    pub(super) fn access(&mut self, places: Places, checked: bool, spacing: Spacing) -> Access {
        let Places { space, element, lanes, .. } = places;
        Access { surface: self.layout.surface(space), element, lanes, checked, spacing, shared: is_shared(space) }
    }

    /// An access to the element so many bytes past each address, and its operands. `data` is none for a read.
    pub(super) fn by_lanes(&mut self, b: &mut Builder, places: Places, part: i32, data: Value) -> (Access, [Value; 4]) {
        let offsets = b.with(IntOp::Add, places.offsets, part as u32);
        let high = places.high.map_or(Value::NONE, |high| {
            let carry = b.compare(Test::Above, places.offsets, offsets);
            let high = b.sub(high, carry);
            b.vector(high)
        });
        let (spacing, start) = spacing(b, Places { offsets, ..places }, data == Value::NONE);
        let checked = !self.is_inside(b, places.space, offsets, 0, i32::from(places.element).max(4));
        let third = if data == Value::NONE { start } else { b.vector(data) };
        (self.access(places, checked, spacing), [b.vector(offsets), places.mask_operand(b), third, high])
    }
}

/// Whether other host threads can reach the memory.
pub fn is_shared(space: Space) -> bool {
    matches!(space, Space::Table(_) | Space::Stateless)
}
