//! The tables that the build script makes from the library's files.

use std::ops::Range;

use cruller_ir::{ImageAccess, ImageDim, Pointee, Scalar, SourceType, Space, Target};

pub(super) struct Template {
    pub(super) header: &'static str,
    pub(super) text: &'static str,
    /// If there are any, the target must have one of these features.
    pub(super) needs: &'static [&'static str],
}

// `NAMES` has each name with its first row, in order. In `TYPES`, `None` is `size_t`. Then come `TEMPLATES`.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// A row of 16-bit fields for each overload: template, combination, scalar row, result and parameters.
static ROWS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/overloads.bin"));
const TEMPLATE_FIELD: usize = 0;
const COMBINATION_FIELD: usize = 1;
const SCALAR_FIELD: usize = 2;
const RESULT_FIELD: usize = 3;
const FIELDS: usize = 10;

/// One overload.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row(usize);

impl Row {
    /// The library's own copy of `name`, and its overloads.
    pub(super) fn named(name: &str) -> Option<(&'static str, impl Iterator<Item = Row> + use<>)> {
        let position = NAMES.binary_search_by_key(&name, |&(name, _)| name).ok()?;
        Some((NAMES[position].0, rows_of(position).map(Row)))
    }

    pub(super) fn name(self) -> &'static str {
        NAMES[NAMES.partition_point(|&(_, first)| usize::from(first) <= self.0) - 1].0
    }

    fn field(self, field: usize) -> Option<usize> {
        let at = 2 * (self.0 * FIELDS + field);
        let value = u16::from_le_bytes([ROWS[at], ROWS[at + 1]]);
        (value != u16::MAX).then_some(value.into())
    }

    pub(super) fn template(self) -> &'static Template {
        &TEMPLATES[self.field(TEMPLATE_FIELD).unwrap_or_default()]
    }

    /// Which values the template's variables have.
    pub(super) fn combination(self) -> usize {
        self.field(COMBINATION_FIELD).unwrap_or_default()
    }

    /// The overload that this one repeats lane by lane, if it does.
    pub(super) fn scalar(self) -> Option<Row> {
        self.field(SCALAR_FIELD).map(Row)
    }

    /// The type of the result, then those of the parameters.
    pub(super) fn types(self, target: &Target) -> impl Iterator<Item = SourceType> + use<> {
        let size = SourceType::Number(if target.pointer_bits == 32 { Scalar::UInt } else { Scalar::ULong }, 1);
        (RESULT_FIELD..FIELDS).map_while(move |field| Some(TYPES[self.field(field)?].unwrap_or(size)))
    }
}

fn rows_of(position: usize) -> Range<usize> {
    let end = NAMES.get(position + 1).map_or(ROWS.len() / (2 * FIELDS), |&(_, first)| first.into());
    NAMES[position].1.into()..end
}

#[cfg(test)]
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|&(name, _)| name)
}
