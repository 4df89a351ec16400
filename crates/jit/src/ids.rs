//! The arguments that a kernel's global ids are made from.
//!
//! An id is a group's id times the group's size, plus a local id, plus an offset. If the size is a multiple of the lanes
//! and the offset is zero, then masks, shifts and carries leave an id affine. Finding them is a guess, and a wrong one
//! costs only speed: each launch looks at the values themselves.

use cruller_eu::dispatch::Dispatch;
use cruller_eu::program::Program;
use cruller_eu::thread::{REG_BYTES, load};
use cruller_hw::isa::{Op, Src};
use cruller_hw::message::header::GROUP_ID;

use crate::rows::{Rows, rows_of};
use crate::ssa::{Facts, MOST_LANES};

/// Within these, an id is a positive dword.
const MOST_GROUPS: u32 = 1 << 20;
const LARGEST_GROUP: u32 = 1 << 10;
/// A size and an offset of two dwords for each axis.
const MOST_DWORDS: usize = 9;

/// Their dwords, counted from the start of the registers.
pub struct IdArguments(Vec<usize>);

/// What is known of some of the dwords that a thread starts with.
pub type Known = Vec<(usize, Facts)>;

impl IdArguments {
    /// `shared` says whether a register is a part of the payload that all threads have alike.
    pub fn in_program(program: &Program, shared: impl Fn(usize) -> bool) -> IdArguments {
        let address = |source: &Src| Some(source.as_reg()?.place.grf_address()? as usize);
        let is_group_id = |source: &Src| address(source).is_some_and(|at| GROUP_ID.contains(&(at as u32 / 4)));
        let argument = |source: &Src| {
            let at = address(source)
                .filter(|at| shared(at / REG_BYTES) && source.as_reg().is_some_and(|own| own.region.is_scalar()))?;
            Some(at / 4..(at + source.ty().bytes() as usize).div_ceil(4))
        };
        // The registers that hold an id which still lacks its offset.
        let mut partial: Rows = 0;
        let mut dwords = Vec::new();
        for inst in program.code.iter().map(|instruction| &instruction.inst) {
            let Some(start) = inst.dst.place.grf_address() else { continue };
            let last = start + inst.dst.lane_offset(inst.lanes() - 1);
            let written = rows_of(start as usize..last as usize + 1);
            let is_partial = |source: &Src| address(source).is_some_and(|at| partial >> (at / REG_BYTES) & 1 == 1);
            let starts = inst.op == Op::Mul && inst.sources().iter().any(is_group_id);
            let goes_on = matches!(inst.op, Op::Add | Op::Mov) && inst.sources().iter().any(is_partial);
            let found = inst.sources().iter().find_map(argument).filter(|_| starts || goes_on);
            partial = if starts || (goes_on && found.is_none()) { partial | written } else { partial & !written };
            for dword in found.into_iter().flatten() {
                if dwords.len() < MOST_DWORDS && !dwords.contains(&dword) {
                    dwords.push(dword);
                }
            }
        }
        IdArguments(dwords)
    }

    /// Few kinds of value are told apart, so that few variants come of them.
    pub fn known(&self, dispatch: &Dispatch) -> Known {
        let aligned = Facts { zeros: MOST_LANES.ilog2() as u8, ..Facts::at_most(LARGEST_GROUP) };
        let of_argument = |&dword: &usize| match load(dispatch.payload.of_thread(0), 4 * dword - REG_BYTES, 4)? as u32 {
            0 => Some((dword, Facts::of_constant(0))),
            size @ ..=LARGEST_GROUP if size.is_multiple_of(MOST_LANES as u32) => Some((dword, aligned)),
            _ => None,
        };
        let few_groups = dispatch.group_ranges().iter().all(|range| range.end <= MOST_GROUPS);
        let group_ids = GROUP_ID.map(|dword| (dword as usize, Facts::at_most(MOST_GROUPS - 1)));
        self.0.iter().filter_map(of_argument).chain(group_ids.into_iter().filter(|_| few_groups)).collect()
    }
}
