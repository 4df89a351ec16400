//! What an access reaches, and what a fence orders.

use serde::{Deserialize, Serialize};

use crate::named_enum::named_enum;

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Surface {
    /// The address is a pointer, whose type gives the space. Everything has this until pointers are lowered.
    Pointer,
    /// Anywhere in global memory. The address is a `size_t`; for all the surfaces below it is an `i32` offset.
    Flat,
    /// The buffer of this kernel argument.
    Arg(u16),
    /// The program's [`ProgramData`](crate::ProgramData).
    Data,
    Printf,
    Local,
    /// The work-item's own memory.
    Private,
    /// One of the work-item's [`KernelInfo::arrays`](crate::KernelInfo::arrays), which nothing else reaches.
    Array(u16),
    /// No memory: every active lane's store goes to the checker, as [`Checks`](crate::Checks) describes.
    Probe,
}

impl Surface {
    /// A surface is smaller than this, so that every offset in it is a positive `i32`.
    pub const BYTES_LIMIT: u64 = 1 << 31;

    /// Whether each work-item has one of its own.
    pub fn is_private(self) -> bool {
        matches!(self, Surface::Private | Surface::Array(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub surface: Surface,
    /// The address is a multiple of this power of two. It may be below the size of the values, as in packed structs.
    pub align: u16,
    /// Happens exactly as written, and sees other work-items' writes.
    pub volatile: bool,
}

impl Access {
    /// No access relies on more: it is the size of the largest vector.
    pub const MOST_ALIGN: u32 = 128;

    /// A plain access through a pointer.
    pub fn aligned(align: u32) -> Access {
        Access { surface: Surface::Pointer, align: align.clamp(1, Access::MOST_ALIGN) as u16, volatile: false }
    }
}

named_enum! {
    Scope { SubGroup = "sub_group", WorkGroup = "work_group", Device = "device", }
}

/// Which memory a fence orders, and for whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence {
    pub local: bool,
    pub global: bool,
    pub image: bool,
    pub scope: Scope,
}
