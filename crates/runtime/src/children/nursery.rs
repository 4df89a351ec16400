//! The buffer in which kernels leave what they enqueue. The library's `enqueue.cl` is the other side.
//!
//! In words, it holds:
//! - A [`Header`], and then the room that is left for notes and in each queue.
//! - A row for each block: its largest group, the largest for its usual code, that code's sub-group size, the bytes of
//!   its `local` variables, and how many `local` pointers it takes.
//! - The log of [records](super::record), which is emptied after each kernel.
//! - At the end, a stack of the unused events, and two `u64` times for each event, which are 0 until it completes.

use std::sync::Arc;

use super::record::{self, EventId, Record};
use crate::device::{BufferRange, DeviceBuffer, Failure};
use crate::per_device::{DeviceIndex, Spares};
use crate::{Compiled, Context, DeviceQueue, HostMemory};

/// How often one kernel can create, retain, release, complete or time an event.
const MOST_NOTES: u32 = 1 << 20;
const NOTE_WORDS: u32 = 5;
const HEADER_WORDS: u32 = 16;
const ROW_WORDS: u32 = 6;
const EVENTS: u32 = DeviceQueue::MAX_EVENTS;
/// So that the nursery is always a surface.
const MOST_QUEUE_BYTES: u64 = DeviceQueue::MAX_QUEUES as u64 * DeviceQueue::MAX_SIZE as u64;

struct Storage {
    buffer: Arc<dyn DeviceBuffer>,
    words: u32,
    /// What the buffer's stack holds, once it has been brought up to date.
    unused: Vec<EventId>,
    /// How much of it is.
    stored: usize,
}

impl Storage {
    fn stack(&self) -> u32 {
        self.times() - EVENTS
    }

    fn times(&self) -> u32 {
        self.words - 4 * EVENTS
    }

    fn write(&self, at: u32, words: &[u32]) -> Result<(), Failure> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.buffer.write_at(4 * at as usize, &HostMemory::copy_of(&bytes)?)
    }

    fn read(&self, at: u32, count: u32) -> Result<Vec<u32>, Failure> {
        let host = HostMemory::allocate(4 * count as usize, 1)?;
        self.buffer.read_at(4 * at as usize, &host)?;
        Ok(host.to_vec().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect())
    }
}

/// The first words, in order. Kernels change the first three.
#[derive(Clone, Copy)]
struct Header {
    /// Where the next record goes.
    log_end: u32,
    unused_events: u32,
    /// Not 0 if a note found no room.
    overflowed: u32,
    /// 0 if there is none.
    default_queue: u32,
    queues: u32,
    explains_failures: u32,
    events: u32,
    rows: u32,
    stack: u32,
    times: u32,
    local_memory: u32,
    uniform_groups: u32,
    largest_group: [u32; 3],
}

impl Header {
    fn words(self) -> Vec<u32> {
        let Header { log_end, unused_events, overflowed, default_queue, queues, explains_failures, .. } = self;
        let mut words = vec![log_end, unused_events, overflowed, default_queue, queues, explains_failures];
        words.extend([self.events, self.rows, self.stack, self.times, self.local_memory, self.uniform_groups]);
        words.extend(self.largest_group);
        words.resize(HEADER_WORDS as usize, 0);
        words
    }
}

/// The nursery of one launch and its descendants.
pub(super) struct Nursery<'a> {
    root: &'a Compiled,
    storage: Storage,
    /// As it is before each kernel.
    header: Header,
    /// The words that notes may take, then those that are left in each queue.
    rooms: Vec<u32>,
}

pub(super) fn damaged() -> Failure {
    Failure::Fault("a kernel wrote over its device queue".into())
}

impl<'a> Nursery<'a> {
    /// `default` counts in `queues`, from 1.
    pub fn new(
        context: &Context,
        device: DeviceIndex,
        root: &'a Compiled,
        queues: &[Arc<DeviceQueue>],
        default: u32,
    ) -> Result<Nursery<'a>, Failure> {
        if queues.iter().map(|queue| u64::from(queue.size())).sum::<u64>() > MOST_QUEUE_BYTES {
            let limit = MOST_QUEUE_BYTES >> 20;
            return Err(Failure::OutOfResources(format!("one launch's device queues pass the limit of {limit} MiB")));
        }
        let sizes = queues.iter().map(|queue| queue.size() / 4);
        let rooms: Vec<u32> = [MOST_NOTES * NOTE_WORDS].into_iter().chain(sizes).collect();
        let (rows, table) = (HEADER_WORDS + rooms.len() as u32, block_table(root));
        let log = rows + table.len() as u32;
        let words = (log + rooms.iter().sum::<u32>() + 5 * EVENTS).next_multiple_of(1 << 16);

