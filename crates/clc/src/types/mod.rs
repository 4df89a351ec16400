//! OpenCL C's types and their layout.
//!
//! A [`Type`] is a small value, so that types compare with `==`. The parts of a derived one are in the table, [`Types`].

mod display;
mod record;
mod scalar;
mod table;
mod ty;

pub(crate) use display::display;
pub(crate) use record::{Field, Layout, RecordKind};
pub(crate) use scalar::{Sign, WIDEST_ALIGNMENT, integer, is_float, is_vector_width, promote, scalar_size};
pub(crate) use table::{Signature, Types};
pub(crate) use ty::{Opaque, Qualified, Qualifiers, RecordId, Type, encloses};
