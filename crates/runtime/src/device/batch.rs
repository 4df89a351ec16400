//! Several commands as one submission, for a device that would otherwise idle between them.

use std::ops::Range;

use super::{DeviceBuffer, DeviceKernel, Failure, Launch, Layout};
use crate::HostMemory;

pub trait Batcher {
    /// If not, every step that it gets is a launch.
    fn takes_transfers(&self) -> bool;

    /// Runs the steps in order, to their end. Each sees what those before it wrote. No launch is timed or prints.
    fn run(&self, steps: &[Step<'_>]) -> Result<(), Failure>;
}

pub enum Step<'a> {
    Launch(&'a dyn DeviceKernel, Launch<'a>),
    /// As [`DeviceBuffer::fill`].
    Fill {
        buffer: &'a dyn DeviceBuffer,
        range: Range<usize>,
        pattern: &'a [u8],
    },
    /// At least one side is a buffer. `extent` is in bytes, rows and slices.
    Copy {
        to: Side<'a>,
        from: Side<'a>,
        extent: [usize; 3],
    },
}

#[derive(Clone, Copy)]
pub enum Side<'a> {
    Host(&'a HostMemory, Layout),
    Buffer(&'a dyn DeviceBuffer, Layout),
}
