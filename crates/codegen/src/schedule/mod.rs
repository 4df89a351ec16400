//! Reorders instructions to hide latency, as far as the free registers allow.
//!
//! Both steps are local. The optimiser's order keeps lives short, and most of it stays.

mod loads;
mod stalls;

use crate::mir::Function;

/// Registers left over for addresses, and for the gaps between variables.
const SLACK_REGISTERS: u32 = 12;

/// `available` registers are there for the variables, which fill `pressure` of them at each instruction.
pub fn schedule(func: &mut Function, available: u32, pressure: &[u32]) {
    let spare: Vec<u32> = pressure.iter().map(|used| available.saturating_sub(SLACK_REGISTERS + used)).collect();
    loads::batch_loads(&mut func.code, &spare);
    stalls::fill_stalls(func, &spare);
}
