//! The properties of command buffers and of recorded launches.

use cruller_runtime::{CommandBuffer, Error, Result, require};
use opencl_sys::*;

use crate::pointer::In;

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, which `opencl-sys` 0.6 misspells as 0x1287.
pub const BUFFER_ASSERTS: u64 = 0x12b7;
pub const ASSERTS: u64 = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
pub const UPDATABLE_FIELDS: u64 = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// Reads a list of properties that are all sets of bits. `known` has each name with the bits that it allows.
pub fn bit_properties(list: In<u64>, known: &[(u64, u64)]) -> Result<Vec<u64>> {
    let list = list.properties(Error::InvalidValue)?;
    let is_valid = |&[name, bits]: &[u64; 2]| known.iter().any(|&(other, all)| name == other && bits & !all == 0);
    require(list.as_chunks().0.iter().all(is_valid), Error::InvalidValue).map(|()| list)
}

pub fn property(list: &[u64], name: u64) -> Option<u64> {
    list.as_chunks().0.iter().find(|&&[other, _]| other == name).map(|&[_, value]| value)
}

pub fn is_mutable(buffer: &CommandBuffer) -> bool {
    property(buffer.properties(), CL_COMMAND_BUFFER_FLAGS_KHR).unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
}

/// What may be changed of a launch with these properties.
pub fn updatable(properties: &[u64]) -> u64 {
    property(properties, CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR).unwrap_or(UPDATABLE_FIELDS)
}
