//! Hands out GPU addresses.

use std::ops::Range;
use std::sync::Arc;

use cruller_hw::WIDE_ADDRESS_BITS;
use cruller_runtime::device::{Failure, FreeRanges};
use parking_lot::Mutex;

use super::Purpose;

const PAGE: u64 = super::PAGE as u64;

/// Nothing lies in the first MiB, so that small offsets from a null pointer reach nothing.
const FIRST: u64 = 1 << 20;

/// Linux puts no part of a process here unless asked, so shared virtual memory will not want these addresses.
const HIGH: Range<u64> = 0x2000_0000_0000..0x2800_0000_0000;

/// One GPU address space.
pub(super) struct Addresses {
    low: Arc<Mutex<FreeRanges>>,
    high: Option<Arc<Mutex<FreeRanges>>>,
}

/// Addresses that return to their zone when this is dropped.
pub(super) struct Lease {
    zone: Option<Arc<Mutex<FreeRanges>>>,
    range: Range<u64>,
}

impl Addresses {
    pub fn new(bits: u32) -> Self {
        // The last page is beyond the largest limit that a base address can have.
        let low = zone(FIRST..(1 << bits.min(32)) - PAGE);
        Self { low, high: (bits >= WIDE_ADDRESS_BITS).then(|| zone(HIGH)) }
    }

    /// Room for `size` bytes and an unused page after them, so that a small overrun reaches no neighbour.
    pub fn lease(&self, size: usize, purpose: Purpose) -> Result<Lease, Failure> {
        let zone = self.high.as_ref().filter(|_| purpose == Purpose::Data).unwrap_or(&self.low);
        let range = zone.lock().take((size as u64).next_multiple_of(PAGE) + PAGE).ok_or(Failure::OutOfDeviceMemory)?;
        Ok(Lease { zone: Some(zone.clone()), range })
    }

    /// Exactly these addresses.
    pub fn lease_at(&self, start: u64, size: usize) -> Result<Lease, Failure> {
        let range = start..start + size as u64;
        for zone in std::iter::once(&self.low).chain(&self.high) {
            let mut locked = zone.lock();
            let inside = range.start.max(locked.bounds().start)..range.end.min(locked.bounds().end);
            if !inside.is_empty() {
                locked.take_at(&inside).ok_or(Failure::OutOfDeviceMemory)?;
                return Ok(Lease { zone: Some(zone.clone()), range });
            }
        }
        Ok(Lease { zone: None, range })
    }
}

impl Lease {
    pub fn start(&self) -> u64 {
        self.range.start
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(zone) = &self.zone {
            zone.lock().give_back(self.range.clone());
        }
    }
}

fn zone(bounds: Range<u64>) -> Arc<Mutex<FreeRanges>> {
    Arc::new(Mutex::new(FreeRanges::new(bounds)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: usize = 1 << 30;

    #[test]
    fn freed_neighbours_merge() {
        let addresses = Addresses::new(32);
        let [first, second, third] = [(); 3].map(|()| addresses.lease(GIB, Purpose::Data).unwrap());
        assert!(second.range.end <= first.start() && third.range.end <= second.start());
        assert!(addresses.lease(GIB, Purpose::Data).is_err());
        drop((first, third));
        assert!(addresses.lease(3 * GIB, Purpose::Data).is_err());
        drop(second);
        assert!(addresses.lease(4 * GIB - (2 << 20), Purpose::Data).is_ok());
    }

    #[test]
    fn shared_memory_and_the_driver_keep_out_of_each_others_way() {
        let addresses = Addresses::new(48);
        let driver = addresses.lease(1, Purpose::Driver).unwrap();
        assert!(driver.range.end < 1 << 32 && addresses.lease(1, Purpose::Data).unwrap().start() > 1 << 32);
        assert!(addresses.lease_at(driver.start(), 4096).is_err());
        let shared = addresses.lease_at(driver.start() - 4096, 4096).unwrap();
        assert!(addresses.lease(1, Purpose::Driver).unwrap().range.end <= shared.start());
        assert_eq!(addresses.lease_at(0x7f00_0000_0000, 4096).unwrap().start(), 0x7f00_0000_0000);
    }
}
