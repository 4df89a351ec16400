//! The heap under construction, with the objects and addresses that it refers to.

use cruller_hw::isa::GRF_BYTES;
use cruller_hw::state::BorderColor;
use cruller_hw::{Gen, Layout, abi};
use cruller_runtime::device::{Failure, Launch};
use cruller_softgpu::Observer;
use smallvec::SmallVec;

use super::commands::Loaded;
use super::hazards::Hazards;
use super::{END, Job, Resources, payload};
use crate::buffer::Buffer;
use crate::device::Shared;
use crate::program::Kernel;
use crate::transport::{Batch, Object, PAGE, Relocation, Use};

/// Room for one launch's commands. Eight pieces on Gen9, the most there can be, take less than half of it.
const COMMAND_BYTES: usize = PAGE;

/// Every state starts a cache line, which is the strictest alignment that any of them needs but the border colour.
pub(super) const STATE_ALIGNMENT: usize = 64;

/// A binding table must lie within 64 KiB of the base, after the page below the states and the border colour.
pub(super) const MOST_TABLE_BYTES: usize = (64 << 10) - 2 * PAGE;

/// The offset from the base of the one border colour. On Haswell it must be a multiple of 512.
pub(super) const BORDER_COLOR: usize = PAGE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    Whole,
    EachLaunch,
}

/// The host's buffers for building a heap, kept from launch to launch.
#[derive(Default)]
pub(super) struct Staging {
    pub commands: Vec<u32>,
    /// The heap after the room for commands.
    state: Vec<u8>,
    relocations: Vec<Relocation>,
    /// Where the commands of each launch but the first begin in the heap.
    starts: Vec<usize>,
}

impl Staging {
    /// The launch to which the command at this offset of the heap belongs.
    pub fn launch_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }
}

/// An object of the batch: an index into its list.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub usize);

impl Slot {
    pub const HEAP: Slot = Slot(0);
}

pub(super) struct Builder<'a> {
    pub device: &'a Shared,
    pub generation: Gen,
    /// The launch that is being added, and three parts of it.
    pub job: &'a Job<'a>,
    pub kernel: &'a Kernel,
    pub abi: &'a abi::Kernel,
    pub launch: &'a Launch<'a>,
    pub loaded: Loaded,
    pub hazards: Hazards,
    pub resources: Resources<'a>,
    pub staging: &'a mut Staging,
    uses: SmallVec<[Use<'a>; 16]>,
    command_room: usize,
    /// The offset from the base of the next binding table.
    next_table: usize,
}

pub(super) fn table_bytes(job: &Job<'_>) -> usize {
    (4 * job.kernel.abi().bindings.len()).next_multiple_of(STATE_ALIGNMENT)
}

/// No less than the bytes of heap that a launch takes.
pub(super) fn heap_bound(Job { kernel, pieces, .. }: &Job<'_>) -> usize {
    let (generation, abi) = (kernel.program.device.part.generation(), kernel.abi());
    let tables = (abi.bindings.len() + abi.samplers.len()) * (STATE_ALIGNMENT + 4) + abi.overflow.size as usize;
    let payloads: u32 = pieces.iter().map(|piece| payload::registers(generation, abi, piece.threads) * GRF_BYTES).sum();
    // One page covers the border colour, the descriptors and the padding.
    COMMAND_BYTES + (PAGE + tables + payloads as usize).next_multiple_of(PAGE)
}

