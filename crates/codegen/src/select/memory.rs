//! Loads, stores and atomics, as messages to the data port.

use cruller_hw::abi::{Binding, Buffer};
use cruller_hw::isa::{GRF_BYTES, GenType, Op as Alu};
use cruller_hw::message::{self, Access, BlockSize, Bti, Channels, Element, Message, OWORD_BYTES, Simd, Space, header};
use cruller_ir::{self as ir, AtomicOp, InstData, Surface};
use smallvec::SmallVec;

use super::blocks::is_block_size;
use super::message::Parts;
use super::{Selector, gen_type, not_lowered};
use crate::Error;
use crate::mir::{Exec, Operand, int_type};

#[derive(Clone, Copy)]
pub struct Pointer {
    space: Space,
    address: Operand,
    align: u32,
    /// In private memory the lanes take turns, each with this many bytes.
    interleaved: Option<u32>,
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

    fn allows_blocks(self, exec: Exec) -> bool {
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

pub fn buffer(surface: Surface) -> Option<Buffer> {
    match surface {
        Surface::Arg(index) => Some(Buffer::Arg(index)),
        Surface::Data => Some(Buffer::Data),
        Surface::Printf => Some(Buffer::Printf),
        Surface::Pointer | Surface::Flat | Surface::Local | Surface::Private | Surface::Array(_) | Surface::Probe => {
            None
        }
    }
}

impl Selector<'_> {
    fn pointer(&mut self, inst: &InstData, access: ir::Access, element: GenType) -> Result<Pointer, Error> {
        let space = match access.surface {
            Surface::Local => Space::LOCAL,
            Surface::Probe => Space::Surface(Bti::PROBE),
            Surface::Private | Surface::Array(_) => Space::Surface(self.code.interface.binding(Binding::Private)),
            Surface::Flat => {
                self.code.interface.note_flat_access();
                if self.code.generation().has_wide_addresses() {
                    Space::GLOBAL
                } else {
                    Space::Surface(self.code.interface.binding(Binding::AllMemory))
                }
            }
            named => {
                let buffer = buffer(named).ok_or_else(|| not_lowered(inst.op))?;
                Space::Surface(self.code.interface.binding(Binding::Buffer(buffer)))
            }
        };
        let align = element.bytes().max(access.align.into());
        let pointer = Pointer::new(space, self.operand(inst.args[0]), align);
        let Surface::Array(number) = access.surface else {
            return Ok(Pointer { interleaved: (access.surface == Surface::Private).then_some(4), ..pointer });
        };
        let array = self.info.arrays[usize::from(number)];
        let address = self.code.offset(self.exec_for(&inst.args[..1]), pointer.address, array.offset);
        Ok(Pointer { address, align: array.element, interleaved: Some(array.element), ..pointer })
    }

    /// One lane does an access whose operands are uniform, unless each lane has memory of its own.
    fn access_exec(&self, inst: &InstData, pointer: Pointer) -> Exec {
        let each_counts = pointer.interleaved.is_some() || pointer.space == Space::Surface(Bti::PROBE);
        if each_counts { self.code.simd } else { self.exec_for(&inst.args) }
    }

    fn max_lanes(&self, space: Space) -> u32 {
        if space.is_a64() && !self.code.model.has_simd16_a64() { 8 } else { 16 }
    }

    /// The address of each piece.
    fn addresses(&mut self, exec: Exec, pointer: Pointer, total: u32) -> SmallVec<[(Piece, Operand); 4]> {
        let mut addresses = SmallVec::<[(Piece, Operand); 4]>::new();
        for piece in pointer.pieces(total) {
            let address = match (pointer.interleaved, addresses.first()) {
                (None, _) => self.code.offset(exec, pointer.address, piece.start),
                (Some(unit), Some(&(_, first))) if pointer.align >= unit => {
                    self.code.offset(exec, first, interleave(piece.start, unit, self.code.width))
                }
                (Some(unit), _) => self.private_address(pointer, unit, piece.start),
            };
            addresses.push((piece, address));
        }
        addresses
    }

    fn private_address(&mut self, pointer: Pointer, unit: u32, start: u32) -> Operand {
        const UD: GenType = GenType::UD;
        let (simd, width, base) = (self.code.simd, self.code.width, self.private_bases[unit.ilog2() as usize]);
        let exec = if pointer.address.is_scalar() { Exec::SCALAR } else { simd };
        let offset = self.code.offset(exec, pointer.address, start);
        let spread = match offset.as_imm() {
            Some(offset) => return self.code.offset(simd, base, interleave(offset as u32, unit, width)),
            None if pointer.align >= unit => self.code.op(exec, Alu::Shl, UD, &[offset, width.ilog2().into()]),
            None => {
                let units = self.code.op(exec, Alu::And, UD, &[offset, unit.wrapping_neg().into()]);
                let gaps = self.code.op(exec, Alu::Mul, UD, &[units, Operand::imm(GenType::UW, (width - 1).into())]);
                self.code.op(exec, Alu::Add, UD, &[gaps, offset])
            }
        };
        self.code.op(simd, Alu::Add, UD, &[base, spread])
    }

    pub(super) fn load(&mut self, inst: &InstData, access: ir::Access) -> Result<(), Error> {
        let ty = gen_type(self.func.ty(inst.result()));
        let pointer = self.pointer(inst, access, ty)?;
        let exec = self.access_exec(inst, pointer);
        // A value that lives long should not keep a larger response in registers.
        let lasting = inst.results().filter(|&value| self.usage[value].escapes).count();
        let is_wasteful = exec.is_scalar() || (ty.bytes() == 4 && 2 * lasting <= inst.results().len());
        let values = if pointer.allows_blocks(exec) { self.block_from(inst) } else { inst.results().collect() };
        for (&value, operand) in values.iter().zip(self.read(exec, pointer, ty, values.len() as u32)) {
            let operand =
                if is_wasteful && self.usage[value].escapes { self.code.copy(exec, operand) } else { operand };
            self.bind(value, operand);
        }
        Ok(())
    }

    /// Reads `count` consecutive elements.
    pub(super) fn read(&mut self, exec: Exec, pointer: Pointer, ty: GenType, count: u32) -> Parts {
        let total = count * ty.bytes();
        if let Some(block) = self.read_block(exec, pointer, total) {
            return (0..count).map(|index| Operand { ty, ..block }.lane(index)).collect();
        }
        // Each dword of the responses, with the number of bytes in it.
        let mut dwords = SmallVec::<[(Operand, u32); 8]>::new();
        for (piece, address) in self.addresses(exec, pointer, total) {
            let message = |exec| pointer.message(piece, Access::Read, exec);
            let parts = self.code.send(exec, self.max_lanes(pointer.space), &[address], message);
            dwords.extend(parts.into_iter().map(|part| (part, piece.bytes.min(4))));
        }
        if ty.bytes() == 8 {
            return dwords.chunks(2).map(|pair| self.code.join(exec, [pair[0].0, pair[1].0]).retype(ty)).collect();
        }
        dwords
            .iter()
            .flat_map(|&(dword, bytes)| (0..bytes / ty.bytes()).map(move |index| dword.part(ty, index)))
            .collect()
    }

    /// Reads uniform owords into consecutive bytes, where a block message can.
    fn read_block(&mut self, exec: Exec, pointer: Pointer, total: u32) -> Option<Operand> {
        if !(pointer.allows_blocks(exec) && is_block_size(total)) {
            return None;
        }
        let size = if total == OWORD_BYTES { BlockSize::LowOword } else { BlockSize::Regs((total / GRF_BYTES) as u8) };
        let header = self.code.payload(1);
        self.code.mov(exec, header.lane(header::OFFSET), pointer.address);
        let message = Message::Block { access: Access::Read, space: pointer.space, size, unaligned: true };
        Some(self.code.send_whole(Exec::REGISTER, message, header))
    }

    pub(super) fn store(&mut self, inst: &InstData, access: ir::Access) -> Result<(), Error> {
        let values: Parts = inst.args[1..].iter().map(|&value| self.operand(value).raw()).collect();
        let size = values[0].ty.bytes();
        let pointer = self.pointer(inst, access, values[0].ty)?;
        let exec = self.access_exec(inst, pointer);
        for (piece, address) in self.addresses(exec, pointer, values.len() as u32 * size) {
            let mut parts = Parts::from_slice(&[address]);
            for start in (piece.start..piece.start + piece.bytes).step_by(4) {
                let elements = &values[(start / size) as usize..];
                parts.push(match size {
                    8 => elements[0].part(GenType::UD, start / 4 % 2),
                    _ => self.pack(exec, &elements[..(piece.bytes.min(4) / size) as usize]),
                });
            }
            let message = |exec| pointer.message(piece, Access::Write, exec);
            self.code.send(exec, self.max_lanes(pointer.space), &parts, message);
        }
        Ok(())
    }

    /// Puts elements side by side in a dword, unless they are there already.
    fn pack(&mut self, exec: Exec, elements: &[Operand]) -> Operand {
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
            return first.retype(int_type(ty.bytes() * elements.len() as u32, false));
        }
        let dword = self.code.convert(exec, GenType::UD, first);
        numbered().skip(1).for_each(|(index, element)| self.code.mov(exec, dword.part(ty, index), element));
        dword
    }

