//! Forms of a kernel that are compiled for one shape of launch, and what decides whether they may be.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What lowered code does that bears on how its work-items can be laid on lanes. The default allows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Habits {
    /// It cannot tell which work-items share its hardware thread: it asks nothing about sub-groups, never waits for
    /// another group, and neither prints nor reports to the checker.
    pub may_be_rearranged: bool,
    /// The work-items of a group may pass each other data: it has a barrier, a fence or local memory.
    pub cooperates: bool,
    /// Its lanes exchange values, so it may count on a small group being a single sub-group.
    pub wants_one_sub_group: bool,
    pub has_loops: bool,
    /// Its instructions, with those in loops counted several times.
    pub work: u32,
    /// The width of the vectors that it seems to work on, from 1 to 16.
    pub vector_width: u32,
    /// A third or more of its work is to load and store vectors of sixteen dwords, or larger ones.
    pub streams_wide_vectors: bool,
    /// A good part of its work is on 64-bit values, each of which takes two 32-bit lanes.
    pub has_long_values: bool,
}

/// A kernel for groups of one size. It sees the launch that the application asked for, whatever it is really given.
///
/// Its real groups have its [`required_work_group_size`](crate::KernelInfo::required_work_group_size), if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The application's local size, or ones where the code does not depend on it.
    pub local: [u32; 3],
    pub arrangement: Arrangement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arrangement {
    /// This many groups, neighbours along `axis`, share a thread of this many lanes. The range stays the same, and a
    /// real group takes [`Variant::local_bytes`] of local memory.
    Packed { axis: u8, groups: u32, lanes: u32 },
    /// Each work-item has a thread to itself, whose lanes hold the elements of its vectors. The range is wider along
    /// the first axis by the size of a real group.
    Spread,
    /// The usual code in threads of this many lanes, whatever that spills. Its groups are the application's.
    Widened { lanes: u32 },
    /// The usual code in threads of fewer lanes, and so in more threads.
    Narrowed { lanes: u32 },
}

/// What a launch needs that a kernel's usual code lacks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Needs {
    /// As if the kernel required it.
    pub sub_group_size: Option<u32>,
    /// The arguments whose buffers are too large for [surfaces](crate::Surface::BYTES_LIMIT).
    pub large_buffers: Vec<u16>,
}

impl Variant {
    /// The most of a group's local memory that lies together, when groups are packed.
    pub const LOCAL_GRAIN: u32 = 8;

    pub fn items(self) -> u32 {
        self.local.iter().product()
    }

    /// The local memory of a real group, if one of the application's takes `bytes`.
    pub fn local_bytes(self, bytes: u64) -> u64 {
        match self.arrangement {
            Arrangement::Packed { groups, .. } => bytes.next_multiple_of(Self::LOCAL_GRAIN.into()) * u64::from(groups),
            Arrangement::Spread | Arrangement::Widened { .. } | Arrangement::Narrowed { .. } => bytes,
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.local;
        match self.arrangement {
            Arrangement::Packed { groups, .. } => write!(f, "{groups} groups of {x}x{y}x{z} to a thread"),
            Arrangement::Spread => write!(f, "a thread for each work-item"),
            Arrangement::Widened { lanes } => write!(f, "widened to {lanes} lanes"),
            Arrangement::Narrowed { lanes } => write!(f, "narrowed to {lanes} lanes"),
        }
    }
}
