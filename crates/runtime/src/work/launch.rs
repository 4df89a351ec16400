//! A launch that is ready to run.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;

use super::Profiling;
use crate::children::Family;
use crate::device::{Arg, BufferRange, DeviceKernel, Failure, Grant, Launch, NdRange};
use crate::kernel::{Binding, Bindings, Compiled};
use crate::memory::Extent;
use crate::per_device::DeviceIndex;
use crate::{Context, Memory, printf};

/// A launch with all that it needs, whatever the application changes or releases afterwards.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub context: Arc<Context>,
    pub compiled: Arc<Compiled>,
    pub range: NdRange,
    pub local_size: u32,
    pub bindings: Arc<Bindings>,
    /// The memory objects among the arguments, in order.
    pub objects: SmallVec<[Arc<Memory>; 8]>,
    pub family: Option<Box<Family>>,
}

/// What a launch passes, on one device.
pub(super) struct Operands<'a> {
    args: SmallVec<[Arg<'a>; 12]>,
    grants: Vec<Grant>,
    indirect: Vec<BufferRange<'a>>,
}

impl Prepared {
    pub fn run(&self, device: DeviceIndex, profiling: Profiling) -> Result<Option<Duration>, Failure> {
        let reachable = self.reachable(device);
        let operands = self.operands(device, &reachable)?;
        let (launch, context) = (self.with(&operands, profiling), &*self.context);
        let Some(family) = &self.family else { return printf::launch(context, device, &self.compiled, &launch) };
        family.run(context, device, &self.compiled, &launch).map(|()| None)
    }

    /// Has the device compile for a kernel's first launch now, while it may still be running earlier commands.
    pub fn rehearse(&self, device: DeviceIndex) {
        let is_due = &self.compiled.needs_rehearsal;
        if is_due.load(Relaxed) && is_due.swap(false, Relaxed) && self.is_plain() {
            let reachable = self.reachable(device);
            let operands = self.operands(device, &reachable);
            // The launch itself will meet any failure again, and report it.
            _ = operands.and_then(|operands| self.code().rehearse(&self.with(&operands, Profiling::Off)));
        }
    }

    pub fn name(&self) -> &str {
        &self.compiled.info().name
    }

    /// The index of an argument whose shared allocation the application has freed.
    pub fn freed_argument(&self) -> Option<usize> {
        self.bindings.args.iter().position(|binding| {
            let Some(Binding::Shared(pointer)) = binding else { return false };
            let found = self.context.find_shared(pointer.allocation().address());
            !found.is_some_and(|found| Arc::ptr_eq(&found.storage, &pointer.storage))
        })
    }

    pub fn code(&self) -> &dyn DeviceKernel {
        self.compiled.code()
    }

    /// Programs forget to list the shared memory that their kernels reach, and hardware would then read zeros. So all
    /// of it counts.
    pub fn reachable(&self, device: DeviceIndex) -> Vec<Extent> {
        if self.compiled.info().checks.is_some() {
            self.context.shared().each(device)
        } else if self.code().follows_pointers() || self.family.is_some() {
            self.context.shared().covering(device)
        } else {
            Vec::new()
        }
    }

    pub(super) fn operands<'a>(
        &'a self,
        device: DeviceIndex,
        reachable: &'a [Extent],
    ) -> Result<Operands<'a>, Failure> {
        Ok(Operands {
            args: self.args(device)?,
            grants: if self.compiled.info().checks.is_some() { self.bindings.grants() } else { Vec::new() },
            indirect: reachable.iter().map(|extent| extent.range(device)).collect::<Result<_, Failure>>()?,
        })
    }

    pub(super) fn with<'a>(
        &self,
        Operands { args, grants, indirect }: &'a Operands<'_>,
        profiling: Profiling,
    ) -> Launch<'a> {
        let timed = profiling == Profiling::On;
        Launch { range: self.range, args, grants, local_size: self.local_size, indirect, printf: None, timed }
    }

    /// Whether the host has nothing to do before or after it.
    pub fn is_plain(&self) -> bool {
        self.compiled.info().printf_sites.is_empty() && self.family.is_none()
    }

    /// How long it will take, by the kernel's earlier launches.
    pub fn expected(&self) -> Option<Duration> {
        self.compiled.pace.time_for(self.range.global)
    }

    /// The arguments on `device`.
    fn args(&self, device: DeviceIndex) -> Result<SmallVec<[Arg<'_>; 12]>, Failure> {
        let mut objects = self.objects.iter();
        let mut object = || objects.next().expect("there is an object for each such argument");
        let mut local_end = u64::from(self.compiled.info().local_size);
        let mut args = SmallVec::new();
        for binding in self.bindings.args.iter().flatten() {
            args.push(match binding {
                Binding::Value(bytes) => Arg::Value(bytes),
                Binding::Null => Arg::Buffer(None),
                Binding::Buffer(_) => Arg::Buffer(Some(object().range(device)?)),
                Binding::Shared(pointer) => Arg::Buffer(Some(pointer.range(device)?)),
                Binding::Address(address) => Arg::Address(*address),
                Binding::Image(_) => Arg::Image(&**object().device_image(device)?),
                // The family numbers the queues. A kernel without one can only pass them around.
                Binding::Queue(_) => Arg::Value(&[1, 0, 0, 0, 0, 0, 0, 0]),
                Binding::Sampler(mode) => Arg::Sampler(*mode),
                Binding::Local(local) => Arg::Local(local.place(&mut local_end) as u32),
            });
        }
        Ok(args)
    }
}

impl fmt::Display for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, used) = (self.compiled.info().name.escape_debug(), ..self.range.dimensions as usize);
        let NdRange { offset, global, local, .. } = &self.range;
        write!(f, "`{name}` on {:?} from {:?}, in groups of {:?}", &global[used], &offset[used], &local[used])
    }
}
