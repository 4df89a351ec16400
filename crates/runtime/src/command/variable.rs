//! The host's reads and writes of a program's variables.

use opencl_sys as cl;

use super::Command;
use crate::device::Layout;
use crate::{Error, HostMemory, Program, Queue, Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToHost,
    ToDevice,
}

impl Command {
    /// Copies between `host` and the bytes from `offset` on of the variable that the program offers as `name`.
    pub fn copy_variable(
        queue: &Queue,
        program: &Program,
        (name, offset): (&str, usize),
        host: HostMemory,
        direction: Direction,
    ) -> Result<Command> {
        queue.context().require_same(program.context())?;
        let (buffer, bytes) = program.variable(queue.device(), name)?;
        ensure(offset <= bytes.len() && host.len() <= bytes.len() - offset, || {
            Error::InvalidValue.because(format!("`{name}` has only {} bytes", bytes.len()))
        })?;
        let extent = [host.len(), 1, 1];
        let [on_device, on_host] = [bytes.start + offset, 0].map(|offset| Layout::packed(offset, extent));
        Ok(match direction {
            Direction::ToHost => Command::new(cl::CL_COMMAND_READ_BUFFER, Default::default(), move |_| {
                buffer.read(on_device, &host, on_host, extent)
            }),
            Direction::ToDevice => Command::new(cl::CL_COMMAND_WRITE_BUFFER, Default::default(), move |_| {
                buffer.write(on_device, &host, on_host, extent)
            }),
        })
    }
}
