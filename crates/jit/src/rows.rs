//! Sets of general registers.

use std::ops::Range;

use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};

/// A bit for each general register.
pub type Rows = u128;

/// The general registers that hold any of these bytes.
pub fn rows_of(bytes: Range<usize>) -> Rows {
    let below =
        |row: usize| Rows::MAX.checked_shr((REG_FILE_BYTES / REG_BYTES).saturating_sub(row) as u32).unwrap_or(0);
    if bytes.is_empty() { 0 } else { below(bytes.end.div_ceil(REG_BYTES)) & !below(bytes.start / REG_BYTES) }
}
