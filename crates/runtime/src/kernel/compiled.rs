//! A kernel's code on one device, and the work-groups that it allows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cruller_compiler::{Compiler, Executable, Kernel, Program};
use cruller_ir::{KernelInfo, Needs, ProgramData, Variant};

use super::group_size::{Room, items};
use super::pace::Pace;
use super::reasons;
use super::recent::Recent;
use crate::device::{Device, DeviceKernel, Failure, KernelLimits};
use crate::{Error, Result, ensure, require};

/// How many variants a kernel keeps loaded.
const MOST_VARIANTS: usize = 16;

/// A variant, or why it could not be built, which is remembered too.
pub(super) type Built = Result<Arc<Compiled>, Failure>;

pub struct Compiled {
    device: Arc<dyn Device>,
    program: Arc<Program>,
    executable: Arc<Executable>,
    index: usize,
    code: Arc<dyn DeviceKernel>,
    limits: KernelLimits,
    pub(crate) pace: Pace,
    /// Whether its first launch is yet to be rehearsed.
    pub(crate) needs_rehearsal: AtomicBool,
    largest_sub_group: usize,
    pub(super) variants: Recent<(Needs, Option<Variant>), Built, MOST_VARIANTS>,
    /// What it may enqueue. A variant leaves this to the usual code.
    pub(crate) blocks: Blocks,
}

/// The blocks that a kernel and its descendants may enqueue.
#[derive(Default)]
pub(crate) struct Blocks {
    /// By the number that the code has for each.
    pub code: BTreeMap<u32, Arc<Compiled>>,
    /// Whether `enqueue_kernel` gives the reason for a failure.
    pub explains_failures: bool,
}

impl Compiled {
    /// `executable` is the program's own, or that of a variant.
    pub(crate) fn new(
        device: Arc<dyn Device>,
        program: Arc<Program>,
        executable: Arc<Executable>,
        index: usize,
        code: Arc<dyn DeviceKernel>,
    ) -> Compiled {
        Compiled {
            device,
            program,
            executable,
            index,
            limits: code.limits(),
            largest_sub_group: code.largest_sub_group(),
            pace: Pace::default(),
            needs_rehearsal: code.needs_rehearsal().into(),
            code,
            variants: Recent::new(),
            blocks: Blocks::default(),
        }
    }

    pub(super) fn build_variant(&self, needs: &Needs, variant: Option<Variant>) -> Result<Compiled, Failure> {
        let built = Compiler::new(self.device.machine().clone()).variant_for(&self.program, self.index, needs, variant);
        // The usual code serves a user just as rightly, but tests should hear of the compiler's faults.
        debug_assert!(!built.as_ref().is_err_and(|log| log.contains("internal")), "{built:?}");
        let executable = Arc::new(built.map_err(Failure::OutOfResources)?);
        let code = self.code.variant(&executable)?;
        Ok(Compiled::new(self.device.clone(), self.program.clone(), executable, 0, code))
    }

    pub(super) fn kernel(&self) -> &Kernel {
        &self.executable.kernels[self.index]
    }

    pub fn info(&self) -> &KernelInfo {
        &self.kernel().info
    }

    /// Those of this code. Larger groups may run through a variant.
    pub fn limits(&self) -> KernelLimits {
        self.limits
    }

    /// With the largest sub-groups that the kernel can have.
    pub fn max_work_group_size(&self) -> usize {
        let growth = self.largest_sub_group / self.limits.sub_group_size;
        (self.limits.max_work_group_size * growth).min(self.device.info().max_work_group_size)
    }

    /// The largest group that is a single sub-group. Intel's compiler gives a light kernel its widest threads, so
    /// programs take a sub-group's sum for that of a small group, without requiring a size.
    pub(crate) fn largest_undivided_group(&self) -> usize {
        let (info, usual) = (self.info(), self.limits.sub_group_size);
        let is_light = usual == self.device.machine().target.usual_sub_group_size as usize;
        if is_light && info.habits.wants_one_sub_group && info.required_sub_groups.is_none() {
            self.largest_sub_group
        } else {
            usual
        }
    }

