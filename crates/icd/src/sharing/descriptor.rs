//! Beignet's calls for dma-buf descriptors, and for the global names that libva once gave its surfaces.

use std::ffi::c_int;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::sync::Arc;

use cruller_runtime::device::{ForeignImage, ImageKind, ImageShape};
use cruller_runtime::{Context, Error, Memory, MemoryFlags, Result, require};
use opencl_sys::*;

use super::borrow;
use crate::ffi::{Handle, In, Out, created, status};
use crate::image_format::known_format;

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

/// `cl_libva_image`, but for the reserved words at its end.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct NamedImage {
    name: u32,
    offset: u32,
    width: u32,
    height: u32,
    format: cl_image_format,
    row_pitch: u32,
}

pub extern "C" fn clCreateBufferFromFdINTEL(
    context: Handle<Context>,
    import: In<BufferImport>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let (context, import) = (context.get()?, import.required()?);
        let size = import.size.try_into().map_err(|_| Error::InvalidBufferSize)?;
        Memory::foreign_buffer(&context, MemoryFlags::default(), borrow(&import.descriptor)?, size)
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
        let ImageImport { descriptor, format, offset, width, height, row_pitch, .. } = import;
        image_in(&context, borrow(&descriptor)?, format, [width, height], offset, row_pitch)
    })
}

fn image_in(
    context: &Arc<Context>,
    descriptor: BorrowedFd<'_>,
    format: cl_image_format,
    [width, height]: [u32; 2],
    offset: u32,
    row_pitch: u32,
) -> Result<Arc<Memory>> {
    let size = [width as usize, height as usize, 1];
    let shape = ImageShape { kind: ImageKind::D2, format: known_format(format)?, size };
    let pixels = ForeignImage { descriptor, offset: offset as usize, row_pitch: row_pitch as usize, modifier: None };
    Memory::foreign_image(context, MemoryFlags::default(), shape, &pixels)
}

pub extern "C" fn clCreateBufferFromLibvaIntel(
    context: Handle<Context>,
    name: u32,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let context = context.get()?;
        let mut file = File::from(context.open_name(name)?);
        let size = file.seek(SeekFrom::End(0)).or(Err(Error::InvalidValue))?;
        Memory::foreign_buffer(&context, MemoryFlags::default(), file.as_fd(), size as usize)
    })
}

pub extern "C" fn clCreateImageFromLibvaIntel(
    context: Handle<Context>,
    image: In<NamedImage>,
    error: Out<cl_int>,
) -> Handle<Memory> {
    created(error, || {
        let (context, NamedImage { name, offset, width, height, format, row_pitch }) =
            (context.get()?, image.required()?);
        image_in(&context, context.open_name(name)?.as_fd(), format, [width, height], offset, row_pitch)
    })
}

/// The descriptor is the caller's to close.
pub extern "C" fn clGetMemObjectFdIntel(
    context: Handle<Context>,
    memory: Handle<Memory>,
    descriptor: Out<c_int>,
) -> cl_int {
    status(|| {
        let (context, memory) = (context.get()?, memory.get()?);
        require(Arc::ptr_eq(&context, memory.context()), Error::InvalidContext)?;
        require(!descriptor.is_null(), Error::InvalidValue)?;
        descriptor.set(memory.export()?.into_raw_fd());
        Ok(())
    })
}
