//! Which flag register to overwrite next, and which booleans the flags hold.

use cruller_hw::isa::Flag;
use cruller_ir::Value;

use crate::mir::{Condition, Exec, WIDE};

#[derive(Clone, Copy)]
struct Held {
    value: Value,
    inverted: bool,
    lanes: u32,
}

pub struct Flags {
    held: [Option<Held>; Flag::ALL.len()],
    next: usize,
    /// The 16-bit flags that a condition takes.
    step: usize,
}

impl Flags {
    /// Code for half of a thread leaves the upper word of each flag register to the other half.
    pub fn new(width: u32) -> Flags {
        Flags { held: Default::default(), next: 0, step: if width == WIDE { 2 } else { 1 } }
    }

    /// Starts again from `f0.0`, the only flag of most compacted instructions.
    pub fn forget(&mut self) {
        (self.held, self.next) = Default::default();
    }

    /// A flag to overwrite: the one that was claimed longest ago.
    pub fn claim(&mut self) -> Flag {
        let index = self.next;
        (self.held[index], self.next) = (None, (index + self.step) % Flag::ALL.len());
        Flag::ALL[index]
    }

    pub fn hold(&mut self, value: Value, condition: Condition, exec: Exec) {
        self.held[condition.flag as usize] = Some(Held { value, inverted: condition.inverted, lanes: exec.lanes });
    }

    pub fn find(&self, value: Value, exec: Exec) -> Option<Condition> {
        Flag::ALL.iter().zip(self.held).find_map(|(&flag, held)| {
            let held = held.filter(|held| held.value == value && held.lanes >= exec.lanes)?;
            Some(Condition { flag, inverted: held.inverted })
        })
    }
}
