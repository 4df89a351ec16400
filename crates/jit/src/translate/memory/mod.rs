//! Loads, stores and atomic operations. Addresses that are a scalar plus constants take one check and plain accesses.
//! The rest go by lanes.

mod affine;
mod atomic;
mod load;
mod places;
mod recent;
mod spacing;
mod state;
mod store;

pub use places::{Parts, Places};
pub use state::Memory;
