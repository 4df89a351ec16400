//! The properties of command buffers and of recorded launches.

use std::sync::Arc;

use cruller_runtime::{CommandBuffer, Error, Result, require};
use opencl_sys::*;

use crate::ffi::{In, PropertyList, kept};

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, which `opencl-sys` 0.6 misspells as 0x1287.
pub const BUFFER_ASSERTS: u64 = 0x12b7;
pub const ASSERTS: u64 = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
pub const UPDATABLE_FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// Reads a list of properties that are all sets of bits. `known` has each name with the bits that it allows.
pub fn bit_properties(list: In<u64>, known: &[(u64, u64)]) -> Result<PropertyList> {
    let list = list.properties(Error::InvalidValue)?;
    let is_valid = |[name, bits]: [u64; 2]| known.iter().any(|&(other, all)| name == other && bits & !all == 0);
    require(list.pairs().all(is_valid), Error::InvalidValue)?;
    Ok(list)
}

pub fn is_mutable(buffer: &Arc<CommandBuffer>) -> bool {
    kept(buffer).get(CL_COMMAND_BUFFER_FLAGS_KHR).unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
}

/// What may be changed of a launch with these properties.
pub fn updatable(properties: &PropertyList) -> u64 {
    properties.get(CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR).unwrap_or(UPDATABLE_FIELDS)
}
