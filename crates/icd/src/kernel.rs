//! Kernels and launches.

use std::sync::Arc;

use cruller_ir::{ArgInfo, ArgKind, ArgRole, ImageAccess, Space};
use cruller_runtime::device::SharedKind;
use cruller_runtime::{
    ArgValue, Command, Compiled, DeviceQueue, Error, Event, Kernel, Memory, Program, Queue, Result, Sampler, WorkSize,
    ensure, require,
};
use opencl_sys::*;
use smallvec::{SmallVec, smallvec};

use crate::built_in::{self, motion};
use crate::ffi::{
    Bytes, Events, Handle, HostPointer, In, Info, Out, counted, created, enqueue, null_pointer, reply, status,
};
use crate::roots::RootDevice;
use crate::watch;

counted!(Kernel, clRetainKernel, clReleaseKernel);

#[unsafe(no_mangle)]
pub extern "C" fn clCreateKernel(program: Handle<Program>, name: Bytes, error: Out<cl_int>) -> Handle<Kernel> {
    created(error, || Kernel::new(&program.get()?, &name.text().ok_or_else(null_pointer)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: u32,
    kernels: Out<Handle<Kernel>>,
    count: Out<u32>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let all = program.kernel_names()?.into_iter().map(|name| Kernel::new(&program, &name));
        let all =
            all.filter(|made| !matches!(made, Err(Error::InvalidKernelDefinition))).collect::<Result<Vec<_>>>()?;
        if !kernels.is_null() {
            require(all.len() <= room as usize, Error::InvalidValue)?;
            kernels.set_all(&all.iter().map(Handle::give).collect::<Vec<_>>());
        }
        count.set(all.len() as u32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, error: Out<cl_int>) -> Handle<Kernel> {
    created(error, || Ok(kernel.get()?.duplicate()))
}

fn arg_of(kernel: &Kernel, index: u32) -> Result<&ArgInfo> {
    kernel.arg(index as usize)
}

/// The handle that an argument's value points to. No value counts as a null handle.
fn handle_in<T>(value: Bytes, size: usize) -> Result<Handle<T>> {
    ensure(size == size_of::<Handle<T>>(), || {
        let error = Error::InvalidArgSize.because(format!("it takes a handle, but is given {size} bytes"));
        error.fix("pass the size of the handle, as in sizeof(cl_mem), and the handle's address")
    })?;
    Ok(value.cast().get().unwrap_or(Handle::NULL))
}

fn bytes_in(value: &Bytes, size: usize, wanted: u32) -> Result<&[u8]> {
    ensure(!value.is_null(), || Error::InvalidArgValue.because("the pointer to its value is null"))?;
    value.get(size).filter(|_| size == wanted as usize).ok_or_else(|| {
        let error = Error::InvalidArgSize.because(format!("it has {wanted} bytes, but is given {size}"));
        error.fix("pass a variable of the matching cl_ type, and its sizeof")
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArg(kernel: Handle<Kernel>, index: u32, size: usize, value: Bytes) -> cl_int {
    status(|| set_arg(&*kernel.get()?, index, size, value))
}

pub fn set_arg(kernel: &Kernel, index: u32, size: usize, value: Bytes) -> Result<()> {
    let set = |value| kernel.set_arg(index as usize, value);
    let blame = |error| kernel.blame_arg(index as usize, error);
    let memory = || handle_in::<Memory>(value, size).map_err(blame);
    let arg = arg_of(kernel, index)?;
    match arg.kind {
        _ if index == motion::ACCELERATOR && motion::is(kernel) => {
            motion::set_accelerator(kernel, handle_in(value, size)?)
        }
        _ if arg.role == ArgRole::Queue => {
            let queue =
                handle_in::<DeviceQueue>(value, size).and_then(|queue| queue.get().or(Err(Error::InvalidDeviceQueue)));
            set(ArgValue::Queue(&queue.map_err(blame)?))
        }
        ArgKind::Value { size: wanted, .. } | ArgKind::Aggregate { size: wanted, .. } => {
            set(ArgValue::Bytes(bytes_in(&value, size, wanted).map_err(blame)?))
        }
        ArgKind::Local { .. } if value.is_null() => set(ArgValue::Local(size)),
        ArgKind::Local { .. } => Err(blame(
            Error::InvalidArgValue.because("local memory is given a value").fix("pass its size in bytes, and NULL"),
        )),
        ArgKind::Buffer(_) => match memory()? {
            buffer if buffer.is_null() => set(ArgValue::Null),
            buffer => set(ArgValue::Memory(&buffer.get().map_err(blame)?)),
        },
        ArgKind::Image { .. } => set(ArgValue::Memory(&memory()?.get().map_err(blame)?)),
        ArgKind::Sampler => {
            set(ArgValue::Sampler(&*handle_in::<Sampler>(value, size).and_then(Handle::get).map_err(blame)?))
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: u32, pointer: HostPointer) -> cl_int {
    status(|| set_shared_arg(&*kernel.get()?, index, pointer.address()))
}

pub fn set_shared_arg(kernel: &Kernel, index: u32, address: usize) -> Result<()> {
    kernel.program().context().require_shared(SharedKind::Virtual)?;
    arg_of(kernel, index)?;
    let value = match address {
        0 => ArgValue::Null,
        address => ArgValue::Shared(kernel.program().context().find_shared(address).ok_or_else(|| {
            let reason = format!("the pointer for argument {index} is in no shared allocation of the context");
            Error::InvalidArgValue.because(reason).fix("allocate the memory with clSVMAlloc")
        })?),
    };
    kernel.set_arg(index as usize, value)
}

/// A kernel reaches all the shared memory of its context, whatever it is told here.
#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: Bytes,
) -> cl_int {
    status(|| set_exec_info(&*kernel.get()?, name, size, value))
}

pub fn set_exec_info(kernel: &Kernel, name: cl_kernel_exec_info, size: usize, value: Bytes) -> Result<()> {
    let context = kernel.program().context();
    let is_virtual = matches!(name, CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
    context.require_shared(if is_virtual { SharedKind::Virtual } else { SharedKind::Device })?;
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT
            if size.is_multiple_of(size_of::<usize>()) =>
        {
            require(size == 0 || !value.is_null(), Error::InvalidValue)?;
            let addresses = value.cast::<usize>().array(size / size_of::<usize>()).into_iter().flatten();
            let found: Vec<_> = addresses.filter(|&address| address != 0).map(|at| context.find_shared(at)).collect();
            let allows_any = name == CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL;
            require(allows_any || found.iter().all(Option::is_some), Error::InvalidValue)?;
            kernel.set_indirect(found.into_iter().flatten().collect());
            Ok(())
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL
            if size == size_of::<cl_bool>() =>
        {
            value.cast::<cl_bool>().required().map(drop)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
            require(value.cast::<cl_bool>().required()? == CL_FALSE, Error::InvalidOperation)
        }
        _ => Err(Error::InvalidValue),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => kernel.info().name.as_str().into(),
            CL_KERNEL_NUM_ARGS => (kernel.info().given_args().len() as u32).into(),
            CL_KERNEL_REFERENCE_COUNT => Handle::references(&kernel).into(),
            CL_KERNEL_CONTEXT => Handle::of(kernel.program().context()).into(),
            CL_KERNEL_PROGRAM => Handle::of(kernel.program()).into(),
            CL_KERNEL_ATTRIBUTES => kernel.info().attributes.as_str().into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

fn access_qualifier(arg: &ArgInfo) -> cl_kernel_arg_access_qualifier {
    let ((ArgKind::Image { access, .. }, _) | (_, ArgRole::Pipe(access))) = (arg.kind, arg.role) else {
        return CL_KERNEL_ARG_ACCESS_NONE;
    };
    match access {
        ImageAccess::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
        ImageAccess::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        ImageAccess::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
    }
}

fn type_qualifiers(arg: &ArgInfo) -> cl_bitfield {
    if let ArgRole::Pipe(_) = arg.role {
        return CL_KERNEL_ARG_TYPE_PIPE.into();
    }
    let is_pointer = matches!(arg.kind, ArgKind::Buffer(_) | ArgKind::Local { .. });
    let qualifiers = [
        (arg.qualifiers.is_const || arg.kind == ArgKind::Buffer(Space::Constant), CL_KERNEL_ARG_TYPE_CONST),
        (arg.qualifiers.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
        (arg.qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
    ];
    qualifiers.iter().filter(|(given, _)| *given && is_pointer).map(|&(_, bit)| cl_bitfield::from(bit)).sum()
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: u32,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let arg = arg_of(&kernel, index)?;
        require(kernel.program().keeps_arg_info(), Error::ArgInfoNotAvailable)?;
        Ok(match name {
            CL_KERNEL_ARG_NAME => arg.name.as_str().into(),
            CL_KERNEL_ARG_TYPE_NAME => arg.type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => type_qualifiers(arg).into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match arg.kind {
                ArgKind::Buffer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgKind::Buffer(_) | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ArgKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => access_qualifier(arg).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}

fn compiled_on(kernel: &Kernel, device: Handle<RootDevice>) -> Result<&Arc<Compiled>> {
    kernel.compiled((!device.is_null()).then(|| device.device()).transpose()?.as_ref())
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<RootDevice>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let compiled = compiled_on(&kernel, device)?;
        let limits = compiled.limits();
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => compiled.max_work_group_size().into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(compiled.required_size().unwrap_or_default()),
            CL_KERNEL_GLOBAL_WORK_SIZE => {
                Info::list(built_in::of(&kernel).ok_or(Error::InvalidValue)?.largest_global_size)
            }
            CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_memory(compiled).into(),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits.sub_group_size.into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => limits.private_size.into(),
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => {
                limits.private_size.saturating_sub(compiled.info().private_size.into()).into()
            }
            _ => return Err(Error::InvalidValue),
        })
    })
}

/// How many `size_t` make `bytes`, if that is a number of dimensions.
fn dimensions_in(bytes: usize) -> Result<usize> {
    (1..=3).find(|dimensions| dimensions * size_of::<usize>() == bytes).ok_or(Error::InvalidValue)
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<RootDevice>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<usize>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let kernel = kernel.get()?;
        let compiled = compiled_on(&kernel, device)?;
        let items = || Ok::<_, Error>(input.list(dimensions_in(input_size)? as u32)?.fold(1, usize::saturating_mul));
        Ok(match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => compiled.sub_group_size(items()?).into(),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => compiled.sub_group_count(items()?).into(),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT if input_size == size_of::<usize>() => {
                let dimensions = if value.is_null() && room == 0 { 3 } else { dimensions_in(room)? };
                let local = compiled.size_for_sub_groups(input.required()?);
                let local = local.filter(|local| local[dimensions..].iter().all(|&size| size == 1));
                Info::list(local.unwrap_or_default().into_iter().take(dimensions))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => compiled.sub_group_count(compiled.limits().max_work_group_size).into(),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => (compiled.info().required_sub_groups.unwrap_or(0) as usize).into(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                (compiled.info().required_sub_group_size.unwrap_or(0) as usize).into()
            }
            _ => return Err(Error::InvalidValue),
        })
    })
}

/// Reads a launch's sizes for `then`. Since OpenCL 2.1, no global size means an empty range.
pub fn with_sizes<T>(
    dimensions: u32,
    [offset, global, local]: [In<usize>; 3],
    then: impl FnOnce(WorkSize) -> Result<T>,
) -> Result<T> {
    ensure((1..=3).contains(&dimensions), || {
        Error::InvalidWorkDimension.because(format!("the range has {dimensions} dimensions, and must have 1 to 3"))
    })?;
    let read = |sizes: In<usize>| sizes.array(dimensions as usize).map(SmallVec::<[usize; 3]>::from_iter);
    let global = read(global).unwrap_or_else(|| smallvec![0; dimensions as usize]);
    then(WorkSize { global: &global, local: read(local).as_deref(), offset: read(offset).as_deref() })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_NDRANGE_KERNEL, Events(waits, wait_list, event), |queue| {
        let kernel = kernel.get()?;
        if global.is_null() {
            watch::report_missing_range();
        }
        with_sizes(dimensions, [offset, global, local], |size| {
            if motion::is(&kernel) {
                motion::launch(queue, &kernel, size)
            } else {
                Command::launch(queue, &kernel, size)
            }
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    waits: u32,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue(queue, CL_COMMAND_TASK, Events(waits, wait_list, event), |queue| {
        Command::launch(queue, &*kernel.get()?, WorkSize { global: &[1], local: Some(&[1]), offset: None })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    suggested: Out<usize>,
) -> cl_int {
    status(|| {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        let range = with_sizes(dimensions, [offset, global, In::NULL], |size| kernel.range_on(&queue, size))?;
        require(!range.global.contains(&0), Error::InvalidGlobalWorkSize)?;
        require(!suggested.is_null(), Error::InvalidValue)?;
        suggested.set_all(&range.local[..dimensions as usize]);
        Ok(())
    })
}
