//! What the software GPU can tell a debugger beyond what silicon would. It knows no source: only bytes and offsets.

use std::sync::Arc;

use cruller_hw::message::Message;
use parking_lot::Mutex;

use crate::cancel::Cancel;

/// Who is watching a context.
#[derive(Clone)]
pub enum Observer {
    /// Gets the untyped messages to [`Bti::PROBE`](cruller_hw::message::Bti::PROBE), which otherwise fault. The launch
    /// is not strict, so that it goes on after a bad access.
    Probes(Arc<dyn Probes>),
    /// Gains an entry for each walker. The groups that it follows run on the interpreter.
    Timings(Arc<Mutex<Vec<Timing>>>),
}

pub trait Probes: Send + Sync {
    /// Each host thread of a launch has its own `seat`, below the number of host threads. It runs one
    /// work-group at a time, and delivers that group's probes in order.
    fn receive(&self, seat: usize, probe: &Probe);

    /// For a read: fills in the channels, which start as zero.
    fn answer(&self, seat: usize, probe: &mut Probe);

    /// How it stops the batch that it is watching.
    fn cancel(&self) -> &Cancel;
}

/// One message. What it leaves out is zero.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    /// The enabled lanes. There is at least one.
    pub lanes: u32,
    pub addresses: [u32; Probe::LANES],
    pub channels: [[u32; Probe::LANES]; 4],
}

impl Probe {
    pub const LANES: usize = 16;

    pub fn each_lane(&self) -> impl Iterator<Item = usize> + use<> {
        crate::thread::each_lane(self.lanes)
    }
}

/// Where the modelled cycles of one walker went.
#[derive(Clone, Debug)]
pub struct Timing {
    /// As in the statistics.
    pub cycles: u64,
    pub threads: u64,
    pub groups: u64,
    /// The figures are estimated from this many of them.
    pub followed_groups: u64,
    /// The share of the time for which each kind of unit is taken.
    pub utilisation: Vec<(&'static str, f64)>,
    /// Those that ran, in order of offset.
    pub instructions: Vec<InstructionTiming>,
}

#[derive(Clone, Copy, Debug)]
pub struct InstructionTiming {
    /// Bytes from the kernel's entry point.
    pub offset: u32,
    /// By threads.
    pub runs: u64,
    /// The channels that control flow had left on, summed over the runs.
    pub lanes: u64,
    /// Its share of [`Timing::cycles`]: issuing, waiting for operands or at a barrier, and queueing for its unit.
    pub cycles: f64,
    pub message: Option<Message>,
    /// What it moved to or from memory. For an image, that is the bytes of its colours in registers.
    pub bytes: u64,
}
