//! What the driver tells the checker of a launch.

use std::ops::Range;
use std::sync::Arc;

use cruller_runtime::Realm;
use cruller_runtime::device::{ChannelType, NdRange};

use crate::Contents;

/// What the driver knows of a launch. Addresses are the GPU's.
pub struct Scene {
    pub range: NdRange,
    pub sub_group_size: u32,
    pub args: Vec<Argument>,
    /// The address of the program's variables.
    pub data: u64,
    /// Shared allocations that loaded pointers may reach.
    pub indirect: Vec<Range<u64>>,
}

pub enum Argument {
    /// A value or a sampler.
    Plain,
    Null,
    Buffer {
        /// All the memory that this is part of, as other arguments may be.
        allocation: Range<u64>,
        bytes: Range<u64>,
        pointer: u64,
        /// Where the host sees the allocation.
        host: usize,
        readable: bool,
        writable: bool,
        /// Of the whole allocation, if it is followed.
        contents: Option<Arc<Contents>>,
    },
    /// Its part of local memory.
    Local(Range<u64>),
    Image {
        address: u64,
        realm: Realm,
        size: [usize; 3],
        channel_type: ChannelType,
        /// If it is followed. An image is set as a whole, by its first write.
        contents: Option<Arc<Contents>>,
    },
}
