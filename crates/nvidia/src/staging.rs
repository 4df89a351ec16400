//! Large copies to and from ordinary host memory. The driver passes them through pinned memory on one thread, which is
//! far slower than the bus. Here several threads do that side by side.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;

use crate::buffer::pin;
use crate::context::{Context, Object};
use crate::cuda::{Cuda, Handle};

const PIECE_BYTES: usize = 2 << 20;
const MOST_THREADS: usize = 6;
/// A shorter copy would not repay starting the threads.
pub const LEAST_BYTES: usize = 4 * PIECE_BYTES;

#[derive(Clone, Copy)]
pub enum Direction {
    ToDevice,
    ToHost,
}

pub struct Staging(Vec<Lane>);

/// What one thread uses.
struct Lane {
    stream: Object,
    pinned: Pinned,
}

/// Host memory that the GPU copies to and from directly.
pub struct Pinned {
    /// It is dropped before the pages.
    _pinning: Object,
    pub pages: HostMemory,
}

impl Pinned {
    pub fn new(context: &Arc<Context>, bytes: usize) -> Result<Pinned, Failure> {
        let pages = HostMemory::allocate(bytes, HostMemory::PAGE)?;
        Ok(Pinned { _pinning: pin(context, &pages, 0)?, pages })
    }
}

impl Staging {
    pub fn new(context: &Arc<Context>) -> Result<Staging, Failure> {
        let lane = |_| Ok(Lane { stream: context.create_stream()?, pinned: Pinned::new(context, PIECE_BYTES)? });
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        (0..threads).map(lane).collect::<Result<_, _>>().map(Staging)
    }

    /// Copies all of `host`, from or to the device's memory at `address`, and waits for the end.
    pub fn copy(&mut self, direction: Direction, host: &HostMemory, address: Handle) -> Result<(), Failure> {
        let next = AtomicUsize::new(0);
        let work = |lane: &Lane| {
            let starts = std::iter::repeat_with(|| next.fetch_add(PIECE_BYTES, Ordering::Relaxed));
            lane.stream.context.enter(|cuda| {
                starts.take_while(|&start| start < host.len()).try_for_each(|start| {
                    let piece = host.slice(start, PIECE_BYTES.min(host.len() - start));
                    lane.copy(cuda, direction, &piece, address + start as Handle)
                })
            })
        };
        std::thread::scope(|scope| {
            // A thread that the system refuses leaves its share to the others.
            let start = |lane| std::thread::Builder::new().spawn_scoped(scope, move || work(lane)).ok();
            let helpers: Vec<_> = self.0[1..].iter().filter_map(start).collect();
            let own = work(&self.0[0]);
            let ends =
                helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|why| Err(Failure::from_panic(&*why))));
            ends.fold(own, Result::and)
        })
    }
}

impl Lane {
    fn copy(&self, cuda: &Cuda, direction: Direction, piece: &HostMemory, address: Handle) -> Result<(), Failure> {
        // SAFETY: the pinned pages have room for a piece, the driver checks its own side, and the copy ends here.
        let transfer = |to, from| unsafe {
            cuda.check((cuda.copy)(to, from, piece.len(), self.stream.handle))?;
            cuda.check((cuda.stream_wait)(self.stream.handle))
        };
        let pages = &self.pinned.pages;
        let pinned = pages.address() as Handle;
        match direction {
            Direction::ToDevice => {
                pages.copy_from(0, piece, 0, piece.len());
                transfer(address, pinned)
            }
            Direction::ToHost => transfer(pinned, address).map(|()| piece.copy_from(0, pages, 0, piece.len())),
        }
    }
}
