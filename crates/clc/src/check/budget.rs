//! Bounds the memory that a few tokens can take by standing for much.

use crate::diagnostic::Result;
use crate::limits;
use crate::session::Session;
use crate::source::Loc;

#[derive(Default)]
pub(crate) struct Budget {
    /// Of the variables that outlive a work-item.
    data_bytes: u64,
    /// Initialiser parts and parameters that have no tokens of their own.
    copies: usize,
}

impl Budget {
    pub(crate) fn spend_data(&mut self, session: &mut Session, bytes: u32, loc: Loc) -> Result<()> {
        self.data_bytes += u64::from(bytes);
        if self.data_bytes > limits::PROGRAM_DATA_BYTES {
            let message =
                format!("the program's variables exceed the limit of {} MiB", limits::PROGRAM_DATA_BYTES >> 20);
            return Err(session.diagnostics.fatal(loc, message));
        }
        Ok(())
    }

    pub(crate) fn spend_copies(&mut self, session: &mut Session, count: usize, what: &str, loc: Loc) -> Result<()> {
        self.copies += count;
        if self.copies > limits::TOKENS {
            return Err(session.error(loc, format!("{what} exceed the limit of {} elements", limits::TOKENS)));
        }
        Ok(())
    }
}
