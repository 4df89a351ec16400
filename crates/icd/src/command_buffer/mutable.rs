//! `cl_khr_command_buffer_mutable_dispatch`: changing a recorded launch.

use cruller_runtime::{CommandBuffer, Dispatch, Error, MutableLaunch, Result, require};
use opencl_sys::*;

use super::properties::{is_mutable, updatable};
use crate::ffi::{Bytes, Handle, In, Info, Out, kept, reply, status};
use crate::kernel::{set_arg, set_exec_info, set_shared_arg};

/// A `cl_mutable_dispatch_arg_khr` or a `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Setting {
    name: u32,
    size: usize,
    value: Bytes,
}

/// A `cl_mutable_dispatch_config_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config {
    command: Handle<MutableLaunch>,
    arg_count: u32,
    shared_arg_count: u32,
    exec_info_count: u32,
    dimensions: u32,
    args: In<Setting>,
    shared_args: In<Setting>,
    exec_infos: In<Setting>,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

impl Config {
    /// The `CL_MUTABLE_DISPATCH_` bits of what it changes.
    fn fields(&self) -> u64 {
        let given = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (self.arg_count != 0 || self.shared_arg_count != 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (self.exec_info_count != 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        given.into_iter().filter_map(|(is_given, bit)| is_given.then_some(bit)).sum()
    }

    fn apply(self, dispatch: &mut Dispatch) -> Result<()> {
        let (kernel, dimensions) = (&*dispatch.kernel, dispatch.global.len());
        require([0, dimensions].contains(&(self.dimensions as usize)), Error::InvalidOperation)?;
        for Setting { name, size, value } in self.args.optional_list(self.arg_count)? {
            set_arg(kernel, name, size, value)?;
        }
        for Setting { name, value, .. } in self.shared_args.optional_list(self.shared_arg_count)? {
            set_shared_arg(kernel, name, value.cast::<u8>().address())?;
        }
        for Setting { name, size, value } in self.exec_infos.optional_list(self.exec_info_count)? {
            set_exec_info(kernel, name, size, value)?;
        }
        let read = |sizes: In<usize>| sizes.array(dimensions).map(Iterator::collect);
        dispatch.global = read(self.global).unwrap_or(dispatch.global.clone());
        dispatch.local = read(self.local).or(dispatch.local.take());
        dispatch.offset = read(self.offset).or(dispatch.offset.take());
        Ok(())
    }
}

pub extern "C" fn clUpdateMutableCommandsKHR(
    buffer: Handle<CommandBuffer>,
    count: u32,
    types: In<cl_command_buffer_update_type_khr>,
    configs: In<In<Config>>,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        require(is_mutable(&buffer), Error::InvalidOperation)?;
        let is_known = |kind| kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
        require(types.optional_list(count)?.all(is_known), Error::InvalidValue)?;
        let changes = configs.optional_list(count)?.map(|config| {
            let config = config.required()?;
            let launch = config.command.get()?;
            require(config.fields() & !updatable(kept(&launch)) == 0, Error::InvalidOperation)?;
            Ok((launch, move |dispatch: &mut Dispatch| config.apply(dispatch)))
        });
        buffer.update(changes.collect::<Result<Vec<_>>>()?)
    })
}

pub extern "C" fn clGetMutableCommandInfoKHR(
    command: Handle<MutableLaunch>,
    name: cl_mutable_command_info_khr,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let launch = command.get()?;
        let (buffer, Dispatch { global, local, offset, .. }) = (launch.buffer()?, launch.dispatch()?);
        let sizes = |given: Option<&[usize]>| Info::list(given.unwrap_or(&[0; 3][..global.len()]).iter().copied());
        Ok(match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => Handle::of(buffer.queue()).into(),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => Handle::of(&buffer).into(),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => CL_COMMAND_NDRANGE_KERNEL.into(),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => kept(&launch).into(),
            CL_MUTABLE_DISPATCH_KERNEL_KHR => Handle::of(launch.kernel()).into(),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => (global.len() as u32).into(),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => sizes(offset.as_deref()),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => sizes(Some(&global)),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => sizes(local.as_deref()),
            _ => return Err(Error::InvalidValue),
        })
    })
}
