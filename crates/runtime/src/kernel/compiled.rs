//! A kernel's code on one device, and the work-groups that it allows.

use std::sync::Arc;

use cruller_compiler::Executable;
use cruller_ir::{KernelInfo, ProgramData};

use crate::device::{Device, DeviceKernel, KernelLimits};
use crate::{Error, Result, require};

pub struct Compiled {
    device: Arc<dyn Device>,
    executable: Arc<Executable>,
    index: usize,
    code: Arc<dyn DeviceKernel>,
    limits: KernelLimits,
}

impl Compiled {
    pub(crate) fn new(
        device: Arc<dyn Device>,
        executable: Arc<Executable>,
        index: usize,
        code: Arc<dyn DeviceKernel>,
    ) -> Compiled {
        Compiled { device, executable, index, limits: code.limits(), code }
    }

    pub fn info(&self) -> &KernelInfo {
        &self.executable.kernels[self.index].info
    }

    pub fn limits(&self) -> KernelLimits {
        self.limits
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
        items.div_ceil(self.limits.sub_group_size)
    }

    /// A local size that gives `count` whole sub-groups, if there is one.
    pub fn size_for_sub_groups(&self, count: usize) -> Option<[usize; 3]> {
        if let Some(size) = self.required_size() {
            return (self.sub_group_count(size.iter().product()) == count).then_some(size);
        }
        let items = count.checked_mul(self.limits.sub_group_size)?;
        (1..=self.limits.max_work_group_size).contains(&items).then_some([items, 1, 1])
    }

    /// Checks the application's local size, or chooses one.
    pub(crate) fn local_size(&self, global: [usize; 3], given: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let device = self.device.info();
        let required = self.required_size();
        let Some(local) = given.or(required) else {
            let items = global.iter().fold(1, |items: usize, &size| items.saturating_mul(size));
            // Small ranges get small groups, so that every compute unit has one.
            let share = items / device.compute_units.max(1) as usize;
            return Ok(choose(
                global,
                self.limits,
                device.max_work_item_sizes,
                share.min(device.preferred_work_group_size),
            ));
        };
        if global.contains(&0) {
            return Ok(local);
        }
        let items = local.iter().fold(1, |items: usize, &size| items.saturating_mul(size));
        let uniform = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        let allowed =
            required.is_none_or(|required| required == local) && (uniform || !self.info().uniform_work_groups);
        require(allowed && (1..=self.limits.max_work_group_size).contains(&items), Error::InvalidWorkGroupSize)?;
        require((0..3).all(|axis| local[axis] <= device.max_work_item_sizes[axis]), Error::InvalidWorkItemSize)?;
        Ok(local)
    }
}

/// A local size that divides `global`, of about `wanted` work-items and within `longest` on each axis. It has whole
/// sub-groups along the first axis if it can, since there neighbours touch neighbouring memory.
fn choose(global: [usize; 3], limits: KernelLimits, longest: [usize; 3], wanted: usize) -> [usize; 3] {
    let lanes = limits.sub_group_size;
    let budget = wanted.max(lanes).min(limits.max_work_group_size);
    let largest_divisor = |axis: usize, most: usize, step: usize| {
        let multiples = (1..=most.min(global[axis]).min(longest[axis]) / step).map(|times| times * step);
        multiples.rev().find(|&divisor| global[axis].is_multiple_of(divisor))
    };
    let x = largest_divisor(0, budget, lanes)
        .or_else(|| largest_divisor(0, budget, 1).filter(|&x| x >= lanes))
        .or_else(|| largest_divisor(0, limits.max_work_group_size, 1))
        .unwrap_or(1);
    let y = largest_divisor(1, budget / x, 1).unwrap_or(1);
    [x, y, largest_divisor(2, budget / (x * y), 1).unwrap_or(1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: KernelLimits = KernelLimits { max_work_group_size: 448, sub_group_size: 16, private_size: 0 };

    #[test]
    fn chosen_sizes_fill_sub_groups() {
        let cases = [
            ([1 << 20, 1, 1], [256, 1, 1]),
            ([1920, 1080, 1], [240, 1, 1]),
            ([1_000_000, 1, 1], [160, 1, 1]),
            ([1, 1, 4096], [1, 1, 64]),
            ([4, 1024, 1024], [4, 64, 1]),
            ([401 * 1009, 1, 1], [401, 1, 1]),
            ([1009, 1, 1], [1, 1, 1]),
            ([0, 5, 1], [1, 5, 1]),
        ];
        for (global, local) in cases {
            assert_eq!(choose(global, LIMITS, [448, 448, 64], 256), local, "{global:?}");
        }
    }

    #[test]
    fn chosen_sizes_always_divide_and_fit() {
        for global in (1..700).flat_map(|x| [[x, 1, 1], [x, 700 - x, 6], [3, 2, x]]) {
            let local = choose(global, LIMITS, [448; 3], 256);
            assert!((0..3).all(|axis| global[axis].is_multiple_of(local[axis])), "{global:?}");
            assert!(local.iter().product::<usize>() <= LIMITS.max_work_group_size, "{global:?}");
        }
    }
}
