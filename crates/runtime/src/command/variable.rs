//! The host's reads and writes of a program's variables.

use crate::work::Uses;
use crate::{Command, Direction, Error, HostMemory, Program, Queue, Result, ensure};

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
        Ok(Command::on_host(Uses::new(), move |_| match direction {
            Direction::ToHost => buffer.read_at(bytes.start + offset, &host),
            Direction::ToDevice => buffer.write_at(bytes.start + offset, &host),
        }))
    }
}
