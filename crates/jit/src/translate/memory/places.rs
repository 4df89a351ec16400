//! Where the lanes of an access point.

use smallvec::SmallVec;

use crate::layout::Space;
use crate::ssa::{Builder, LaneSet, Value};

/// A value for each of the elements that a lane has.
pub type Parts = SmallVec<[Value; 4]>;

#[derive(Clone, Copy)]
pub struct Places {
    pub space: Space,
    pub offsets: Value,
    /// The high halves of stateless addresses.
    pub high: Option<Value>,
    /// [`Value::NONE`] once it is known that all of `lanes` are on.
    pub mask: Value,
    pub lanes: LaneSet,
    /// Bytes.
    pub element: u8,
}

impl Places {
    /// Without the lanes that are known to be off, and without a mask if that leaves nothing unknown.
    pub fn settled(self, b: &mut Builder) -> Places {
        let Some(mask) = b.as_lanes(self.mask) else { return self };
        let lanes = self.lanes.and(LaneSet::of(|lane| mask[lane] != 0));
        // Without whatever the others hold, the offsets may be affine.
        let traced = (lanes != self.lanes).then(|| lanes.map(|lane| b.trace((self.offsets, lane))));
        let offsets = traced.and_then(|traced| b.assemble_affine(&traced)).unwrap_or(self.offsets);
        Places { lanes, offsets, mask: Value::NONE, ..self }
    }

    /// The mask as an operand, with no other lanes set.
    pub fn mask_operand(self, b: &mut Builder) -> Value {
        if self.mask == Value::NONE {
            return Value::NONE;
        }
        let present = b.mask_of(self.lanes);
        let mask = b.and(self.mask, present);
        b.vector(mask)
    }
}
