//! What a thread finds in its registers when it starts.

use std::mem::offset_of;

use cruller_hw::message::header;

use super::State;
use super::cells::{CONTROL, Cells, STATE, Slice};
use crate::layout::{Context, Frame, HEADER};
use crate::ssa::{Address, Builder, Class, Facts, LANES, Lanes, Op, Value};
use crate::variant::Variant;
use cruller_eu::thread::REG_BYTES;

/// The dwords of `r0` that hold the group's id.
const GROUP_ID: [usize; 3] = [1, 6, 7];

pub(super) fn scalar_field(b: &mut Builder, address: Address) -> Value {
    b.pure(Op::Field(address), Class::Scalar, &[], Facts::UNKNOWN)
}

pub(super) fn initial_state(b: &mut Builder, variant: &Variant) -> State {
    let mut cells = Cells::new();
    for dword in 0..LANES {
        let op = match dword {
            _ if GROUP_ID.contains(&dword) => Op::GroupField(HEADER.plus(4 * dword)),
            _ if dword == header::BASE as usize => Op::Field(Address::frame(offset_of!(Frame, header))),
            _ => Op::Field(HEADER.plus(4 * dword)),
        };
        cells.write(Slice::dwords(4 * dword, 1), b.pure(op, Class::Scalar, &[], Facts::UNKNOWN));
    }
    for dword in 0..4 {
        cells.write(Slice::dwords(CONTROL + 4 * dword, 1), b.constant(if dword == 0 { variant.control } else { 0 }));
        let state = match variant.dispatch_mask {
            Some(mask) if dword >= 2 => b.constant(mask),
            _ => scalar_field(b, Address::frame(offset_of!(Frame, state) + 4 * dword)),
        };
        cells.write(Slice::dwords(STATE + 4 * dword, 1), state);
    }
    load_payload(b, variant, &mut cells);
    let enabled = std::array::from_fn(|slice| match variant.dispatch_mask {
        _ if slice * LANES >= variant.lanes as usize => b.constant(0),
        Some(mask) => b.mask_of((mask >> (slice * LANES)) as u8),
        None => {
            let address = Address::frame(offset_of!(Frame, dispatch_mask) + slice * size_of::<Lanes>());
            b.pure(Op::Field(address), Class::Vector, &[], Facts::MASK)
        }
    });
    State { cells, enabled, parked: Default::default(), known: None }
}

fn load_payload(b: &mut Builder, variant: &Variant, cells: &mut Cells) {
    for register in variant.payload.clone() {
        let address = match variant.per_thread.contains(&register) {
            true => Variant::OWN_PAYLOAD.plus((register - variant.per_thread.start) * REG_BYTES),
            false => Address::context(offset_of!(Context, payload) + register * REG_BYTES),
        };
        let value = b.pure(Op::Field(address), Class::Vector, &[], Facts::UNKNOWN);
        cells.write(Slice::dwords(register * REG_BYTES, LANES), value);
    }
    for run in &variant.runs {
        let field = |index| b.pure(Op::Field(variant.base_address(index)), Class::Scalar, &[], variant.bases[index]);
        let base = run.base.map(field);
        let slice = Slice::new(variant.per_thread.start * REG_BYTES + run.start, run.element, run.element, LANES);
        cells.write(slice, b.ramp(base, run.offsets));
    }
}
