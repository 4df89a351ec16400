//! What is known of a launch before it runs.

use cruller_ir::Site;
use cruller_runtime::device::NdRange;

use super::objects::Objects;
use crate::Subject;

pub(super) struct Launch {
    pub subject: Subject,
    pub sites: Vec<Site>,
    pub range: NdRange,
    pub sub_group_size: u32,
    pub objects: Objects,
}

impl Launch {
    #[inline]
    pub fn site(&self, index: u32) -> Site {
        self.sites[index as usize]
    }

    pub fn group_counts(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.range.global[axis].div_ceil(self.range.local[axis]))
    }

    /// A group at the far edge of the range may be smaller than the others.
    pub fn group_size(&self, id: [usize; 3]) -> [usize; 3] {
        let NdRange { global, local, .. } = self.range;
        std::array::from_fn(|axis| local[axis].min(global[axis] - id[axis] * local[axis]))
    }
}
