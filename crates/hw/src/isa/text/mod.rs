//! Assembly text, in the syntax of Intel's `iga64`.
//!
//! That syntax cannot state Align16 swizzles and write masks. They are written here after the region, as in
//! `r2.0<4;4,1>.xxyy:f`, and an Align16 instruction of one or two sources carries the option `{Align16}`.

mod cursor;
mod operands;
mod parse;
mod print;

pub use parse::{AsmError, assemble, assemble_with_lines, parse_program};
pub use print::{disassemble, listing};

use super::{Arf, Descriptor, GenType, Inst, Op, SendInfo};

/// The bytes that a sub-register number counts.
fn sub_register_unit(arf: Option<Arf>, ty: GenType) -> u32 {
    if matches!(arf, Some(Arf::MessageControl(_))) { 1 } else { ty.bytes() }
}

/// The components of swizzles and write masks.
const COMPONENTS: &str = "xyzw";

/// The text puts the shared function and the end-of-thread bit into the extended descriptor's low bits.
const EX_DESC_SFID: u32 = 0x0f;
const EX_DESC_EOT: u32 = 0x20;

fn written_ex_desc(info: &SendInfo) -> Descriptor {
    match info.ex_desc {
        Descriptor::Imm(bits) => Descriptor::Imm(bits | info.sfid.code() | if info.eot { EX_DESC_EOT } else { 0 }),
        address => address,
    }
}

/// Whether the text leaves out the execution size, which is then 1.
fn omits_exec_size(inst: &Inst) -> bool {
    matches!(inst.op, Op::Jmpi | Op::Wait | Op::Nop | Op::Illegal) && inst.lanes() == 1 && inst.channel_offset == 0
}
