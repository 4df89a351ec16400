//! Reads and writes through a pointer, cut into messages to the data port.

use cruller_hw::isa::{GRF_BYTES, GenType, Op as Alu};
use cruller_hw::message::{Access, BlockSize, Bti, Channels, Element, Message, OWORD_BYTES, Simd, Space, header};
use smallvec::SmallVec;

use super::blocks::is_block_size;
use super::code::Code;
use super::message::{Parts, payload, send, send_whole};
use crate::mir::{Exec, Operand, Sign, int_type};

#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: Space,
    pub address: Operand,
    pub align: u32,
    pub interleaved: Option<Interleaving>,
}

/// In private memory the lanes take turns.
#[derive(Clone, Copy)]
pub struct Interleaving {
    /// The bytes that each lane has in a turn.
    pub unit: u32,
    /// Where each lane's first byte is.
    pub base: Operand,
}

/// The bytes that one message moves for each lane.
#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    bytes: u32,
    /// Whether they are aligned dwords. If not, they are at most four.
    dwords: bool,
}

impl Pointer {
    pub fn new(space: Space, address: Operand, align: u32) -> Pointer {
        Pointer { space, address, align, interleaved: None }
    }

    pub fn allows_blocks(self, exec: Exec) -> bool {
        let is_buffer = matches!(self.space, Space::Surface(bti) if bti.0 < Bti::TABLE_ENTRIES);
        exec.is_scalar() && is_buffer && self.align >= 4
    }

    /// Cuts an access to `total` bytes into messages.
    fn pieces(self, total: u32) -> impl Iterator<Item = Piece> {
        let piece = move |start: u32| {
            let left = total.checked_sub(start).filter(|&left| left > 0)?;
            let dwords = self.align >= 4 && left >= 4;
            let bytes = match (dwords, self.interleaved.is_some()) {
                (true, false) => (left & !3).min(OWORD_BYTES),
                (true, true) => 4,
                (false, false) => 1 << left.min(4).ilog2(),
                (false, true) => 1 << left.min(self.align).ilog2(),
            };
            Some(Piece { start, bytes, dwords })
        };
        std::iter::successors(piece(0), move |last| piece(last.start + last.bytes))
    }

    fn message(self, piece: Piece, access: Access, exec: Exec) -> Message {
        let (space, simd) = (self.space, Simd::holding(exec.lanes));
        if piece.dwords {
            Message::Untyped { access, space, simd, channels: Channels::first(piece.bytes / 4), header: false }
        } else {
            Message::Scattered { access, space, simd, element: Element::Bytes(piece.bytes as u8), header: false }
        }
    }
}

fn max_lanes(code: &Code, space: Space) -> u32 {
    if space.is_a64() && !code.model().has_simd16_a64() { 8 } else { 16 }
}

/// The address of each piece.
fn addresses(code: &mut Code, exec: Exec, pointer: Pointer, total: u32) -> SmallVec<[(Piece, Operand); 4]> {
    let mut addresses = SmallVec::<[(Piece, Operand); 4]>::new();
    for piece in pointer.pieces(total) {
        let address = match (pointer.interleaved, addresses.first()) {
            (None, _) => code.offset(exec, pointer.address, piece.start),
            (Some(Interleaving { unit, .. }), Some(&(_, first))) if pointer.align >= unit => {
                code.offset(exec, first, interleave(piece.start, unit, code.width()))
            }
            (Some(interleaving), _) => private_address(code, pointer, interleaving, piece.start),
        };
        addresses.push((piece, address));
    }
    addresses
}

fn private_address(
    code: &mut Code,
    pointer: Pointer,
    Interleaving { unit, base }: Interleaving,
    start: u32,
) -> Operand {
    const UD: GenType = GenType::UD;
    let (simd, width) = (code.simd(), code.width());
    let exec = if pointer.address.is_scalar() { Exec::SCALAR } else { simd };
    let offset = code.offset(exec, pointer.address, start);
    let spread = match offset.as_imm() {
        Some(offset) => return code.offset(simd, base, interleave(offset as u32, unit, width)),
        None if pointer.align >= unit => code.op(exec, Alu::Shl, UD, &[offset, width.ilog2().into()]),
        None => {
            let units = code.op(exec, Alu::And, UD, &[offset, unit.wrapping_neg().into()]);
            let gaps = code.op(exec, Alu::Mul, UD, &[units, Operand::imm(GenType::UW, (width - 1).into())]);
            code.op(exec, Alu::Add, UD, &[gaps, offset])
        }
    };
    code.op(simd, Alu::Add, UD, &[base, spread])
}

