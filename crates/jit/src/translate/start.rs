//! What a thread finds in its registers when it starts.

use std::mem::offset_of;

use cruller_eu::thread::REG_BYTES;
use cruller_hw::message::header;

use super::cells::{CONTROL, Cells, STATE, Slice};
use super::registers::Registers;
use super::state::State;
use crate::layout::{Context, Frame, HEADER};
use crate::ssa::{Address, Builder, Class, Facts, LaneSet, Op};
use crate::variant::{RUN, Variant};

const DWORDS: usize = REG_BYTES / 4;

pub fn initial_state(b: &mut Builder, variant: &Variant) -> State {
    let mut cells = Cells::new();
    for dword in 0..DWORDS {
        let op = match dword {
            _ if header::GROUP_ID.contains(&(dword as u32)) => Op::GroupField(HEADER.plus(4 * dword)),
            _ if dword == header::BASE as usize => Op::Field(Address::frame(offset_of!(Frame, header))),
            _ => Op::Field(HEADER.plus(4 * dword)),
        };
        let facts = variant.known.iter().find(|known| known.0 == dword).map_or(Facts::UNKNOWN, |known| known.1);
        cells.write(Slice::dwords(4 * dword, 1), b.pure(op, Class::Scalar, &[], facts));
    }
    for dword in 0..4 {
        cells.write(Slice::dwords(CONTROL + 4 * dword, 1), b.constant(if dword == 0 { variant.control } else { 0 }));
        let state = match variant.dispatch_mask {
            Some(mask) if dword >= 2 => b.constant(mask),
            _ => b.field(Address::frame(offset_of!(Frame, state) + 4 * dword)),
        };
        cells.write(Slice::dwords(STATE + 4 * dword, 1), state);
    }
    load_payload(b, variant, &mut cells);
    let enabled = std::array::from_fn(|slice| match (slice * b.target.lanes, variant.dispatch_mask) {
        (first, _) if first >= variant.lanes as usize => b.constant(0),
        (first, Some(mask)) => b.mask_of(LaneSet((mask >> first) as u16)),
        (first, None) => b.pure(Op::Field(variant.mask_address().plus(4 * first)), Class::Vector, &[], Facts::MASK),
    });
    let registers = Registers { cells, saved: 0, away: 0 };
    State { registers, dispatched: enabled, enabled, parked: Default::default(), known: None }
}

fn load_payload(b: &mut Builder, variant: &Variant, cells: &mut Cells) {
    for register in variant.payload.clone() {
        let address = match variant.per_thread.contains(&register) {
            true => Variant::OWN_PAYLOAD.plus((register - variant.per_thread.start) * REG_BYTES),
            false => Address::context(offset_of!(Context, payload) + register * REG_BYTES),
        };
        let value = b.pure(Op::Field(address), Class::Vector, &[], Facts::UNKNOWN);
        cells.write(Slice::dwords(register * REG_BYTES, DWORDS), value);
    }
    for &(dword, facts) in variant.known.iter().filter(|&&(dword, _)| dword >= DWORDS) {
        let field = Op::Field(Address::context(offset_of!(Context, payload) + 4 * dword));
        let value = if facts.max == 0 { b.constant(0) } else { b.pure(field, Class::Scalar, &[], facts) };
        cells.write(Slice::dwords(4 * dword, 1), value);
    }
    for run in &variant.runs {
        let field = |index| b.pure(Op::Field(variant.base_address(index)), Class::Scalar, &[], variant.bases[index]);
        let base = run.base.map(field);
        let slice = Slice::new(variant.per_thread.start * REG_BYTES + run.start, run.element, run.element, RUN, 0);
        cells.write(slice, b.ramp(base, std::array::from_fn(|lane| run.offsets[lane % RUN])));
    }
}
