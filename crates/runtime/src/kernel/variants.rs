//! Fits a launch to its kernel: by another local size, or by code of its own.

use std::sync::Arc;

use cruller_compiler::{Plan, Shape};
use cruller_ir::{Arrangement, Variant};
use parking_lot::Mutex;

use super::Compiled;
use crate::device::NdRange;

/// How many variants a kernel keeps loaded.
const MOST_VARIANTS: usize = 16;

/// Those used last come last. One that could not be built is remembered too.
#[derive(Default)]
pub(super) struct Variants(Mutex<Vec<(Variant, Option<Arc<Compiled>>)>>);

/// What really runs.
pub(crate) struct Fitted {
    pub compiled: Arc<Compiled>,
    pub range: NdRange,
    /// Bytes of local memory for each group.
    pub local_bytes: u64,
}

impl Variants {
    fn get(&self, variant: Variant, build: impl FnOnce() -> Option<Compiled>) -> Option<Arc<Compiled>> {
        let mut known = self.0.lock();
        let compiled = match known.iter().position(|(other, _)| *other == variant) {
            Some(index) => known.remove(index).1,
            None => build().map(Arc::new),
        };
        if known.len() == MOST_VARIANTS {
            known.remove(0);
        }
        known.push((variant, compiled.clone()));
        compiled
    }
}

impl Compiled {
    /// `local_bytes` gives a group's local memory, with its arguments, for some form of the kernel.
    pub(crate) fn fit(self: &Arc<Self>, range: NdRange, local_bytes: impl Fn(&Compiled) -> u64) -> Fitted {
        let device = self.device().info();
        let usual = |range| Fitted { compiled: self.clone(), range, local_bytes: local_bytes(self) };
        let shape = Shape {
            global: range.global,
            local: range.local,
            local_bytes: local_bytes(self),
            local_memory_size: device.local_memory_size,
            compute_units: device.compute_units,
        };
        match self.kernel().plan(self.device().machine(), &shape) {
            Plan::AsAsked => usual(range),
            Plan::Regroup => usual(NdRange { local: self.unseen_size(range.global).unwrap_or(range.local), ..range }),
            Plan::Variant(variant) => self.through(variant, range, &local_bytes).unwrap_or_else(|| usual(range)),
        }
    }

    /// The launch of a variant, unless the device has no room for it. The usual code can always run instead.
    fn through(&self, variant: Variant, range: NdRange, local_bytes: impl Fn(&Compiled) -> u64) -> Option<Fitted> {
        let compiled = self.variants.get(variant, || self.build_variant(variant))?;
        let (mut global, local) = (range.global, compiled.required_size()?);
        if variant.arrangement == Arrangement::Spread {
            global[0] = global[0].checked_mul(local[0]).filter(|&items| u32::try_from(items).is_ok())?;
        }
        let local_bytes = variant.local_bytes(local_bytes(&compiled));
        let fits = local_bytes <= self.device().info().local_memory_size
            && local.iter().product::<usize>() <= compiled.limits().max_work_group_size;
        fits.then_some(Fitted { compiled, range: NdRange { global, local, ..range }, local_bytes })
    }
}
