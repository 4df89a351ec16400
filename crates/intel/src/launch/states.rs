//! Writing one launch's states to the heap: the objects that its arguments lead to.

use cruller_hw::abi;
use cruller_ir::{ArgKind, Space};
use cruller_runtime::device::{Arg, BufferRange, Launch, SamplerMode};

use super::hazards::Hazards;
use super::heap::{Heap, Slot};
use super::job::Job;
use crate::buffer::Buffer;
use crate::image::Image;
use crate::program::Kernel;
use crate::transport::{Object, Usage};

/// The part of an object that a kernel reaches through one pointer.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub slot: Slot,
    /// Where the surface starts in the object.
    pub start: usize,
    pub size: usize,
    /// Where the pointer points in the surface.
    pub pointer: usize,
}

pub(super) struct StateWriter<'a, 'h> {
    pub heap: &'h mut Heap<'a>,
    pub hazards: &'h mut Hazards,
    /// The launch, and three parts of it.
    pub job: &'a Job<'a>,
    pub kernel: &'a Kernel,
    pub abi: &'a abi::Kernel,
    pub launch: &'a Launch<'a>,
}

impl<'a, 'h> StateWriter<'a, 'h> {
    pub fn new(heap: &'h mut Heap<'a>, hazards: &'h mut Hazards, job: &'a Job<'a>) -> Self {
        hazards.begin_launch();
        StateWriter { heap, hazards, job, kernel: job.kernel, abi: job.kernel.abi(), launch: job.launch }
    }

    /// Adds an object that the launch uses.
    pub fn include(&mut self, object: &'a Object, usage: Usage) -> Slot {
        let slot = self.heap.list(object, usage);
        self.hazards.note(slot, usage);
        slot
    }

    /// Includes all that a flat address may lead to, even where the kernel takes no address from its payload.
    pub fn include_indirect(&mut self) {
        let args = (0..self.launch.args.len() as u16).map(abi::Buffer::Arg);
        for buffer in args.chain([abi::Buffer::Data]) {
            self.window(buffer);
        }
        for range in self.launch.indirect {
            self.include(&Buffer::of(range.buffer).object, Usage::Write);
        }
    }

    /// Includes a buffer in the batch. There is none behind a null pointer, or an argument of another kind.
    pub fn window(&mut self, buffer: abi::Buffer) -> Option<Window> {
        let (range, written) = match buffer {
            abi::Buffer::Arg(arg) => {
                let Arg::Buffer(range) = self.launch.args[arg as usize] else { return None };
                (range?, self.kernel.info().args[arg as usize].kind != ArgKind::Buffer(Space::Constant))
            }
            abi::Buffer::Printf => (self.launch.printf?, true),
            abi::Buffer::Data => {
                let program = &self.kernel.program;
                let data = program.data.as_deref()?;
                (BufferRange::new(data, 0, data.size), program.executable.data.writable_size != 0)
            }
        };
        let usage = if written { Usage::Write } else { Usage::Read };
        let (slot, bytes) = (self.include(&Buffer::of(range.buffer).object, usage), range.object());
        Some(Window { slot, start: bytes.start, size: bytes.len(), pointer: range.before })
    }

    pub fn image_arg(&self, arg: u16) -> &'a Image {
        match self.launch.args[arg as usize] {
            Arg::Image(image) => Image::of(image),
            _ => unreachable!("argument {arg} is an image"),
        }
    }

    pub fn sampler_arg(&self, arg: u16) -> SamplerMode {
        match self.launch.args[arg as usize] {
            Arg::Sampler(mode) => mode,
            _ => unreachable!("argument {arg} is a sampler"),
        }
    }
}
