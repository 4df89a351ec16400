//! Bounds the work that the input's length does not. A few words can name a value of millions of scalars.

use std::cell::Cell;

use crate::error::{Result, bail};

/// The scalars that translation may handle, besides [`STEPS_PER_WORD`].
const STEPS: usize = 1 << 21;
const STEPS_PER_WORD: usize = 64;
const MOST_STEPS: usize = 1 << 23;

/// How much of each kind of work counts as one step.
pub const NAME_BYTES_PER_STEP: usize = 8;
pub const VARIABLE_BYTES_PER_STEP: usize = 256;
pub const ZERO_BYTES_PER_STEP: usize = 64;
pub const STRING_WORDS_PER_STEP: usize = 64;
pub const MEMBERS_PER_STEP: usize = 16;

/// The steps that are left.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn usual(words: usize) -> Budget {
        Budget(Cell::new(MOST_STEPS.min(STEPS + words * STEPS_PER_WORD)))
    }

    /// Enough for any program that OpenCL C's own limits allow.
    pub fn ample(words: usize) -> Budget {
        Budget(Cell::new(MOST_STEPS + words * STEPS_PER_WORD))
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        let Some(left) = self.0.get().checked_sub(steps) else {
            bail!(
                "the module's values expand past the limit of {STEPS} scalars and {STEPS_PER_WORD} for each word, up to {MOST_STEPS}"
            );
        };
        self.0.set(left);
        Ok(())
    }
}