impl<'a> Builder<'a> {
    pub fn build(
        jobs: &'a [Job<'a>],
        timing: Timing,
        resources: Resources<'a>,
        staging: &'a mut Staging,
    ) -> Result<Self, Failure> {
        staging.commands.clear();
        staging.state.clear();
        staging.relocations.clear();
        staging.starts.clear();
        let (job @ &Job { kernel, launch, .. }, command_room) = (&jobs[0], jobs.len() * COMMAND_BYTES);
        let (device, abi, uses) = (&*kernel.program.device, kernel.abi(), SmallVec::new());
        let generation = device.part.generation();
        let mut builder = Self {
            device,
            generation,
            job,
            kernel,
            abi,
            launch,
            loaded: Loaded::default(),
            hazards: Hazards::default(),
            resources,
            staging,
            uses,
            command_room,
            next_table: 0,
        };
        builder.list(resources.heap, false);
        // The sampler itself gives an alpha of 1 where the format has none, as OpenCL wants, but for one erratum.
        builder.push(&BorderColor::default());
        builder.next_table = builder.reserve(jobs.iter().map(table_bytes).sum());
        builder.begin_commands(jobs);
        for (index, job) in jobs.iter().enumerate() {
            if index != 0 {
                builder.staging.starts.push(4 * builder.staging.commands.len());
            }
            builder.add(job, index != 0 && job.repeats(&jobs[index - 1]))?;
            if timing == Timing::EachLaunch && index + 1 != jobs.len() {
                builder.time_start_of(index + 1);
            }
        }
        builder.end_commands();
        Ok(builder)
    }

    fn add(&mut self, job: &'a Job<'a>, repeats: bool) -> Result<(), Failure> {
        (self.job, self.kernel, self.abi, self.launch) = (job, job.kernel, job.kernel.abi(), job.launch);
        if repeats {
            self.launch_commands(None);
            return Ok(());
        }
        self.hazards.begin_launch();
        let tables = self.tables(&job.pieces[0]);
        let states = job.pieces.iter().map(|piece| self.piece_states(piece, tables));
        let states = states.collect::<Result<SmallVec<[_; 1]>, _>>()?;
        if self.abi.uses_flat_addresses {
            self.include_indirect();
        }
        self.launch_commands(Some(&states));
        Ok(())
    }

    /// Gives the offset from the base of this launch's binding table.
    pub fn take_table(&mut self) -> usize {
        let next = self.next_table + table_bytes(self.job);
        std::mem::replace(&mut self.next_table, next)
    }

    /// Adds an object that the launch uses.
    pub fn include(&mut self, object: &'a Object, written: bool) -> Slot {
        let slot = self.list(object, written);
        self.hazards.note(slot.0, written);
        slot
    }

    /// Adds an object to the batch, if it is not there yet.
    pub fn list(&mut self, object: &'a Object, written: bool) -> Slot {
        let index = self.uses.iter().position(|used| std::ptr::eq(used.object, object)).unwrap_or_else(|| {
            self.uses.push(Use { object, address: object.address(), written });
            self.uses.len() - 1
        });
        self.uses[index].written |= written;
        Slot(index)
    }

    /// Where an object is presumed to be. Each such address that goes into the heap needs [`Self::relocate`].
    pub fn address(&self, slot: Slot) -> u64 {
        self.uses[slot.0].address
    }

    /// Notes that the dword at this offset of the heap holds an address within an object.
    pub fn relocate(&mut self, offset: usize, slot: Slot) {
        if self.device.traits.relocates {
            self.staging.relocations.push(Relocation { offset: offset as u32, target: slot.0 });
        }
    }

    /// The offset in the heap of the base for states.
    pub fn base(&self) -> usize {
        self.command_room - PAGE
    }

    /// Appends zeros to the states, and gives their offset from the base.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let start = self.staging.state.len();
        self.staging.state.resize(start + bytes.next_multiple_of(STATE_ALIGNMENT), 0);
        PAGE + start
    }

    /// The reserved part of the states from an offset on.
    pub fn state_at(&mut self, offset: usize) -> &mut [u8] {
        &mut self.staging.state[offset - PAGE..]
    }

    /// Appends a state to the states, and gives its offset.
    pub fn push<T: Layout>(&mut self, state: &T) -> usize {
        let (generation, offset) = (self.generation, self.reserve(T::bytes(self.generation)));
        state.write(generation, self.state_at(offset));
        offset
    }

    /// Copies the heap to its object, and has `submit` submit it.
    pub fn finish<T>(self, observer: Option<Observer>, submit: impl FnOnce(&Batch<'_>) -> T) -> T {
        let Staging { commands, state, relocations, .. } = &*self.staging;
        let bytes: SmallVec<[[u8; 4]; 256]> = commands.iter().map(|dword| dword.to_le_bytes()).collect();
        let heap = &self.resources.heap.host;
        heap.slice(0, self.command_room).write(0, bytes.as_flattened());
        heap.write(self.command_room, state);
        submit(&Batch {
            uses: &self.uses,
            command_bytes: 4 * commands.len() as u32,
            relocations,
            end_mark: self.resources.timestamps.map(|timestamps| timestamps.host.slice(8 * END, 8)),
            observer,
        })
    }

    /// Includes all that a flat address may lead to, even where the kernel takes no address from its payload.
    fn include_indirect(&mut self) {
        let args = (0..self.launch.args.len() as u16).map(abi::Buffer::Arg);
        for buffer in args.chain([abi::Buffer::Data]) {
            self.window(buffer);
        }
        for range in self.launch.indirect {
            self.include(&Buffer::of(range.buffer).object, true);
        }
    }
}