        let kept = context.state::<Spares<Storage>>().take(device);
        let storage = match kept.filter(|storage| storage.words >= words) {
            Some(storage) => storage,
            None => {
                let buffer = root.device().allocate(4 * words as usize)?;
                Storage { buffer, words, unused: (1..=EVENTS).rev().collect(), stored: 0 }
            }
        };
        if !table.is_empty() {
            storage.write(rows, &table)?;
        }
        let info = root.device().info();
        let header = Header {
            log_end: log,
            unused_events: EVENTS,
            overflowed: 0,
            default_queue: default,
            queues: queues.len() as u32,
            explains_failures: root.blocks.explains_failures.into(),
            events: EVENTS,
            rows,
            stack: storage.stack(),
            times: storage.times(),
            local_memory: info.local_memory_size as u32,
            uniform_groups: root.info().uniform_work_groups.into(),
            largest_group: info.max_work_item_sizes.map(|size| size as u32),
        };
        Ok(Nursery { root, storage, header, rooms })
    }

    /// Keeps the buffer for another launch. Every event has been freed.
    pub fn retire(self, context: &Context, device: DeviceIndex) {
        if self.storage.unused.len() == EVENTS as usize {
            context.state::<Spares<Storage>>().keep(device, self.storage);
        }
    }

    /// Lets `launch` run a kernel with the buffer, and gives what the kernel wrote there, in order.
    pub fn around(
        &mut self,
        launch: impl FnOnce(BufferRange<'_>) -> Result<(), Failure>,
    ) -> Result<Vec<Record>, Failure> {
        let storage = &mut self.storage;
        if storage.stored < storage.unused.len() {
            storage.write(storage.stack() + storage.stored as u32, &storage.unused[storage.stored..])?;
        }
        self.header.unused_events = storage.unused.len() as u32;
        storage.write(0, &[self.header.words(), self.rooms.clone()].concat())?;

        launch(BufferRange::new(&*storage.buffer, 0, 4 * storage.words as usize))?;

        let &[log_end, unused_events, overflowed] = &storage.read(0, 3)?[..] else { unreachable!("three were read") };
        if overflowed != 0 {
            return Err(Failure::OutOfResources(format!("a kernel passed the limit of {MOST_NOTES} calls on events")));
        }
        let log_start = self.header.log_end;
        if !(log_start..=storage.stack()).contains(&log_end) || unused_events > self.header.unused_events {
            return Err(damaged());
        }
        storage.unused.truncate(unused_events as usize);
        storage.stored = storage.unused.len();
        let log = if log_end == log_start { Vec::new() } else { storage.read(log_start, log_end - log_start)? };
        self.records(&log).ok_or_else(damaged)
    }

    /// A command keeps its room until it is [taken out](Self::give_room).
    fn records(&mut self, mut log: &[u32]) -> Option<Vec<Record>> {
        let mut records = Vec::new();
        while !log.is_empty() {
            let record = record::take(&mut log, &self.root.blocks)?;
            if let Record::Command(command) = &record {
                let room = self.rooms[1..].get_mut(command.queue.checked_sub(1)?)?;
                *room = room.checked_sub(command.words)?;
            }
            records.push(record);
        }
        Some(records)
    }

    pub fn give_room(&mut self, queue: usize, words: u32) {
        self.rooms[queue] += words;
    }

    pub fn free_event(&mut self, event: EventId) {
        self.storage.unused.push(event);
    }

    pub fn set_times(&self, event: EventId, times: [u64; 2]) -> Result<(), Failure> {
        let words = times.map(|time| [time as u32, (time >> 32) as u32]);
        self.storage.write(self.storage.times() + 4 * (event - 1), words.as_flattened())
    }
}

fn block_table(root: &Compiled) -> Vec<u32> {
    let mut table = Vec::new();
    for (&number, block) in &root.blocks.code {
        let (limits, (_, locals)) = (block.limits(), record::signature(block.info()));
        let variables = block.info().local_size as usize;
        let row = [
            block.max_work_group_size(),
            limits.max_work_group_size,
            limits.sub_group_size,
            variables,
            locals,
            block.largest_undivided_group(),
        ];
        table.resize((number * ROW_WORDS) as usize, 0);
        table.extend(row.map(|word| word as u32));
    }
    table
}