    /// The usual size, unless a group of this many work-items is to be one sub-group, or would have too many.
    pub fn sub_group_size(&self, items: usize) -> usize {
        let KernelLimits { max_work_group_size, sub_group_size: usual, .. } = self.limits;
        if items > usual && items <= self.largest_undivided_group() {
            return self.largest_undivided_group();
        }
        let growth = items.div_ceil(max_work_group_size.max(1)).min(self.largest_sub_group / usual);
        usual * growth.next_power_of_two()
    }

    pub(crate) fn device(&self) -> &dyn Device {
        &*self.device
    }

    pub(crate) fn data(&self) -> &ProgramData {
        &self.executable.data
    }

    pub(crate) fn code(&self) -> &dyn DeviceKernel {
        &*self.code
    }

    pub fn required_size(&self) -> Option<[usize; 3]> {
        self.info().required_work_group_size.map(|size| size.map(|items| items as usize))
    }

    /// How many sub-groups a group of this many work-items has.
    pub fn sub_group_count(&self, items: usize) -> usize {
        items.div_ceil(self.sub_group_size(items))
    }

    /// A local size that gives `count` whole sub-groups, if there is one.
    pub fn size_for_sub_groups(&self, count: usize) -> Option<[usize; 3]> {
        if let Some(size) = self.required_size() {
            return (self.sub_group_count(items(size)) == count).then_some(size);
        }
        let items = count.checked_mul(self.limits.sub_group_size)?;
        let fits = (1..=self.limits.max_work_group_size).contains(&items) && self.sub_group_count(items) == count;
        fits.then_some([items, 1, 1])
    }

    /// The best local size, dividing `global` or not, if the kernel can never find out which it got.
    pub(crate) fn unseen_size(&self, global: [usize; 3]) -> Option<[usize; 3]> {
        let is_free = self.info().ignores_groups && self.required_size().is_none();
        is_free.then(|| Room::new(global, self.info(), self.device.info(), self.limits).any(global))
    }

    /// Checks the application's local size, or chooses one that it could have given.
    pub(crate) fn local_size(&self, global: [usize; 3], given: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let device = self.device.info();
        let required = self.required_size();
        let sub_groups = self.info().required_sub_groups.map(|count| count as usize);
        let Some(local) = given.or(required).or_else(|| self.size_for_sub_groups(sub_groups?)) else {
            require(sub_groups.is_none(), Error::InvalidWorkGroupSize)?;
            return Ok(Room::new(global, self.info(), device, self.limits).even(global));
        };
        if global.contains(&0) {
            return Ok(local);
        }
        let (name, most) = (&self.info().name, self.max_work_group_size());
        let refusal = |error: Error, fault: &str| {
            error.because(format!("the local size {} of kernel `{name}` {fault}", reasons::size(local)))
        };
        let bad_size = |fault: String| refusal(Error::InvalidWorkGroupSize, &fault);
        if let Some(required) = required.filter(|&required| required != local) {
            return Err(bad_size(format!("is not its reqd_work_group_size, {}", reasons::size(required))));
        }
        ensure((1..=most).contains(&items(local)), || {
            bad_size(format!("has {} work-items, and a group must have 1 to {most}", items(local)))
                .fix("ask clGetKernelWorkGroupInfo for CL_KERNEL_WORK_GROUP_SIZE, or pass NULL as the local size")
        })?;
        let divides = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        ensure(divides || !self.info().uniform_work_groups, || {
            let rounded = reasons::size(std::array::from_fn(|axis| global[axis].next_multiple_of(local[axis])));
            bad_size(format!("does not divide the global size {}", reasons::size(global)))
                .fix(format!("round the global size up to {rounded}, and have the extra work-items do nothing"))
        })?;
        ensure(sub_groups.is_none_or(|count| self.sub_group_count(items(local)) == count), || {
            bad_size("does not give the number of sub-groups that it requires".into())
        })?;
        ensure((0..3).all(|axis| local[axis] <= device.max_work_item_sizes[axis]), || {
            let longest = reasons::size(device.max_work_item_sizes);
            refusal(Error::InvalidWorkItemSize, &format!("passes the device's limit, {longest}"))
        })?;
        Ok(local)
    }
}
