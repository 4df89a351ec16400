//! The values that the driver hands to every thread of a launch.

use serde::{Deserialize, Serialize};

use crate::isa::GRF_BYTES;

/// Bytes for the driver to fill. Those that no field covers are never read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// A multiple of the size of a register.
    pub size: u32,
    pub fields: Vec<Field>,
}

impl Block {
    pub fn registers(&self) -> u32 {
        self.size / GRF_BYTES
    }
}

/// One value in a [`Block`]. A number is little-endian and takes `size` bytes: 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub offset: u32,
    pub size: u32,
    pub source: Source,
}

/// Where a field's value comes from. A `u8` is a dimension, and a `u16` an argument's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// The field's size in bytes of a by-value argument, from byte `start` of it.
    ArgBytes {
        arg: u16,
        start: u32,
    },
    /// The flat address that the kernel sees: for an argument, the pointer itself, which may be null.
    Address(Buffer),
    /// Where a buffer argument starts in its surface, or a `local` argument in local memory.
    ArgOffset(u16),
    /// Of the groups of this dispatch. Smaller groups at the edge of the range take dispatches of their own.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    NumGroups(u8),
    /// The id of this dispatch's first group. Only kernels that [take it](super::takes_group_offset) ask for it.
    GroupOffset(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    WorkDim,
    Image(u16, ImageProperty),
    /// The `CLK_` bits of a sampler argument.
    SamplerBits(u16),
    /// For [large private memory](super::has_large_private): how far a thread's share moves with each step of its
    /// thread id (0), of its group's id in the dispatch (1 to 3), and of its first lane's local id (4 to 6).
    PrivateStride(u8),
    /// This number, for instructions that take no immediate.
    Constant(u64),
}

/// A buffer that a kernel can reach by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Buffer {
    Arg(u16),
    /// The program's `constant` and `global` variables.
    Data,
    Printf,
}

/// The order and the data type are OpenCL's `CL_` numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageProperty {
    Width,
    Height,
    Depth,
    ArraySize,
    ChannelOrder,
    ChannelDataType,
}
