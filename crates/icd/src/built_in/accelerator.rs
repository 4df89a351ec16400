//! `cl_intel_accelerator`: the settings of a built-in kernel, as an object.

use std::sync::Arc;

use cruller_runtime::{Attachment, Context, Error, Object, require};
use opencl_sys::*;

use super::motion::Search;
use crate::entry::{created, status};
use crate::handle::{Handle, Kind};
use crate::info::{Info, reply};
use crate::pointer::{Bytes, Out};

const MOTION_ESTIMATION: u32 = CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL;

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
