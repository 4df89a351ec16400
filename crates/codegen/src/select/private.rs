//! Where a thread's share of private memory is.

use cruller_hw::abi;
use cruller_hw::abi::Source;
use cruller_hw::isa::{GRF_BYTES, GenType, Op as Alu};
use cruller_hw::message::OWORD_BYTES;
use cruller_hw::message::header::GROUP_ID;

use super::code::Code;
use super::lanes::lane_numbers;
use super::multiply::multiply_dwords;
use crate::allocate::FarSpills;
use crate::mir::{Exec, Inst, Operand};

/// The dword of `r0` with the thread's id.
const THREAD_DWORD: u32 = 5;

const UD: GenType = GenType::UD;

pub struct PrivateShare {
    /// Of one work-item's variables.
    pub item_bytes: u32,
    /// Of the whole thread: its lanes' variables, and then the spills.
    pub bytes: u32,
}

impl PrivateShare {
    /// Each lane's offset into the private buffer, where the lanes take turns by 1, 2 and 4 bytes.
    pub fn lane_bases(&self, code: &mut Code) -> [Operand; 3] {
        let simd = code.simd();
        let start = self.private_start(code);
        let lanes = lane_numbers(code);
        [0, 1, 2].map(|shift: u32| {
            let offsets = code.op(simd, Alu::Shl, UD, &[lanes, shift.into()]);
            code.op(simd, Alu::Add, UD, &[offsets, start.raw()])
        })
    }

    /// Notes where the spills start that end this thread's share of private memory.
    pub fn find_far_spills(&self, code: &mut Code, registers: u32) -> FarSpills {
        let (surface, start) = (code.interface().binding(abi::Binding::Private), code.interface().spare_dword());
        let share = self.private_start(code).raw();
        let bytes = code.offset(Exec::SCALAR, share, self.bytes - registers * GRF_BYTES);
        let start = Operand::at(start, UD).lane(0);
        code.push(Inst::new(Alu::Shr, Exec::SCALAR, start, &[bytes, OWORD_BYTES.ilog2().into()]));
        FarSpills { surface, start }
    }

    /// Where this thread's share of private memory starts.
    fn private_start(&self, code: &mut Code) -> Operand {
        let sources = [Operand::R0.lane(THREAD_DWORD), abi::THREAD_ID_MASK.into()];
        let thread = code.op(Exec::SCALAR, Alu::And, UD, &sources);
        if !abi::has_large_private(self.item_bytes) {
            return multiply_dwords(code, Exec::SCALAR, [thread, self.bytes.into()]);
        }
        let groups = GROUP_ID.map(|dword| Operand::R0.lane(dword));
        let items = [0, 1, 2].map(|dimension| {
            code.interface().use_local_ids(dimension);
            let first = Operand::local_ids(dimension).lane(0);
            code.convert(Exec::SCALAR, UD, first)
        });
        let mut start = Operand::from(0);
        for (id, term) in [thread].into_iter().chain(groups).chain(items).zip(0..) {
            let stride = code.interface().field(Source::PrivateStride(term), UD);
            let distance = multiply_dwords(code, Exec::SCALAR, [id, stride]);
            start = code.op(Exec::SCALAR, Alu::Add, UD, &[distance.raw(), start]);
        }
        start
    }
}