/// Reads `count` consecutive elements.
pub fn read(code: &mut Code, exec: Exec, pointer: Pointer, ty: GenType, count: u32) -> Parts {
    let total = count * ty.bytes();
    if let Some(block) = read_block(code, exec, pointer, total) {
        return (0..count).map(|index| Operand { ty, ..block }.lane(index)).collect();
    }
    // Each dword of the responses, with the number of bytes in it.
    let mut dwords = SmallVec::<[(Operand, u32); 8]>::new();
    for (piece, address) in addresses(code, exec, pointer, total) {
        let message = |exec| pointer.message(piece, Access::Read, exec);
        let parts = send(code, exec, max_lanes(code, pointer.space), &[address], message);
        dwords.extend(parts.into_iter().map(|part| (part, piece.bytes.min(4))));
    }
    if ty.bytes() == 8 {
        return dwords.chunks(2).map(|pair| code.join(exec, [pair[0].0, pair[1].0]).retype(ty)).collect();
    }
    dwords.iter().flat_map(|&(dword, bytes)| (0..bytes / ty.bytes()).map(move |index| dword.part(ty, index))).collect()
}

/// Reads some of four consecutive dwords, and gives those alone.
pub fn read_channels(code: &mut Code, exec: Exec, pointer: Pointer, channels: Channels) -> Parts {
    let (access, space) = (Access::Read, pointer.space);
    let message =
        |exec: Exec| Message::Untyped { access, space, simd: Simd::holding(exec.lanes), channels, header: false };
    send(code, exec, max_lanes(code, space), &[pointer.address], message)
}

/// Reads uniform owords into consecutive bytes, where a block message can.
fn read_block(code: &mut Code, exec: Exec, pointer: Pointer, total: u32) -> Option<Operand> {
    if !(pointer.allows_blocks(exec) && is_block_size(total)) {
        return None;
    }
    let size = if total == OWORD_BYTES { BlockSize::LowOword } else { BlockSize::Regs((total / GRF_BYTES) as u8) };
    let header = payload(code, 1);
    code.mov(exec, header.lane(header::OFFSET), pointer.address);
    let message = Message::Block { access: Access::Read, space: pointer.space, size, unaligned: true };
    Some(send_whole(code, Exec::REGISTER, message, header))
}

/// Writes consecutive elements.
pub fn write(code: &mut Code, exec: Exec, pointer: Pointer, stored: &[Operand]) {
    let size = stored[0].ty.bytes();
    for (piece, address) in addresses(code, exec, pointer, stored.len() as u32 * size) {
        let mut parts = Parts::from_slice(&[address]);
        for start in (piece.start..piece.start + piece.bytes).step_by(4) {
            let elements = &stored[(start / size) as usize..];
            parts.push(match size {
                8 => elements[0].part(GenType::UD, start / 4 % 2),
                _ => pack(code, exec, &elements[..(piece.bytes.min(4) / size) as usize]),
            });
        }
        let message = |exec| pointer.message(piece, Access::Write, exec);
        send(code, exec, max_lanes(code, pointer.space), &parts, message);
    }
}

/// Puts elements side by side in a dword, unless they are there already.
fn pack(code: &mut Code, exec: Exec, elements: &[Operand]) -> Operand {
    let (first, ty) = (elements[0], elements[0].ty);
    let numbered = || (0..).zip(elements.iter().copied());
    if elements.len() == 1 {
        return first;
    }
    if elements.iter().all(|element| element.is_imm()) {
        let shifted = numbered().filter_map(|(index, imm)| Some(imm.as_imm()? << (index * 8 * ty.bytes())));
        return Operand::imm(GenType::UD, shifted.sum());
    }
    let adjacent = numbered().all(|(index, element)| element == first.plus(index * ty.bytes()));
    if adjacent && first.offset.is_multiple_of(4) && first.pitch().is_multiple_of(4) {
        return first.retype(int_type(ty.bytes() * elements.len() as u32, Sign::Unsigned));
    }
    let dword = code.convert(exec, GenType::UD, first);
    numbered().skip(1).for_each(|(index, element)| code.mov(exec, dword.part(ty, index), element));
    dword
}

/// Where a byte of the first lane's private memory is.
fn interleave(offset: u32, unit: u32, lanes: u32) -> u32 {
    (offset - offset % unit).wrapping_mul(lanes) | (offset % unit)
}
