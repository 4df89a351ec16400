//! A queue's way to its device.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::device::{Device, Failure, Stream, StreamLimits};
use crate::per_device::DeviceIndex;

/// Whether anyone wants the time that each command takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profiling {
    Off,
    On,
}

pub(crate) struct Executor {
    pub device: DeviceIndex,
    pub stream: Option<Box<dyn Stream>>,
    /// Those of the stream.
    pub limits: Option<StreamLimits>,
    profiles: AtomicBool,
}

impl Executor {
    pub fn new(device: &dyn Device, index: DeviceIndex) -> Result<Executor, Failure> {
        let stream = device.stream()?;
        let limits = stream.as_ref().map(|stream| stream.limits());
        Ok(Executor { device: index, stream, limits, profiles: AtomicBool::default() })
    }

    pub fn profiling(&self) -> Profiling {
        if self.profiles.load(Ordering::Relaxed) { Profiling::On } else { Profiling::Off }
    }

    pub fn set_profiling(&self, profiling: Profiling) {
        self.profiles.store(profiling == Profiling::On, Ordering::Relaxed);
    }

    /// How many submissions may be under way. With 0, a submission is over when it returns.
    pub fn most_in_flight(&self) -> usize {
        self.limits.map_or(0, |limits| limits.in_flight)
    }
}