    pub(super) fn atomic(&mut self, inst: &InstData, update: AtomicOp, access: ir::Access) -> Result<(), Error> {
        let ty = self.func.ty(inst.result());
        let Pointer { space, address, .. } = self.pointer(inst, access, gen_type(ty))?;
        let constant = self.func.as_const(inst.args[1]).filter(|_| !update.is_float()).map(|bits| ty.signed(bits));
        let op = atomic_op(update, constant).ok_or_else(|| not_lowered(inst.op))?;
        let mut parts = Parts::from_slice(&[address]);
        parts.extend(inst.args[1..=op.operands() as usize].iter().map(|&arg| self.operand(arg).raw()));
        let returns = self.usage[inst.result()].count > 0;
        let message = |exec: Exec| Message::Atomic {
            space,
            simd: Simd::holding(exec.lanes),
            op,
            wide: ty.bits() == 64,
            returns,
            header: false,
        };
        if let [old] = self.code.send(self.code.simd, if space.is_a64() { 8 } else { 16 }, &parts, message)[..] {
            self.bind(inst.result(), old.retype(gen_type(ty)));
        }
        Ok(())
    }
}

/// Where a byte of the first lane's private memory is.
fn interleave(offset: u32, unit: u32, lanes: u32) -> u32 {
    (offset - offset % unit).wrapping_mul(lanes) | (offset % unit)
}

