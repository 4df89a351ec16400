//! Fits a launch to its kernel: by another local size, or by code of its own.

use std::sync::Arc;

use cruller_compiler::Plan;
use cruller_ir::{Needs, Variant};

use super::Compiled;
use super::compiled::Built;
use super::group_size::items;
use crate::device::{Failure, NdRange};

/// What really runs.
pub(crate) struct Fitted {
    pub compiled: Arc<Compiled>,
    pub range: NdRange,
    /// Bytes of local memory for each group.
    pub local_bytes: u64,
}

impl Compiled {
    /// `local_bytes` gives a group's local memory, with its arguments, for some form of the kernel.
    pub(crate) fn fit(
        self: &Arc<Self>,
        range: NdRange,
        large_buffers: Vec<u16>,
        local_bytes: impl Fn(&Compiled) -> u64,
    ) -> Result<Fitted, Failure> {
        let (device, needs) = (self.device().info(), Needs { sub_group_size: None, large_buffers });
        let usual = |range: NdRange| {
            let compiled = self.form_for(items(range.local), &needs)?;
            Ok(Fitted { local_bytes: local_bytes(&compiled), compiled, range })
        };
        let shape = device.shape(range.global, range.local, local_bytes(self), self.limits().max_work_group_size);
        match self.kernel().plan(self.device().machine(), &shape) {
            Plan::AsAsked => usual(range),
            Plan::Regroup => usual(NdRange { local: self.free_size(range), ..range }),
            Plan::Variant(variant) => {
                let fitted = self.through(&needs, variant, range, &local_bytes);
                let fitted = fitted.filter(|fitted| self.kernel().gains_from(fitted.compiled.kernel(), &shape));
                fitted.map_or_else(|| usual(NdRange { local: self.free_size(range), ..range }), Ok)
            }
        }
    }

    /// The launch's own local size, unless it suits this code badly and the kernel cannot tell.
    fn free_size(&self, range: NdRange) -> [usize; 3] {
        let limits = self.limits();
        let suits =
            range.local[0].is_multiple_of(limits.sub_group_size) && items(range.local) <= limits.max_work_group_size;
        self.unseen_size(range.global).filter(|_| !suits && !self.info().habits.cooperates).unwrap_or(range.local)
    }

    /// The code for groups of this many work-items. Its sub-groups have the size that queries report.
    fn form_for(self: &Arc<Self>, items: usize, needs: &Needs) -> Built {
        let (usual, lanes) = (self.limits(), self.sub_group_size(items));
        if items <= usual.max_work_group_size && lanes == usual.sub_group_size && needs.large_buffers.is_empty() {
            return Ok(self.clone());
        }
        let compiled = self.built(Needs { sub_group_size: Some(lanes as u32), ..needs.clone() }, None)?;
        if items > compiled.limits().max_work_group_size {
            return Err(Failure::OutOfResources(format!("`{}` has no room for groups of {items}", self.info().name)));
        }
        Ok(compiled)
    }

    fn built(&self, needs: Needs, variant: Option<Variant>) -> Built {
        self.variants
            .get_or_make((needs, variant), |(needs, variant)| self.build_variant(needs, *variant).map(Arc::new))
    }

    /// The launch of a variant, unless the device has no room for it. The usual code can always run instead.
    fn through(
        &self,
        needs: &Needs,
        variant: Variant,
        range: NdRange,
        local_bytes: impl Fn(&Compiled) -> u64,
    ) -> Option<Fitted> {
        let compiled = self.built(needs.clone(), Some(variant)).ok()?;
        let (mut global, lanes) = (range.global, compiled.info().lanes_of_item() as usize);
        let local = compiled.required_size().unwrap_or_else(|| compiled.free_size(range));
        global[0] = global[0].checked_mul(lanes).filter(|&items| u32::try_from(items).is_ok())?;
        let local_bytes = variant.local_bytes(local_bytes(&compiled));
        let fits = local_bytes <= self.device().info().local_memory_size
            && local.iter().product::<usize>() <= compiled.limits().max_work_group_size;
        fits.then_some(Fitted { compiled, range: NdRange { global, local, ..range }, local_bytes })
    }
}
