//! One opening of the render node, with the handles that it owns.

mod context;
mod gem;
mod ioctl;
mod prime;
mod sync;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cruller_hw::i915::Request;
use parking_lot::Mutex;

use crate::bans::ClientRecord;
use crate::device::Device;
use crate::object::Object;
use crate::ring::Context;
use crate::user::User;
use crate::{Errno, Result};

/// Things named by numbers from 1 on. A number is never used again, so a stale one is always refused.
struct Handles<T> {
    items: HashMap<u32, T>,
    last: u32,
}

impl<T: Clone> Handles<T> {
    fn new() -> Mutex<Self> {
        Mutex::new(Self { items: HashMap::new(), last: 0 })
    }

    fn add(&mut self, item: T) -> u32 {
        self.last += 1;
        self.items.insert(self.last, item);
        self.last
    }

    fn get(&self, handle: u32) -> Result<T> {
        self.items.get(&handle).cloned().ok_or(Errno(libc::ENOENT))
    }

    fn remove(&mut self, handle: u32, otherwise: i32) -> Result<T> {
        self.items.remove(&handle).ok_or(Errno(otherwise))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Render,
    /// It may also use global names, as if the display server had approved it.
    Primary,
}

pub struct File {
    kind: NodeKind,
    pub device: &'static Device,
    pub submissions: AtomicU64,
    objects: Mutex<Handles<Arc<Object>>>,
    record: Arc<Mutex<ClientRecord>>,
    default_context: Arc<Context>,
    contexts: Mutex<Handles<Arc<Context>>>,
    /// Sync objects, each with the batch that signals it.
    fences: Mutex<Handles<Option<u64>>>,
}

/// A request on its way to the handler that takes its type.
struct Call {
    number: u32,
    argument: u64,
    result: Option<Result>,
}

impl Call {
    fn on<R: Request>(mut self, handle: impl FnOnce(&mut R) -> Result) -> Self {
        if self.number as u8 == R::COMMAND {
            self.result = Some(User::new(self.argument).update(self.number, handle));
        }
        self
    }
}

impl File {
    pub fn new(device: &'static Device, kind: NodeKind) -> Self {
        let (objects, contexts, fences) = (Handles::new(), Handles::new(), Handles::new());
        let record = Arc::default();
        let default_context = Context::new(&record);
        Self { kind, device, submissions: 0.into(), objects, record, default_context, contexts, fences }
    }
}
