//! Shared virtual memory.

use std::ffi::c_void;

use cruller_runtime::device::SharedKind;
use cruller_runtime::{
    Command, Context, Error, Event, MapAccess, MemoryFlags, Place, Queue, Result, SharedPointer, SharedRequest, require,
};
use opencl_sys::*;

use crate::buffer::pattern_of;
use crate::ffi::{Bytes, Events, Handle, HostPointer, In, Out, UserData, enqueue, enqueue_or_run, pointed, status};
use crate::memory::check_migration_flags;

/// The queue's context, if its device shares memory.
fn sharing(queue: &Queue) -> Result<&Context> {
    require(queue.device().info().shared_virtual_memory, Error::InvalidOperation).map(|()| &**queue.context())
}

fn find(queue: &Queue, pointer: HostPointer) -> Result<SharedPointer> {
    let pointer = sharing(queue)?.find_shared(pointer.address());
    pointer.filter(|pointer| pointer.host().is_some()).ok_or(Error::InvalidValue)
}

fn place(queue: &Queue, pointer: HostPointer, size: usize) -> Result<Place> {
    Place::maybe_shared(sharing(queue)?, pointer.required(size)?)
}

fn free(context: &Context, address: usize) {
    context.free_shared(address, &[SharedKind::Virtual]);
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    align: u32,
) -> *mut c_void {
    pointed(Out::NULL, || {
        MemoryFlags::new(flags)?;
        require(flags & !(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY) == 0, Error::InvalidValue)?;
        let request = SharedRequest { align: align as usize, ..SharedRequest::new(SharedKind::Virtual, size) };
        Ok(std::ptr::with_exposed_provenance_mut(context.get()?.allocate_shared(request)?.address()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMFree(context: Handle<Context>, pointer: HostPointer) {
    status(|| context.get().map(|context| free(&context, pointer.address())));
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: u32,
    pointers: In<HostPointer>,
    callback: Option<extern "C" fn(Handle<Queue>, u32, *mut usize, UserData)>,
    data: UserData,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_SVM_FREE, Events(waits, wait_list, event), |object| {
        sharing(object)?;
        let context = object.context().clone();
        let mut addresses: Vec<_> = pointers.optional_list(count)?.map(HostPointer::address).collect();
        Ok(Command::call(move || match callback {
            Some(callback) => callback(queue, count, addresses.as_mut_ptr(), data),
            None => addresses.into_iter().for_each(|address| free(&context, address)),
        }))
    })
}

pub fn copy(queue: &Queue, from: HostPointer, to: HostPointer, size: usize) -> Result<Command> {
    Command::copy(queue, place(queue, to, size)?, place(queue, from, size)?)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: HostPointer,
    from: HostPointer,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_SVM_MEMCPY, blocking, Events(waits, wait_list, event), |queue| {
        copy(queue, from, to, size)
    })
}

pub fn fill(
    queue: &Queue,
    pointer: HostPointer,
    size: usize,
    (pattern, pattern_size): (Bytes, usize),
) -> Result<Command> {
    Command::fill(queue, place(queue, pointer, size)?, pattern_of(&pattern, pattern_size)?)
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    pointer: HostPointer,
    pattern: Bytes,
    pattern_size: usize,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_SVM_MEMFILL, Events(waits, wait_list, event), |queue| {
        fill(queue, pointer, size, (pattern, pattern_size))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: usize,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue_or_run(queue, CL_COMMAND_SVM_MAP, blocking, Events(waits, wait_list, event), |queue| {
        let pointer = find(queue, pointer)?;
        Command::map_shared(pointer, size, MapAccess::new(flags)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    pointer: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_SVM_UNMAP, Events(waits, wait_list, event), |queue| {
        find(queue, pointer).map(Command::unmap_shared)
    })
}

/// Every device works on the host's bytes, so nothing moves.
#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: u32,
    pointers: In<HostPointer>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_SVM_MIGRATE_MEM, Events(waits, wait_list, event), |queue| {
        for (index, pointer) in pointers.list(count)?.enumerate() {
            require(sizes.at(index).unwrap_or(0) <= find(queue, pointer)?.rest(), Error::InvalidValue)?;
        }
        check_migration_flags(flags).map(|()| Command::empty())
    })
}