fn atomic_op(update: AtomicOp, constant: Option<i64>) -> Option<message::AtomicOp> {
    use message::AtomicOp as Gen;
    Some(match (update, constant) {
        (AtomicOp::Add, Some(1)) | (AtomicOp::Sub, Some(-1)) => Gen::Inc,
        (AtomicOp::Add, Some(-1)) | (AtomicOp::Sub, Some(1)) => Gen::Dec,
        (AtomicOp::Add, _) => Gen::Add,
        (AtomicOp::Sub, _) => Gen::Sub,
        (AtomicOp::And, _) => Gen::And,
        (AtomicOp::Or, _) => Gen::Or,
        (AtomicOp::Xor, _) => Gen::Xor,
        (AtomicOp::MinS, _) => Gen::IMin,
        (AtomicOp::MinU, _) => Gen::UMin,
        (AtomicOp::MaxS, _) => Gen::IMax,
        (AtomicOp::MaxU, _) => Gen::UMax,
        (AtomicOp::Xchg, _) => Gen::Exchange,
        (AtomicOp::CmpXchg, _) => Gen::CompareExchange,
        (AtomicOp::FMin, _) => Gen::FMin,
        (AtomicOp::FMax, _) => Gen::FMax,
        (AtomicOp::FAdd, _) => return None,
    })
}
