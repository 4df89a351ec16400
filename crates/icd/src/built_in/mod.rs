//! Built-in kernels. Each is OpenCL C that the driver carries, and builds when a program asks for it.

pub mod accelerator;
mod definition;
pub mod motion;
mod transfer;

use std::sync::LazyLock;

use cruller_runtime::{Context, Error, Kernel, Origin, Program, require};
use opencl_sys::*;

use self::definition::BuiltIn;
use crate::ffi::{Bytes, Handle, In, Info, Out, created};
use crate::offered::with_versions;
use crate::roots::RootDevice;

static ALL: LazyLock<Vec<BuiltIn>> =
    LazyLock::new(|| transfer::kernels().into_iter().chain([motion::kernel()]).collect());

fn named(name: &str) -> Option<&'static BuiltIn> {
    ALL.iter().find(|built_in| built_in.name == name)
}

pub fn of(kernel: &Kernel) -> Option<&'static BuiltIn> {
    matches!(kernel.program().origin(), Origin::BuiltIn).then(|| named(&kernel.info().name)).flatten()
}

pub fn device_info(name: cl_device_info) -> Option<Info> {
    let names = || ALL.iter().map(|built_in| built_in.name.as_str());
    match name {
        CL_DEVICE_BUILT_IN_KERNELS => Some(names().collect::<Vec<_>>().join(";").as_str().into()),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Some(with_versions(names())),
        _ => None,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<RootDevice>>,
    names: Bytes,
    error: Out<cl_int>,
) -> Handle<Program> {
    created(error, || {
        let context = context.get()?;
        let devices = devices.list(count)?.map(Handle::device).collect::<Result<Vec<_>, _>>()?;
        let names = names.text().ok_or(Error::InvalidValue)?;
        let names: Vec<_> = names.split(';').map(str::trim).filter(|name| !name.is_empty()).collect();
        require(!names.is_empty() && names.iter().all(|name| named(name).is_some()), Error::InvalidValue)?;

        let wanted = || ALL.iter().filter(|built_in| names.contains(&built_in.name.as_str()));
        let mut parts: Vec<_> = wanted().map(|built_in| built_in.prelude).collect();
        parts.dedup();
        parts.extend(wanted().map(|built_in| built_in.definition.as_str()));
        Program::built_in(&context, &devices, &parts.concat())
    })
}
