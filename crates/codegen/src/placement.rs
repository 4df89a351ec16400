//! Which of a kernel's private arrays are in registers. The rest are in memory.

use cruller_hw::isa::GRF_BYTES;
use cruller_ir::{KernelInfo, PrivateArray};

use crate::prepare::Prepared;

/// The most registers that one array may take.
const MOST_REGISTERS: u32 = 96;
/// Given up beyond what was lacking, for the addresses that memory needs and the gaps between variables.
const SLACK_REGISTERS: u32 = 4;

/// The bytes from one lane's element to the next. Bytes are kept in words, which any move can write.
pub fn pitch(array: PrivateArray) -> u32 {
    array.element.max(2)
}

/// A row for each element, and a spare one at the end for the writes that must have no effect.
pub fn registers(array: PrivateArray, lanes: u32) -> u32 {
    ((array.size / array.element + 1) * pitch(array)).saturating_mul(lanes).div_ceil(GRF_BYTES)
}

#[derive(Clone)]
pub struct Placement {
    /// Each array in registers, and how many it takes. Those with the most accesses for each register come first.
    chosen: Vec<(u16, u32)>,
    retreats: usize,
}

impl Placement {
    /// Starts with every array that could fit alone, since their lives may not overlap.
    pub fn new(info: &KernelInfo, functions: &[Prepared], width: u32) -> Placement {
        let mut accesses = vec![0.0; info.arrays.len()];
        for (&number, weight) in functions.iter().flat_map(|function| &function.array_accesses) {
            accesses[usize::from(number)] += weight;
        }
        let sizes = (0..u16::MAX).zip(&info.arrays).map(|(number, &array)| (number, registers(array, width)));
        let mut chosen: Vec<_> = sizes.filter(|&(_, size)| size <= MOST_REGISTERS).collect();
        let worth = |&(number, size): &(u16, u32)| accesses[usize::from(number)] / size as f32;
        chosen.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        Placement { chosen, retreats: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.chosen.is_empty()
    }

    pub fn registers(&self) -> u32 {
        self.chosen.iter().map(|&(_, size)| size).sum()
    }

    /// For each of a kernel's arrays, whether it is in registers.
    pub fn in_registers(&self, info: &KernelInfo) -> Vec<bool> {
        let mut flags = vec![false; info.arrays.len()];
        self.chosen.iter().for_each(|&(number, _)| flags[usize::from(number)] = true);
        flags
    }

    /// Moves the least used arrays to memory, to free the registers that are lacking.
    pub fn retreat(&mut self, lacking: u32) {
        let taken = self.registers();
        // Each retreat selects the kernel again. The second no longer counts on lives that do not overlap.
        let budget = [taken, taken.min(MOST_REGISTERS)].get(self.retreats).copied().unwrap_or(0);
        let mut room = budget.saturating_sub(lacking + SLACK_REGISTERS);
        self.chosen.retain(|&(_, size)| room.checked_sub(size).map(|left| room = left).is_some());
        self.retreats += 1;
    }
}
