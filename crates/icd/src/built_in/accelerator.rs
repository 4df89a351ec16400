//! `cl_intel_accelerator`: the settings of a built-in kernel, as an object.

use std::sync::Arc;

use cruller_runtime::{Attachment, Context, Error, Object, require};
use opencl_sys::*;

use crate::ffi::{Bytes, Handle, Info, Kind, Out, created, reply, status};

const MOTION_ESTIMATION: u32 = CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL;

/// `Search` of `motion.cl`.
#[derive(Clone, Copy)]
pub struct Search {
    block_side: u32,
    /// In quarters of a pixel.
    finest_step: u32,
    is_haar: bool,
    radius: [u32; 2],
}

impl Search {
    /// From the fields of a `cl_motion_estimation_desc_intel`.
    pub fn new([block_type, subpixel_mode, adjustment, path]: [u32; 4]) -> Option<Search> {
        Some(Search {
            block_side: *[16, 8, 4].get(block_type as usize)?,
            finest_step: *[4, 2, 1].get(subpixel_mode as usize)?,
            is_haar: *[false, true].get(adjustment as usize)?,
            radius: [(0, [2, 2]), (1, [4, 4]), (5, [16, 12])].iter().find(|row| row.0 == path)?.1,
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.block_side, self.finest_step, self.is_haar.into(), self.radius[0], self.radius[1]]
            .map(u32::to_le_bytes)
            .concat()
    }

    pub fn block_side_in(bytes: &[u8]) -> Option<usize> {
        Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
    }
}

pub struct Accelerator {
    /// `cl_motion_estimation_desc_intel`.
    descriptor: [u32; 4],
    pub search: Search,
    attachment: Attachment,
    pub context: Arc<Context>,
}

impl Object for Accelerator {
    fn attachment(&self) -> &Attachment {
        &self.attachment
    }
}

impl Kind for Accelerator {
    const INVALID: Error = Error::Extension(CL_INVALID_ACCELERATOR_INTEL);
    const NOUN: &str = "accelerator";
    type Kept = ();
}

pub extern "C" fn clCreateAcceleratorINTEL(
    context: Handle<Context>,
    kind: u32,
    size: usize,
    descriptor: Bytes,
    error: Out<cl_int>,
) -> Handle<Accelerator> {
    created(error, || {
        let context = context.get()?;
        require(kind == MOTION_ESTIMATION, Error::Extension(CL_INVALID_ACCELERATOR_TYPE_INTEL))?;
        let invalid = Error::Extension(CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL);
        require(size == size_of::<[u32; 4]>(), invalid.clone())?;
        let descriptor = descriptor.cast().get().ok_or(invalid.clone())?;
        let search = Search::new(descriptor).ok_or(invalid)?;
        Ok(Arc::new(Accelerator { descriptor, search, attachment: Attachment::new(), context }))
    })
}

pub extern "C" fn clRetainAcceleratorINTEL(accelerator: Handle<Accelerator>) -> cl_int {
    status(|| accelerator.retain())
}

pub extern "C" fn clReleaseAcceleratorINTEL(accelerator: Handle<Accelerator>) -> cl_int {
    status(|| accelerator.release())
}

pub extern "C" fn clGetAcceleratorInfoINTEL(
    accelerator: Handle<Accelerator>,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let accelerator = accelerator.get()?;
        Ok(match name {
            CL_ACCELERATOR_DESCRIPTOR_INTEL => Info::list(accelerator.descriptor),
            CL_ACCELERATOR_REFERENCE_COUNT_INTEL => Handle::references(&accelerator).into(),
            CL_ACCELERATOR_CONTEXT_INTEL => Handle::of(&accelerator.context).into(),
            CL_ACCELERATOR_TYPE_INTEL => MOTION_ESTIMATION.into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}
