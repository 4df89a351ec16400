//! One GPU: what it is, and the way to it.

use cruller_hw::Part;
use cruller_hw::state::SurfaceState;
use cruller_runtime::device::{Failure, reclaiming};

use crate::buffer::Buffer;
use crate::transport::{Capabilities, Object, PAGE, Purpose, Transport};

/// The largest buffer that is a surface: whole pages whose every offset is a positive `int`.
pub(crate) const MAX_SURFACE: u64 = SurfaceState::MAX_RAW_BYTES - PAGE as u64;

pub(crate) struct Gpu {
    pub part: Part,
    pub transport: Box<dyn Transport>,
    pub capabilities: Capabilities,
}

impl Gpu {
    pub fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        reclaiming(|| self.transport.allocate(size, purpose))
    }

    pub fn allocate_buffer(&self, size: usize) -> Result<Buffer, Failure> {
        let object = self.allocate(size.next_multiple_of(4), Purpose::Data)?;
        Ok(Buffer::new(object, size))
    }
}
