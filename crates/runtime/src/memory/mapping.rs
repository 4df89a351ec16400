//! The parts of a memory object that the host has mapped.

use opencl_sys as cl;

use super::MemoryFlags;
use crate::device::{Layout, Region};
use crate::{Error, HostMemory, Result, ensure};

/// A valid set of `CL_MAP_` flags.
#[derive(Clone, Copy)]
pub struct MapAccess(u64);

impl MapAccess {
    pub fn new(bits: u64) -> Result<MapAccess> {
        // Programs add the plain flag to the one that implies it, and Intel's driver lets them.
        let bits = if bits & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0 { bits & !cl::CL_MAP_WRITE } else { bits };
        let valid = bits == cl::CL_MAP_WRITE_INVALIDATE_REGION || bits & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0;
        ensure(valid, || {
            let fix = "pass CL_MAP_READ, CL_MAP_WRITE or both, or CL_MAP_WRITE_INVALIDATE_REGION alone";
            Error::InvalidValue.because(format!("the flags {bits:#x} are no kind of map")).fix(fix)
        })?;
        Ok(MapAccess(bits))
    }

    pub(crate) fn keeps_contents(self) -> bool {
        self.0 != cl::CL_MAP_WRITE_INVALIDATE_REGION
    }

    /// No flags at all is taken as reading and writing.
    pub(crate) fn writes(self) -> bool {
        self.0 != cl::CL_MAP_READ
    }

    /// Whether an object with these flags may be mapped so.
    pub(crate) fn is_allowed_by(self, flags: MemoryFlags) -> bool {
        (self.0 & cl::CL_MAP_READ == 0 || flags.host_reads()) && (self.0 & !cl::CL_MAP_READ == 0 || flags.host_writes())
    }
}

/// The part of an object that is mapped: a range of bytes, or a box of pixels.
#[derive(Clone, Copy)]
pub enum Mapped {
    Bytes { offset: usize, size: usize },
    Pixels(Region),
}

/// One map that has not been undone.
#[derive(Clone)]
pub(crate) struct Mapping {
    pub part: Mapped,
    pub access: MapAccess,
    /// Where the whole object is mapped, and the part's place in that.
    pub target: HostMemory,
    pub layout: Layout,
    /// Whether the target is the device's own view, so that nothing has to be copied.
    pub direct: bool,
}

impl Mapping {
    pub fn address(&self) -> usize {
        self.target.address() + self.layout.offset
    }
}
