//! Programs.

use std::sync::Arc;

use cruller_compiler::BinaryType;
use cruller_runtime::device::Device;
use cruller_runtime::{Build, BuildStatus, Context, Error, Origin, Program, Result, require};
use opencl_sys::*;

use crate::ffi::{Bytes, Handle, In, Info, Notify, Out, UserData, code, counted, created, null_pointer, reply, status};
use crate::roots::{RootDevice, device_handle};

counted!(Program, clRetainProgram, clReleaseProgram);

fn devices_of(count: u32, devices: In<Handle<RootDevice>>) -> Result<Vec<Arc<dyn Device>>> {
    devices.optional_list(count)?.map(Handle::device).collect()
}

/// Builds finish within their call. The callback hears of each one that started, whatever its end.
fn notify(
    result: Result<()>,
    program: Handle<Program>,
    callback: Notify<Handle<Program>>,
    data: UserData,
) -> Result<()> {
    let started = matches!(
        result.as_ref().map_err(Error::plain),
        Ok(()) | Err(Error::BuildFailure | Error::CompileFailure | Error::LinkFailure)
    );
    if let Some(callback) = callback.filter(|_| started) {
        callback(program, data);
    }
    result
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: u32,
    strings: In<Bytes>,
    lengths: In<usize>,
    error: Out<cl_int>,
) -> Handle<Program> {
    created(error, || {
        let context = context.get()?;
        let mut source = Vec::new();
        for (index, string) in strings.list(count)?.enumerate() {
            let piece = match lengths.at(index) {
                None | Some(0) => string.terminated(),
                Some(length) => string.get(length),
            };
            source.extend_from_slice(piece.ok_or_else(null_pointer)?);
            // A length often counts the terminator.
            while source.pop_if(|byte| *byte == 0).is_some() {}
        }
        Ok(Program::from_source(&context, source))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    module: Bytes,
    length: usize,
    error: Out<cl_int>,
) -> Handle<Program> {
    created(error, || Program::from_spirv(&context.get()?, module.get(length).ok_or(Error::InvalidValue)?.to_vec()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    lengths: In<usize>,
    binaries: In<Bytes>,
    binary_status: Out<cl_int>,
    error: Out<cl_int>,
) -> Handle<Program> {
    created(error, || {
        let (context, devices) = (context.get()?, devices_of(count, devices)?);
        let pointers: Vec<_> = binaries.list(count)?.collect();
        let binaries =
            pointers.iter().zip(lengths.list(count)?).map(|(bytes, length)| bytes.get(length).unwrap_or(&[]));
        let mut statuses = Vec::new();
        let program =
            Program::from_binaries(&context, &devices.into_iter().zip(binaries).collect::<Vec<_>>(), &mut statuses);
        binary_status.set_all(&statuses.iter().map(code).collect::<Vec<_>>());
        program
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: u32,
    size: usize,
    value: Bytes,
) -> cl_int {
    status(|| program.get()?.specialize(id, value.get(size).ok_or_else(null_pointer)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn clBuildProgram(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    options: Bytes,
    callback: Notify<Handle<Program>>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (object, devices) = (program.get()?, devices_of(count, devices)?);
        data.check(callback.is_some())?;
        notify(object.build(&devices, &options.text().unwrap_or_default()), program, callback, data)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCompileProgram(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    options: Bytes,
    header_count: u32,
    headers: In<Handle<Program>>,
    header_names: In<Bytes>,
    callback: Notify<Handle<Program>>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (object, devices) = (program.get()?, devices_of(count, devices)?);
        data.check(callback.is_some())?;
        let headers = header_names.optional_list(header_count)?.zip(headers.optional_list(header_count)?);
        let headers = headers.map(|(name, header)| Ok((name.text().ok_or_else(null_pointer)?, header.get()?)));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        notify(object.compile(&devices, &options.text().unwrap_or_default(), &headers), program, callback, data)
    })
}

/// A link that starts gives a program even when it fails, so that the log can be read.
#[unsafe(no_mangle)]
pub extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    options: Bytes,
    input_count: u32,
    inputs: In<Handle<Program>>,
    callback: Notify<Handle<Program>>,
    data: UserData,
    error: Out<cl_int>,
) -> Handle<Program> {
    let mut linked = Handle::NULL;
    error.set(status(|| {
        let (context, devices) = (context.get()?, devices_of(count, devices)?);
        data.check(callback.is_some())?;
        let inputs = inputs.list(input_count)?.map(Handle::get).collect::<Result<Vec<_>>>()?;
        let (program, result) = Program::link(&context, &devices, &options.text().unwrap_or_default(), &inputs)?;
        linked = Handle::give(&program);
        notify(result, linked, callback, data)
    }));
    linked
}

fn binaries(program: &Program) -> Vec<Vec<u8>> {
    let bytes = |build: Build| build.binary.map(|binary| binary.to_binary()).unwrap_or_default();
    program.builds().into_iter().map(|(_, build)| bytes(build)).collect()
}

/// The answer's place holds a pointer for each device, and the binaries go where those point.
fn write_binaries(program: &Program, room: usize, places: In<Out<u8>>) -> Result<Info> {
    let count = program.builds().len();
    let Some(places) = places.array(count) else { return Ok(Info::list(vec![0usize; count])) };
    require(room >= count * size_of::<usize>(), Error::InvalidValue)?;
    Ok(Info::list(places.zip(binaries(program)).map(|(place, binary)| {
        place.set_all(&binary);
        place.address()
    })))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let program = program.get()?;
        Ok(match (name, program.origin()) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => Handle::references(&program).into(),
            (CL_PROGRAM_CONTEXT, _) => Handle::of(program.context()).into(),
            (CL_PROGRAM_NUM_DEVICES, _) => (program.builds().len() as u32).into(),
            (CL_PROGRAM_DEVICES, _) => Info::list(program.builds().iter().map(|(device, _)| device_handle(device))),
            (CL_PROGRAM_SOURCE, Origin::Source(text)) => Info::string(text),
            (CL_PROGRAM_SOURCE, _) => "".into(),
            (CL_PROGRAM_IL, Origin::SpirV(module)) => Info::list(module.iter().copied()),
            (CL_PROGRAM_IL, _) => Info::default(),
            (CL_PROGRAM_BINARY_SIZES, _) => Info::list(binaries(&program).iter().map(Vec::len)),
            (CL_PROGRAM_BINARIES, _) => write_binaries(&program, room, value.as_input())?,
            (CL_PROGRAM_NUM_KERNELS, _) => program.kernel_names()?.len().into(),
            (CL_PROGRAM_KERNEL_NAMES, _) => program.kernel_names()?.join(";").as_str().into(),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
                program.kernel_names().map(|_| false)?.into()
            }
            _ => return Err(Error::InvalidValue),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<RootDevice>,
    name: cl_program_build_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let build = program.get()?.build_on(&device.device()?)?;
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Info::from(match build.status {
                BuildStatus::None => CL_BUILD_NONE,
                BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
                BuildStatus::Error => CL_BUILD_ERROR,
                BuildStatus::Success => CL_BUILD_SUCCESS,
            }),
            CL_PROGRAM_BUILD_OPTIONS => build.options.as_str().into(),
            CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => Info::from(match build.binary.map(|binary| binary.binary_type()) {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(BinaryType::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(BinaryType::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(BinaryType::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                build.executable().map_or(0, |executable| executable.data.writable_size as usize).into()
            }
            _ => return Err(Error::InvalidValue),
        })
    })
}
