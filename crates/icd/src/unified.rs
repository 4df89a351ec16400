//! `cl_intel_unified_shared_memory` and `cl_ext_buffer_device_address`.

use std::ffi::c_void;

use cruller_ir::ArgKind;
use cruller_runtime::device::{DeviceInfo, SharedKind};
use cruller_runtime::{ArgValue, Command, Context, Error, Event, Kernel, Place, Queue, Result, SharedRequest, ensure};
use opencl_sys::*;

use crate::buffer::pattern_of;
use crate::ffi::{Bytes, Events, Handle, HostPointer, In, Info, Out, enqueue, enqueue_or_run, pointed, reply, status};
use crate::memory::check_migration_flags;
use crate::roots::{RootDevice, device_handle};
use crate::watch;

const KINDS: [(SharedKind, cl_unified_shared_memory_type_intel); 3] = [
    (SharedKind::Host, CL_MEM_TYPE_HOST_INTEL),
    (SharedKind::Device, CL_MEM_TYPE_DEVICE_INTEL),
    (SharedKind::Shared, CL_MEM_TYPE_SHARED_INTEL),
];

const PLACEMENTS: u64 = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// The answer to a device query of the extension's. A device without it allows nothing.
pub fn capabilities(info: &DeviceInfo, name: cl_device_info) -> Option<Info> {
    let offered = match name {
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => info.unified_allocations,
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => false,
        _ => return None,
    };
    let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    Some(if offered { access } else { 0 }.into())
}

/// The allocation flags in a list of properties.
fn flags_in(properties: In<cl_mem_properties_intel>, kind: SharedKind) -> Result<u64> {
    let flags = match properties.properties(Error::InvalidProperty)?.0[..] {
        [] | [0] => 0,
        [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0] => flags,
        _ => return Err(Error::InvalidProperty.because("the only property is CL_MEM_ALLOC_FLAGS_INTEL")),
    };
    let allowed = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == SharedKind::Shared { PLACEMENTS } else { 0 };
    ensure(flags & !allowed == 0 && flags & PLACEMENTS != PLACEMENTS, || {
        Error::InvalidProperty.because(format!("the flags {flags:#x} do not suit this kind of allocation"))
    })?;
    Ok(flags)
}

fn allocate(
    kind: SharedKind,
    context: Handle<Context>,
    device: Handle<RootDevice>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    align: u32,
) -> Result<*mut u8> {
    let context = context.get()?;
    let device = (kind == SharedKind::Device || !device.is_null()).then(|| device.device()).transpose()?;
    let request = SharedRequest {
        kind,
        device: device.as_ref(),
        size,
        align: align as usize,
        flags: flags_in(properties, kind)?,
    };
    Ok(std::ptr::with_exposed_provenance_mut(context.allocate_shared(request)?.address()))
}

pub extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    align: u32,
    error: Out<cl_int>,
) -> *mut c_void {
    pointed(error, || allocate(SharedKind::Host, context, Handle::NULL, properties, size, align))
}

pub extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<RootDevice>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    align: u32,
    error: Out<cl_int>,
) -> *mut c_void {
    pointed(error, || allocate(SharedKind::Device, context, device, properties, size, align))
}

pub extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<RootDevice>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    align: u32,
    error: Out<cl_int>,
) -> *mut c_void {
    pointed(error, || allocate(SharedKind::Shared, context, device, properties, size, align))
}

fn free(context: &Context, address: usize) -> Result<()> {
    ensure(address == 0 || context.free_shared(address, &KINDS.map(|(kind, _)| kind)).is_some(), || {
        Error::InvalidValue.because(format!("no unified allocation of this context starts at {address:#x}"))
    })
}

pub extern "C" fn clMemFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    status(|| free(&*context.get()?, pointer.address()))
}

/// Any kernel may reach the allocation through a pointer that it loads, so this waits for them all.
pub extern "C" fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    status(|| {
        let context = context.get()?;
        if context.find_shared(pointer.address()).is_some() {
            watch::finish_all(|| context.settle());
        }
        free(&context, pointer.address())
    })
}

