//! How a queue's commands reach its device: several at once, and without waiting for them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{DeviceBuffer, DeviceKernel, Failure, Launch, Layout};
use crate::HostMemory;

/// One queue's way to the device. Steps run in the order in which they were submitted, and each sees what those before
/// it wrote. The runtime keeps the memory and the kernels of a step alive until it has waited for the step's fence.
pub trait Stream: Send + Sync {
    fn limits(&self) -> StreamLimits;

    /// Starts as many of the steps as it can, from the first on. With `None` nothing has started, and the runtime asks
    /// for the first step by a blocking call, which can tell why it fails.
    fn submit(&self, submission: &Submission<'_>) -> Option<Started>;

    /// Prepares steps that will be submitted many times, if the device gains from that.
    fn record(&self, _steps: &[Step<'_>]) -> Option<Box<dyn Recording>> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StreamLimits {
    /// How long one submission is meant to take at most, since its first command ends with its last.
    pub run_time: Duration,
    /// How many submissions may be under way. With 0, `submit` does the work itself, on any number of threads at once.
    pub in_flight: usize,
    pub transfers: Transfers,
    /// Whether it can time each step.
    pub times_steps: bool,
    /// Whether submitting one launch costs so little that an idle queue does it while the launch is enqueued.
    pub is_cheap: bool,
}

/// The fills and copies that a stream takes. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transfers {
    None,
    /// One row, within the device's memory.
    OnDevice,
    All,
}

pub struct Submission<'a> {
    /// At least one. No launch prints.
    pub steps: &'a [Step<'a>],
    /// Of the same device's other streams. The steps must not start before these have passed.
    pub after: &'a [Arc<dyn Fence>],
    pub timed: bool,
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
    /// What any stream of the device has recorded.
    Replay(&'a dyn Recording),
}

#[derive(Clone, Copy)]
pub enum Side<'a> {
    Host(&'a HostMemory, Layout),
    Buffer(&'a dyn DeviceBuffer, Layout),
}

pub trait Recording: Any + Send + Sync {}

pub struct Started {
    /// How many steps: at least one.
    pub steps: usize,
    pub fence: Arc<dyn Fence>,
}

/// The end of a submission.
pub trait Fence: Any + Send + Sync {
    /// The runtime calls this once.
    fn wait(&self) -> Passed;
}

/// How a submission went. It is also the fence of one that is over already.
#[derive(Clone, Debug, Default)]
pub struct Passed {
    /// For each step of a timed submission.
    pub times: Vec<Duration>,
    /// The first step that may be to blame, and why. It fails, and so do all after it.
    pub failure: Option<(usize, Failure)>,
}

impl Passed {
    /// For a device that cannot tell which step went wrong.
    pub fn together(outcome: Result<Vec<Duration>, Failure>) -> Passed {
        match outcome {
            Ok(times) => Passed { times, failure: None },
            Err(failure) => Passed { times: Vec::new(), failure: Some((0, failure)) },
        }
    }
}

impl Fence for Passed {
    fn wait(&self) -> Passed {
        self.clone()
    }
}
