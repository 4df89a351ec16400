//! The heap under construction, with the objects and addresses that it refers to.

use cruller_hw::cmd::{self, Emit};
use cruller_hw::state::BorderColor;
use cruller_hw::{Gen, Layout};
use cruller_softgpu::Observer;
use smallvec::SmallVec;

use crate::gpu::Gpu;
use crate::transport::{Batch, Object, PAGE, Relocation, Usage, Use};

/// Room for one launch's commands. Eight pieces on Gen9, the most there can be, take less than half of it.
pub(super) const COMMAND_BYTES: usize = PAGE;

/// Every state starts a cache line, which is the strictest alignment that any of them needs but the border colour.
pub(super) const STATE_ALIGNMENT: usize = 64;

/// A binding table must lie within 64 KiB of the base, after the page below the states and the border colour.
pub(super) const MOST_TABLE_BYTES: usize = (64 << 10) - 2 * PAGE;

/// The offset from the base of the one border colour. On Haswell it must be a multiple of 512.
pub(super) const BORDER_COLOR: usize = PAGE;

/// The host's buffers for building a heap, kept from launch to launch.
#[derive(Default)]
pub(super) struct Staging {
    commands: Vec<u32>,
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

/// Places among a batch's timestamps. Those of its later launches follow the start.
pub(super) const END: usize = 0;
pub(super) const START: usize = 1;

/// What a workspace provides for one batch.
#[derive(Clone, Copy)]
pub(super) struct Resources<'a> {
    pub heap: &'a Object,
    pub scratch: Option<&'a Object>,
    pub private: Option<&'a Object>,
    /// `u64`s: the clock after the work, and before each launch that is timed.
    pub timestamps: Option<&'a Object>,
}

pub(super) struct Heap<'a> {
    pub gpu: &'a Gpu,
    pub generation: Gen,
    pub resources: Resources<'a>,
    staging: &'a mut Staging,
    uses: SmallVec<[Use<'a>; 16]>,
    command_room: usize,
    /// The offset from the base of the next binding table.
    next_table: usize,
}

impl<'a> Heap<'a> {
    /// With room for the commands of so many launches, and for so many bytes of their binding tables.
    pub fn new(
        gpu: &'a Gpu,
        resources: Resources<'a>,
        staging: &'a mut Staging,
        launches: usize,
        table_bytes: usize,
    ) -> Self {
        staging.commands.clear();
        staging.state.clear();
        staging.relocations.clear();
        staging.starts.clear();
        let (generation, command_room) = (gpu.part.generation(), launches * COMMAND_BYTES);
        let mut heap = Heap { gpu, generation, resources, staging, uses: SmallVec::new(), command_room, next_table: 0 };
        heap.list(resources.heap, Usage::Read);
        // The sampler itself gives an alpha of 1 where the format has none, as OpenCL wants, but for one erratum.
        heap.push(&BorderColor::default());
        heap.next_table = heap.reserve(table_bytes);
        heap
    }

    /// Appends a command, and gives its offset in the heap.
    pub fn emit(&mut self, command: &impl Emit) -> usize {
        let offset = 4 * self.staging.commands.len();
        command.emit(self.generation, &mut self.staging.commands);
        offset
    }

    /// Notes that the commands from here on are those of the next launch.
    pub fn next_launch(&mut self) {
        self.staging.starts.push(4 * self.staging.commands.len());
    }

    pub fn end_commands(&mut self) {
        let commands = &mut self.staging.commands;
        commands.push(cmd::BATCH_BUFFER_END);
        commands.resize(commands.len().next_multiple_of(2), cmd::NOOP);
    }

    /// Gives the offset from the base of the next binding table.
    pub fn take_table(&mut self, bytes: usize) -> usize {
        let next = self.next_table + bytes;
        std::mem::replace(&mut self.next_table, next)
    }

    /// Adds an object to the batch, if it is not there yet.
    pub fn list(&mut self, object: &'a Object, usage: Usage) -> Slot {
        let index = self.uses.iter().position(|used| std::ptr::eq(used.object, object)).unwrap_or_else(|| {
            self.uses.push(Use { object, address: object.address(), usage });
            self.uses.len() - 1
        });
        self.uses[index].usage = self.uses[index].usage.max(usage);
        Slot(index)
    }

    /// Where an object is presumed to be. Each such address that goes into the heap needs [`Self::relocate`].
    pub fn address(&self, slot: Slot) -> u64 {
        self.uses[slot.0].address
    }

    /// Notes that the dword at this offset of the heap holds an address within an object.
    pub fn relocate(&mut self, offset: usize, slot: Slot) {
        if self.gpu.capabilities.relocates {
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
}