pub extern "C" fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    pointer: HostPointer,
    name: cl_mem_info_intel,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let found = context.get()?.find_shared(pointer.address()).filter(|pointer| pointer.rest() != 0);
        let allocation = found.as_ref().map(|pointer| pointer.allocation());
        let row = KINDS.iter().find(|&&(kind, _)| allocation.is_some_and(|allocation| allocation.kind == kind));
        let allocation = allocation.filter(|_| row.is_some());
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => row.map_or(CL_MEM_TYPE_UNKNOWN_INTEL, |&(_, code)| code).into(),
            CL_MEM_ALLOC_BASE_PTR_INTEL => allocation.map_or(0, |allocation| allocation.address()).into(),
            CL_MEM_ALLOC_SIZE_INTEL => allocation.map_or(0, |allocation| allocation.size()).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => {
                allocation.and_then(|allocation| allocation.device.as_ref()).map_or(Handle::NULL, device_handle).into()
            }
            _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
                allocation.map_or(0, |allocation| allocation.flags).into()
            }
            _ => return Err(Error::InvalidValue),
        })
    })
}

/// Any value is allowed: programs pass pointers just outside an allocation, and ones that the kernel only stores.
fn set_pointer(kernel: Handle<Kernel>, index: u32, address: usize) -> Result<()> {
    let kernel = kernel.get()?;
    let context = kernel.program().context();
    context.require_shared(SharedKind::Device)?;
    let outside = || if address == 0 { ArgValue::Null } else { ArgValue::Address(address as u64) };
    kernel.set_arg(index as usize, context.find_shared(address).map_or_else(outside, ArgValue::Shared))
}

pub extern "C" fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: u32, pointer: HostPointer) -> cl_int {
    status(|| set_pointer(kernel, index, pointer.address()))
}

pub extern "C" fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: u32, address: u64) -> cl_int {
    status(|| {
        ensure(matches!(kernel.get()?.arg(index as usize)?.kind, ArgKind::Buffer(_)), || {
            Error::InvalidArgIndex.because(format!("argument {index} is not a pointer to global memory"))
        })?;
        set_pointer(kernel, index, address as usize)
    })
}

fn place(queue: &Queue, pointer: HostPointer, size: usize) -> Result<Place> {
    ensure(queue.device().info().unified_allocations, || {
        Error::InvalidOperation.because("the device has no unified memory")
    })?;
    Place::maybe_shared(queue.context(), pointer.required(size)?)
}

pub extern "C" fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: HostPointer,
    from: HostPointer,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_MEMCPY_INTEL, blocking, Events(waits, wait_list, event), |queue| {
        Command::copy(queue, place(queue, to, size)?, place(queue, from, size)?)
    })
}

pub extern "C" fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    pointer: HostPointer,
    pattern: Bytes,
    pattern_size: usize,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_MEMFILL_INTEL, Events(waits, wait_list, event), |queue| {
        Command::fill(queue, place(queue, pointer, size)?, pattern_of(&pattern, pattern_size)?)
    })
}

pub extern "C" fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    pointer: HostPointer,
    value: cl_int,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_MEMFILL_INTEL, Events(waits, wait_list, event), |queue| {
        Command::fill(queue, place(queue, pointer, size)?, &[value as u8])
    })
}

/// A hint. Memory that can move does so when it is used.
pub extern "C" fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    pointer: HostPointer,
    size: usize,
    flags: cl_mem_migration_flags,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_MIGRATEMEM_INTEL, Events(waits, wait_list, event), |queue| {
        place(queue, pointer, size)?;
        check_migration_flags(flags).map(|()| Command::empty())
    })
}

/// A hint. The extension defines no advice.
pub extern "C" fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    pointer: HostPointer,
    size: usize,
    _advice: cl_mem_advice_intel,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_MEMADVISE_INTEL, Events(waits, wait_list, event), |queue| {
        place(queue, pointer, size).map(|_| Command::empty())
    })
}
