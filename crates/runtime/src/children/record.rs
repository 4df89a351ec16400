//! What kernels write in the nursery's log. The library's `enqueue.cl` is the other side.
//!
//! | kind | words after the kind and the event |
//! |---|---|
//! | 0, a command | queue, block, dimensions, waits; offset (6), global size (3), local size (3); wait list, sizes, captures |
//! | 1 to 5, a note | a value (2), a block |

use cruller_ir::{ArgKind, KernelInfo};

use crate::device::NdRange;
use crate::kernel::Blocks;

const COMMAND_WORDS: usize = 18;

/// A device-side event, from 1.
pub(super) type EventId = u32;

pub(super) enum Record {
    Command(Command),
    Note(EventId, Note),
}

pub(super) struct Command {
    /// From 1.
    pub queue: usize,
    /// The room that it takes there.
    pub words: u32,
    pub event: Option<EventId>,
    pub waits: Vec<EventId>,
    /// A marker has none.
    pub call: Option<Call>,
}

/// A launch of a block.
pub(super) struct Call {
    pub block: u32,
    /// Its global size may be 0. A local size of 0 is for the runtime to choose.
    pub range: NdRange,
    pub local_sizes: Vec<u32>,
    pub captures: Vec<u8>,
}

pub(super) enum Note {
    Create,
    Retain,
    Release,
    SetStatus(i32),
    Capture(Capture),
}

/// A request for an event's times, which a block of the library stores.
#[derive(Clone, Copy)]
pub(super) struct Capture {
    address: u64,
    block: u32,
}

impl Capture {
    pub fn call(self, times: [u64; 2]) -> Call {
        let captures = [self.address, times[0], times[1]].map(u64::to_le_bytes).concat();
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        Call { block: self.block, range, local_sizes: Vec::new(), captures }
    }
}

/// The bytes that a block captures, and how many `local` pointers it takes.
pub(super) fn signature(block: &KernelInfo) -> (usize, usize) {
    let locals = block.args.iter().rev().take_while(|arg| matches!(arg.kind, ArgKind::Local { .. })).count();
    match block.args.iter().rev().nth(locals).map(|arg| arg.kind) {
        Some(ArgKind::Aggregate { size, .. }) => (size as usize, locals),
        _ => (0, locals),
    }
}

fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Takes the first record of a log. A kernel's stray write can leave anything there, and then this may give `None`.
pub(super) fn take(log: &mut &[u32], blocks: &Blocks) -> Option<Record> {
    if log.first() == Some(&0) {
        return take_command(log, blocks).map(Record::Command);
    }
    let &[kind, event, low, high, block] = log.split_off(..5)? else { return None };
    let note = match kind {
        1 => Note::Create,
        2 => Note::Retain,
        3 => Note::Release,
        4 => Note::SetStatus(low as i32),
        5 => Note::Capture(Capture { address: join([low, high]), block }),
        _ => return None,
    };
    Some(Record::Note(event, note))
}

fn take_command(log: &mut &[u32], blocks: &Blocks) -> Option<Command> {
    let before = log.len();
    let &[_, event, queue, block, dimensions, waits, ref sizes @ ..] = log.split_off(..COMMAND_WORDS)? else {
        return None;
    };
    let waits = log.split_off(..waits as usize)?.to_vec();
    let mut call = None;
    if dimensions != 0 {
        let (bytes, locals) = signature(blocks.code.get(&block)?.info());
        let local_sizes = log.split_off(..locals)?.to_vec();
        let captures = log.split_off(..bytes.div_ceil(4))?.iter().flat_map(|word| word.to_le_bytes()).take(bytes);
        let range = NdRange {
            dimensions,
            offset: [0, 2, 4].map(|at| join([sizes[at], sizes[at + 1]]) as usize),
            global: [6, 7, 8].map(|at| sizes[at] as usize),
            local: [9, 10, 11].map(|at| sizes[at] as usize),
        };
        call = Some(Call { block, range, local_sizes, captures: captures.collect() });
    }
    let words = (before - log.len()) as u32;
    Some(Command { queue: queue as usize, words, event: (event != 0).then_some(event), waits, call })
}
