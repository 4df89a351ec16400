//! What buffers and images have in common.

use std::sync::Arc;

use cruller_runtime::{Command, Direction, Error, Event, MapAccess, Mapped, Memory, Queue, Result, require};
use opencl_sys::*;

use crate::ffi::{
    Events, Handle, HostPointer, In, Info, Notify, Out, UserData, counted, enqueue, kept, reply, status, submit,
};
use crate::image_format::type_of;
use crate::sharing::va;

counted!(Memory, clRetainMemObject, clReleaseMemObject);

/// Enqueues a map, and gives its pointer.
pub fn map(
    queue: Handle<Queue>,
    command_type: cl_command_type,
    memory: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    events: Events,
    part: impl FnOnce(&Memory) -> Result<Mapped>,
) -> Result<*mut u8> {
    let mut mapped = None;
    let submitted = submit(queue, command_type, blocking, events, |queue| {
        let memory = memory.get()?;
        let (command, bytes) = Command::map(queue, &memory, part(&memory)?, MapAccess::new(flags)?)?;
        mapped = Some((memory, bytes));
        Ok(command)
    });
    if let (Err(_), Some((memory, bytes))) = (&submitted, &mapped) {
        memory.forget_mapping(bytes.address());
    }
    submitted.map(|()| mapped.map_or(std::ptr::null_mut(), |(_, bytes)| bytes.as_ptr()))
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    require(flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0, Error::InvalidValue)
}

/// Answers `CL_MEM_DEVICE_ADDRESS_EXT`.
fn device_addresses(memory: &Arc<Memory>) -> Result<Info> {
    let whole = memory.parent().unwrap_or(memory);
    let is_asked_for = kept(whole).get(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT).is_some_and(|value| value != 0);
    let address = memory.address().filter(|_| is_asked_for && memory.as_image().is_none()).ok_or_else(|| {
        Error::InvalidOperation.because("the buffer was not made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")
    })?;
    Ok(Info::list(memory.context().devices().iter().map(|_| address as u64)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let memory = memory.get()?;
        Ok(match name {
            CL_MEM_TYPE if memory.as_pipe().is_some() => CL_MEM_OBJECT_PIPE.into(),
            CL_MEM_TYPE => memory.as_image().map_or(CL_MEM_OBJECT_BUFFER, |image| type_of(image.shape.kind)).into(),
            CL_MEM_FLAGS => memory.flags().bits().into(),
            CL_MEM_SIZE => memory.size().into(),
            CL_MEM_HOST_PTR => memory.host().map_or(0, |host| host.address()).into(),
            CL_MEM_MAP_COUNT => (memory.map_count() as u32).into(),
            CL_MEM_REFERENCE_COUNT => Handle::references(&memory).into(),
            CL_MEM_CONTEXT => Handle::of(memory.context()).into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent().map_or(Handle::NULL, Handle::of).into(),
            CL_MEM_OFFSET => memory.offset().into(),
            CL_MEM_USES_SVM_POINTER => memory.uses_shared_memory().into(),
            CL_MEM_DEVICE_ADDRESS_EXT => device_addresses(&memory)?,
            va::MEMORY_SURFACE => va::plane_of(&memory)?.pointer.into(),
            CL_MEM_PROPERTIES => kept(&memory).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Notify<Handle<Memory>>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (object, callback) = (memory.get()?, callback.ok_or(Error::InvalidValue)?);
        object.on_destroy(move || callback(memory, data));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: HostPointer,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, Events(waits, wait_list, event), |queue| {
        Command::unmap(queue, &memory.get()?, pointer.address())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: u32,
    objects: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, Events(waits, wait_list, event), |queue| {
        let objects = objects.list(count)?.map(Handle::get).collect::<Result<Vec<_>>>()?;
        check_migration_flags(flags)?;
        let direction = if flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 { Direction::ToHost } else { Direction::ToDevice };
        Command::migrate(queue, &objects, direction)
    })
}
