//! Launching a kernel.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use opencl_sys as cl;
use smallvec::SmallVec;

use super::action::Outcome;
use super::{Action, Command, uses};
use crate::children::Family;
use crate::device::{Arg, BufferRange, DeviceKernel, Failure, Grant, Launch, NdRange};
use crate::kernel::{Binding, Bindings, Compiled, Fitted};
use crate::memory::Extent;
use crate::{Context, Error, Kernel, Memory, Queue, Result, printf, require};

/// The sizes of a launch as the application gives them, one number for each dimension.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkSize<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

/// A launch with all that it needs, whatever the application changes or releases afterwards.
#[derive(Clone)]
pub(super) struct Prepared {
    context: Arc<Context>,
    compiled: Arc<Compiled>,
    range: NdRange,
    local_size: u32,
    bindings: Arc<Bindings>,
    /// The memory objects among the arguments, in order.
    objects: SmallVec<[Arc<Memory>; 8]>,
    family: Option<Box<Family>>,
}

/// What a launch passes, on one device.
pub(super) struct Operands<'a> {
    args: SmallVec<[Arg<'a>; 12]>,
    grants: Vec<Grant>,
    indirect: Vec<BufferRange<'a>>,
}

impl Command {
    pub fn launch(queue: &Queue, kernel: &Kernel, size: WorkSize) -> Result<Command> {
        let mut range = kernel.range_on(queue, size)?;
        let compiled = kernel.compiled_for(queue.device)?;
        if size.local.is_none() {
            range.local = compiled.unseen_size(range.global).unwrap_or(range.local);
        }
        let bindings = kernel.bindings();
        let objects = bindings.objects(kernel.info())?;
        let (needed, offered) = (bindings.local_size(compiled.info()), queue.device().info().local_memory_size);
        if needed > offered {
            let reason = format!("`{}` needs {needed} bytes of local memory, of {offered}", kernel.info().name);
            return Err(queue.context().report(Failure::OutOfResources(reason)));
        }
        if range.global.contains(&0) {
            return Ok(Command::empty(cl::CL_COMMAND_NDRANGE_KERNEL));
        }
        if queue.context().devices().len() > 1 {
            bindings.check_on(queue.device().info(), compiled.info())?;
        }
        let uses = uses(queue, objects.iter().map(|memory| &memory.storage))?;
        let family = Family::new(queue.context(), queue.device, compiled, &bindings)?;
        let large_buffers =
            if queue.device().machine().target.surfaces { bindings.large_buffers() } else { Vec::new() };
        let fitted = compiled.fit(range, large_buffers, |form| bindings.local_size(form.info()));
        let Fitted { compiled, range, local_bytes } = fitted.map_err(|failure| queue.context().report(failure))?;
        let prepared = Prepared {
            context: queue.context().clone(),
            compiled,
            range,
            local_size: local_bytes as u32,
            bindings,
            objects,
            family,
        };
        Ok(Command::doing(cl::CL_COMMAND_NDRANGE_KERNEL, uses, Action::Launch(prepared)))
    }
}

impl Prepared {
    pub fn run(&self, device: usize, timed: bool) -> Outcome {
        let reachable = self.reachable(device);
        let operands = self.operands(device, &reachable)?;
        let (launch, context) = (self.with(&operands, timed), &*self.context);
        let Some(family) = &self.family else { return printf::launch(context, device, &self.compiled, &launch) };
        family.run(context, device, &self.compiled, &launch).map(|()| None)
    }

    pub fn name(&self) -> &str {
        &self.compiled.info().name
    }

    pub fn objects(&self) -> &[Arc<Memory>] {
        &self.objects
    }

    pub fn code(&self) -> &dyn DeviceKernel {
        self.compiled.code()
    }

    /// Programs forget to list the shared memory that their kernels reach, and hardware would then read zeros. So all
    /// of it counts.
    pub fn reachable(&self, device: usize) -> Vec<Extent> {
        if self.compiled.info().checks.is_some() {
            self.context.shared.each(device)
        } else if self.code().follows_pointers() || self.family.is_some() {
            self.context.shared.covering(device)
        } else {
            Vec::new()
        }
    }

    pub fn operands<'a>(&'a self, device: usize, reachable: &'a [Extent]) -> Result<Operands<'a>, Failure> {
        Ok(Operands {
            args: self.args(device)?,
            grants: if self.compiled.info().checks.is_some() { self.bindings.grants() } else { Vec::new() },
            indirect: reachable.iter().map(|extent| extent.range(device)).collect::<Result<_, Failure>>()?,
        })
    }

    pub fn with<'a>(&self, Operands { args, grants, indirect }: &'a Operands<'_>, timed: bool) -> Launch<'a> {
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

    pub fn set_pace(&self, time: Duration) {
        self.compiled.pace.set(self.range.global, time);
    }

    pub fn limit_pace(&self, time: Duration) {
        self.compiled.pace.limit(self.range.global, time);
    }

    /// The arguments on `device`.
    fn args(&self, device: usize) -> Result<SmallVec<[Arg<'_>; 12]>, Failure> {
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

impl Kernel {
    /// Checks a launch's sizes, and chooses a local size if there is none.
    pub fn range_on(&self, queue: &Queue, size: WorkSize) -> Result<NdRange> {
        queue.context().require_same(self.program().context())?;
        let dimensions = size.global.len();
        require((1..=3).contains(&dimensions), Error::InvalidWorkDimension)?;
        let padded = |given: &[usize], rest| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest));
        let (global, offset): ([usize; 3], _) = (padded(size.global, 1), padded(size.offset.unwrap_or_default(), 0));
        let device = queue.device();
        let largest = u64::MAX >> (64 - device.machine().target.pointer_bits);
        // Work-items are numbered in 32 bits before the offset is added.
        require(global.iter().all(|&items| u32::try_from(items).is_ok()), Error::InvalidGlobalWorkSize)?;
        let in_reach = |axis: usize| offset[axis] as u64 <= largest - global[axis] as u64;
        require((0..3).all(in_reach), Error::InvalidGlobalOffset)?;
        let compiled = self.compiled_for(queue.device)?;
        let local = compiled.local_size(global, size.local.map(|local| padded(local, 1)))?;
        Ok(NdRange { dimensions: dimensions as u32, offset, global, local })
    }
}
