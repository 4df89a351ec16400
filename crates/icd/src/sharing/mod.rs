//! Sharing memory with video tools: Beignet's calls for dma-buf descriptors, and VA-API surfaces.

mod libva;
pub mod va;

use std::ffi::c_int;
use std::os::fd::BorrowedFd;

use cruller_runtime::device::{ForeignImage, ImageKind, ImageShape};
use cruller_runtime::{Context, Error, Memory, MemoryFlags, Result, require};
use opencl_sys::*;

use crate::entry::created;
use crate::handle::Handle;
use crate::image::known_format;
use crate::pointer::{In, Out};

/// `cl_import_buffer_info_intel` of Beignet's `cl_intel.h`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BufferImport {
    descriptor: c_int,
    size: c_int,
}

/// `cl_import_image_info_intel`. The size is not needed, as the descriptor knows its own.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ImageImport {
    descriptor: c_int,
    _size: c_int,
    image_type: cl_mem_object_type,
    format: cl_image_format,
    offset: u32,
    width: u32,
    height: u32,
    row_pitch: u32,
}

fn borrow(descriptor: &c_int) -> Result<BorrowedFd<'_>> {
    require(*descriptor >= 0, Error::InvalidValue)?;
    // SAFETY: the caller keeps its descriptor open during the call. One that is not open fails its first system call.
    Ok(unsafe { BorrowedFd::borrow_raw(*descriptor) })
}

pub extern "C" fn clCreateBufferFromFdINTEL(
    context: Handle<Context>,
    import: In<BufferImport>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let (context, import) = (context.get()?, import.required()?);
        let size = import.size.try_into().map_err(|_| Error::InvalidBufferSize)?;
        Memory::foreign_buffer(&context, borrow(&import.descriptor)?, size)
    })
}

pub extern "C" fn clCreateImageFromFdINTEL(
    context: Handle<Context>,
    import: In<ImageImport>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let (context, import) = (context.get()?, import.required()?);
        require(import.image_type == CL_MEM_OBJECT_IMAGE2D, Error::InvalidImageDescriptor)?;
        let size = [import.width as usize, import.height as usize, 1];
        let shape = ImageShape { kind: ImageKind::D2, format: known_format(import.format)?, size };
        let (offset, row_pitch) = (import.offset as usize, import.row_pitch as usize);
        let pixels = ForeignImage { descriptor: borrow(&import.descriptor)?, offset, row_pitch, modifier: None };
        Memory::foreign_image(&context, MemoryFlags::default(), shape, &pixels)
    })
}
