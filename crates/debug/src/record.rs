//! What the driver tells the command, as records in a file. Both are of one build, so the encoding is private.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Finding, Listed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// A kernel is about to be checked for the first time.
    Checked {
        kernel: String,
    },
    Finding(Finding),
    Failed(FailedLaunch),
    /// Comes before the first launch of its kernel.
    Listing(Listing),
    Timed(Timed),
    Ran(Ran),
}

impl Record {
    /// The last byte of each record, and no other.
    pub const END: u8 = 0;

    pub(crate) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec_cobs(self).expect("a record is plain data")
    }

    pub fn decode(bytes: &mut [u8]) -> Result<Record, impl std::error::Error + use<>> {
        postcard::from_bytes_cobs(bytes)
    }
}

/// A command that has run. Its times count from 1970, so that those of several processes agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    pub process: u32,
    /// Tells a process's queues apart.
    pub queue: usize,
    pub title: String,
    pub details: String,
    pub enqueued: Duration,
    pub started: Duration,
    pub ended: Duration,
}

/// A launch that did not run to its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedLaunch {
    pub kernel: String,
    pub reason: String,
}

/// A kernel's code and source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    /// The same for the same code, in every process.
    pub id: u64,
    pub kernel: String,
    pub model: String,
    pub simd_width: u32,
    /// For each thread.
    pub spill_bytes: u32,
    /// For each work-item.
    pub private_bytes: u32,
    pub files: Vec<SourceFile>,
    pub instructions: Vec<Listed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    /// Numbers and text.
    pub lines: Vec<(u32, String)>,
}

/// One launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timed {
    /// That of its [`Listing`].
    pub id: u64,
    pub cycles: u64,
    pub threads: u64,
    pub work_items: u64,
    pub groups: u64,
    /// The figures are estimated from this many of them.
    pub followed_groups: u64,
    /// For each kind of unit, the modelled cycles for which it is taken.
    pub busy: BTreeMap<String, f64>,
    pub costs: Vec<Cost>,
}

/// What the instruction at an offset did in a launch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub offset: u32,
    pub runs: u64,
    /// Active work-items, summed over the runs.
    pub lanes: u64,
    pub cycles: f64,
    pub traffic: Option<(Memory, Traffic)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    Global,
    Local,
    Private,
    Image,
    Spill,
}

impl Memory {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Memory::Global => "global",
            Memory::Local => "local",
            Memory::Private => "private",
            Memory::Image => "image",
            Memory::Spill => "spill",
        }
    }
}

/// In bytes. An atomic counts as both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub read: u64,
    pub written: u64,
}
