//! The transport through Linux's i915 driver.
//!
//! From Gen8 each context has an address space of its own, and objects are pinned where the driver puts them. Before
//! that all programs share one, so the kernel places the objects and patches the batch.
//!
//! Every object but a dma-buf is coherent with the processor's caches: through the shared cache, or on the Atom models
//! by snooping. So the host never flushes, and a mapped buffer is always the buffer itself.

mod client;
mod context;
mod dma_buf;
mod node;
mod objects;
mod probe;

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cruller_hw::cache::L3Atomics;
use cruller_hw::i915::{self, ExecObject, domain, object};
use cruller_hw::state::Tiling;
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use self::node::{failure, is_ban};
use self::objects::{Gem, ObjectTable};
use super::{Batch, Capabilities, Foreign, Object, Purpose, Ticket, Transport, Usage, Use};

pub(crate) use self::context::Queued;
pub(crate) use self::dma_buf::DmaBuf;
pub(crate) use self::probe::render_nodes;
pub use self::probe::{Identity, Problem, read_clock};

pub(crate) struct I915 {
    objects: Arc<ObjectTable>,
    /// Held by whoever runs a batch to its end, so that a reset has one batch to blame.
    turn: Mutex<()>,
}

impl I915 {
    pub fn open(path: &Path) -> Result<I915, Problem> {
        let (node, identity) = probe::open(path)?;
        Ok(I915 { objects: Arc::new(ObjectTable::new(path, node, identity)), turn: Mutex::default() })
    }

    pub fn identity(&self) -> &Identity {
        &self.objects.identity
    }

    /// The kernel's lists of a batch's objects and their relocations. The heap goes last, as the kernel wants.
    fn lists(&self, batch: &Batch<'_>, handles: &[u32]) -> (Vec<ExecObject>, Vec<i915::Relocation>) {
        let placement = if self.objects.pins_objects() { object::PINNED | object::SUPPORTS_48B_ADDRESS } else { 0 };
        let mut relocations = Vec::new();
        let mut objects = Vec::with_capacity(batch.uses.len());
        for (index, used) in batch.uses.iter().enumerate().rev() {
            let (gem, earlier) = (Gem::of(used.object), relocations.len());
            // What these hold now is not known, so the kernel is given an address that the object cannot have.
            let inner = used.object.inner_pointers.iter();
            relocations.extend(inner.map(|&(offset, target)| relocation(handles[index], offset, target, u64::MAX)));
            if index == 0 {
                relocations.extend(
                    batch
                        .relocations
                        .iter()
                        .map(|at| heap_relocation(used, at.offset, &batch.uses[at.target], handles[at.target])),
                );
            }
            objects.push(ExecObject {
                handle: handles[index],
                relocation_count: (relocations.len() - earlier) as u32,
                offset: i915::canonical(used.address - gem.start),
                flags: placement | if used.usage == Usage::Write { object::WRITE } else { 0 },
                ..Default::default()
            });
        }
        (objects, relocations)
    }

    fn queue(&self, batch: &Batch<'_>) -> io::Result<Queued> {
        let mut client = self.objects.client.lock();
        let context = client.context()?;
        let handles = batch
            .uses
            .iter()
            .map(|used| Gem::of(used.object).handle_in(&mut client))
            .collect::<io::Result<Vec<_>>>()?;
        drop(client);
        let end_mark = batch.end_mark.clone().expect("this transport has a clock");
        let queued = Queued::new(context.clone(), handles[0], end_mark);
        let (mut objects, mut relocations) = self.lists(batch, &handles);
        let sent = context.node.execute(context.id, &mut objects, &mut relocations, batch.command_bytes);
        if sent.as_ref().is_err_and(is_ban) {
            context.retire();
        }
        sent?;
        if !self.objects.pins_objects() {
            for (used, placed) in batch.uses.iter().rev().zip(&objects) {
                used.object.address.store(placed.offset + Gem::of(used.object).start, Ordering::Relaxed);
            }
        }
        Ok(queued)
    }
}

fn relocation(target_handle: u32, offset: u32, delta: u32, presumed_offset: u64) -> i915::Relocation {
    let offset = offset.into();
    i915::Relocation { target_handle, delta, offset, presumed_offset, read_domains: domain::RENDER, write_domain: 0 }
}

/// The kernel rewrites the whole dword, so the flags that share it with the address travel in the delta.
fn heap_relocation(heap: &Use<'_>, offset: u32, target: &Use<'_>, handle: u32) -> i915::Relocation {
    let mut dword = [0; 4];
    heap.object.host.read(offset as usize, &mut dword);
    let presumed = target.address - Gem::of(target.object).start;
    relocation(handle, offset, u32::from_le_bytes(dword).wrapping_sub(presumed as u32), presumed)
}

impl Transport for I915 {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            address_bits: self.identity().address_bits,
            relocates: !self.objects.pins_objects(),
            // Source: the list of versions in the kernel's `i915_cmd_parser.c`.
            l3_atomics: match self.identity().command_parser_version {
                ..4 => L3Atomics::Untouched,
                _ => L3Atomics::WithDataCache,
            },
            tiles_images: !self.identity().part.model.may_swizzle_tiles(),
            has_clock: true,
            imports_descriptors: true,
            queues_batches: true,
            limits_time: true,
            translates: false,
        }
    }

    fn check_process(&self) -> Result<(), Failure> {
        Failure::unless_in(self.objects.node.opener)
    }

    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        self.objects.allocate(size, purpose)
    }

    fn import(&self, host: &HostMemory) -> Option<Object> {
        self.objects.import(host)
    }

    fn share(&self, host: &HostMemory) -> Result<Object, Failure> {
        self.objects.share(host)
    }

    fn import_descriptor(&self, descriptor: BorrowedFd<'_>) -> io::Result<Foreign> {
        self.objects.import_dma_buf(descriptor)
    }

    fn export(&self, object: &Arc<Object>, tiling: Tiling, pitch: u32) -> io::Result<OwnedFd> {
        self.objects.export_dma_buf(object, tiling, pitch)
    }

    fn open_name(&self, name: u32) -> io::Result<OwnedFd> {
        dma_buf::open_name(name)
    }

    fn submit(&self, batch: &Batch<'_>) -> Result<Ticket, Failure> {
        let queued = match self.queue(batch) {
            // The batch has not run, so a new context can take it.
            Err(error) if is_ban(&error) => self.queue(batch),
            queued => queued,
        };
        queued.map(Ticket::Queued).map_err(|error| failure("submitting a batch", &error))
    }

    fn run(&self, batch: &Batch<'_>) -> Result<Option<Duration>, Failure> {
        let turn = self.turn.lock();
        let outcome = self.submit(batch)?.wait();
        // Other queues get their turn between the slices of a long launch.
        parking_lot::MutexGuard::unlock_fair(turn);
        outcome
    }
}
