//! What is kept for each device of a context.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::device::Failure;

/// A device's place in its context's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DeviceIndex(pub usize);

impl DeviceIndex {
    /// In most contexts it is the only one.
    pub const FIRST: DeviceIndex = DeviceIndex(0);

    pub fn all() -> impl Iterator<Item = DeviceIndex> {
        (0..).map(DeviceIndex)
    }
}

impl<T> Index<DeviceIndex> for [T] {
    type Output = T;

    fn index(&self, device: DeviceIndex) -> &T {
        &self[device.0]
    }
}

impl<T> Index<DeviceIndex> for Vec<T> {
    type Output = T;

    fn index(&self, device: DeviceIndex) -> &T {
        &self[device.0]
    }
}

impl<T> IndexMut<DeviceIndex> for Vec<T> {
    fn index_mut(&mut self, device: DeviceIndex) -> &mut T {
        &mut self[device.0]
    }
}

/// One value for each device, made when that device first needs it.
pub(crate) struct PerDevice<T>(Box<[OnceLock<T>]>);

impl<T> PerDevice<T> {
    pub fn new(devices: usize) -> PerDevice<T> {
        PerDevice((0..devices).map(|_| OnceLock::new()).collect())
    }

    /// For a context of one device.
    pub fn only(value: T) -> PerDevice<T> {
        PerDevice(Box::new([value.into()]))
    }

    pub fn get_or_make(&self, device: DeviceIndex, make: impl FnOnce() -> Result<T, Failure>) -> Result<&T, Failure> {
        match self.0[device].get() {
            Some(made) => Ok(made),
            None => make().map(|made| self.0[device].get_or_init(|| made)),
        }
    }

    /// Takes out the values that were made.
    pub fn drain(&mut self) -> impl Iterator<Item = (DeviceIndex, T)> {
        DeviceIndex::all().zip(&mut self.0).filter_map(|(device, value)| Some((device, value.take()?)))
    }
}

/// Working memory that a launch has finished with, kept for the next launch on the same device.
pub(crate) struct Spares<T>(Mutex<Vec<(DeviceIndex, T)>>);

impl<T> Default for Spares<T> {
    fn default() -> Spares<T> {
        Spares(Mutex::default())
    }
}

impl<T> Spares<T> {
    pub fn take(&self, device: DeviceIndex) -> Option<T> {
        self.0.lock().extract_if(.., |(owner, _)| *owner == device).next().map(|(_, spare)| spare)
    }

    pub fn keep(&self, device: DeviceIndex, spare: T) {
        self.0.lock().push((device, spare));
    }
}
