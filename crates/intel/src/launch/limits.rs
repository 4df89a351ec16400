//! The largest groups and sub-groups that a kernel can be launched with.

use cruller_hw::abi;
use cruller_hw::isa::{GRF_BYTES, GRF_COUNT, rules};
use cruller_runtime::device::KernelLimits;

use super::payload::max_payload_threads;
use super::private::max_private_threads;
use crate::program::Kernel;

impl Kernel {
    fn max_group_threads(&self) -> u32 {
        let (abi, part) = (self.abi(), &self.gpu().part);
        // A power of two, since programs halve the largest group in their reductions.
        let threads: u32 = 1 << part.max_group_threads().ilog2();
        threads.min(max_payload_threads(part, abi)).min(max_private_threads(abi))
    }

    pub fn limits(&self) -> KernelLimits {
        let (abi, part) = (self.abi(), &self.gpu().part);
        KernelLimits {
            max_work_group_size: (self.max_group_threads() * abi.simd_width).min(part.max_work_group_size()) as usize,
            sub_group_size: abi.simd_width as usize,
            private_size: (u64::from(abi.private_bytes) + u64::from(abi.scratch_bytes)) / u64::from(abi.simd_width),
        }
    }

    pub fn largest_sub_group(&self) -> usize {
        let (abi, model) = (self.abi(), self.gpu().part.model);
        if self.info().required_sub_group_size.is_some() {
            return abi.simd_width as usize;
        }
        let growths = [
            rules::widest_thread(model.generation()) / abi.simd_width,
            // At worst, all that is in registers now would be spilled too.
            abi::max_spill_bytes(model) / abi.scratch_bytes.saturating_add(GRF_COUNT * GRF_BYTES),
            max_private_threads(abi) / self.max_group_threads().max(1),
        ];
        (abi.simd_width << growths.into_iter().fold(u32::MAX, u32::min).max(1).ilog2()) as usize
    }
}
