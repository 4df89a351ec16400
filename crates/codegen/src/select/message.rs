//! Lays out the payloads of messages, and sends them.

use cruller_hw::abi;
use cruller_hw::isa::{GRF_BYTES, GenType, Op as Alu};
use cruller_hw::message::{Message, Simd, header};
use smallvec::SmallVec;

use super::code::{Code, Reusable};
use crate::mir::{Exec, Inst, Opcode, Operand, Sign, VarKind, int_type};

pub type Parts = SmallVec<[Operand; 8]>;

/// A part as a payload holds it: in dwords or qwords. What lies above a smaller element does not matter.
fn padded(part: Operand) -> Operand {
    if part.pitch() == 4 && part.offset.is_multiple_of(4) { part.retype(GenType::UD) } else { part.raw() }
}

fn slot_type(part: Operand) -> GenType {
    int_type(part.ty.bytes().max(4), Sign::Unsigned)
}

pub fn payload(code: &mut Code, registers: u32) -> Operand {
    code.var(VarKind::Payload, registers * GRF_BYTES)
}

/// Sends a message that is complete in one run of registers, and gives the response.
pub fn send_whole(code: &mut Code, exec: Exec, message: Message, payload: Operand) -> Operand {
    let bytes = message.response_regs() * GRF_BYTES;
    let response = if bytes == 0 { Operand::NULL } else { code.var(VarKind::Opaque, bytes) };
    code.append(Inst::new(Opcode::Send(message, 0), exec, response, &[payload]));
    response
}

/// Sends a per-lane message, in pieces if it has only `max_lanes`, and gives the parts of the response.
pub fn send(
    code: &mut Code,
    exec: Exec,
    max_lanes: u32,
    parts: &[Operand],
    message: impl Fn(Exec) -> Message,
) -> Parts {
    let mut results = Parts::new();
    for (skip, piece) in exec.split(max_lanes) {
        let message = message(piece).with_needed_header(code.generation());
        let header = message.has_header().then(|| plain_header(code));
        let ty = if matches!(message, Message::Atomic { wide: true, .. }) { GenType::UQ } else { GenType::UD };
        let part_bytes = Simd::holding(piece.lanes).regs(ty.bytes()) * GRF_BYTES;
        let count = message.response_regs() * GRF_BYTES / part_bytes;
        if results.is_empty() && (piece != exec || (count == 1 && !exec.is_scalar())) {
            results.extend((0..count).map(|_| code.temp(exec, ty)));
        }
        let response = match results[..] {
            _ if count == 0 => Operand::NULL,
            [only] => only.skip_lanes(skip),
            _ => code.var(VarKind::Opaque, count * part_bytes),
        };
        let parts: Parts = parts.iter().map(|&part| padded(part).skip_lanes(skip)).collect();
        let (sources, second_regs) = payloads(code, piece, header, &parts);
        code.append(Inst::new(Opcode::Send(message, second_regs), piece, response, &sources));

        let received = (0..count).map(|index| response.plus(index * part_bytes));
        if results.is_empty() {
            results.extend(received.map(|part| if exec.is_scalar() { part.lane(0) } else { part }));
        } else if count > 1 {
            results.iter().zip(received).for_each(|(result, part)| code.mov(piece, result.skip_lanes(skip), part));
        }
    }
    results
}

/// A header that enables every lane and adds nothing to an address. Intel's compiler passes the thread's id in it.
fn plain_header(code: &mut Code) -> Operand {
    if let Some(known) = code.reusable(Reusable::PlainHeader) {
        return known;
    }
    let plain = code.var(VarKind::Opaque, GRF_BYTES);
    code.mov(Exec::REGISTER, plain, 0.into());
    code.mov(Exec::SCALAR, plain.lane(header::SAMPLE_MASK), 0xffff.into());
    let thread = [Operand::R0.lane(header::BASE), abi::THREAD_ID_MASK.into()];
    code.push(Inst::new(Alu::And, Exec::SCALAR, plain.lane(header::BASE), &thread));
    code.keep_for_block(Reusable::PlainHeader, plain)
}

/// One payload, or on Gen9 two and the length of the second. The first of two is the header or the first part.
fn payloads(code: &mut Code, exec: Exec, header: Option<Operand>, parts: &[Operand]) -> ([Operand; 2], u8) {
    let (front, back) = parts.split_at(usize::from(header.is_none()));
    if !code.model().has_split_sends() || back.is_empty() {
        let whole = in_place(exec, parts).filter(|_| header.is_none());
        return ([whole.unwrap_or_else(|| gather(code, exec, header, parts)), Operand::NULL], 0);
    }
    let first = header.or_else(|| in_place(exec, front)).unwrap_or_else(|| gather(code, exec, None, front));
    // The two payloads may not overlap.
    let second = in_place(exec, back).filter(|second| second.base != first.base);
    let second = second.unwrap_or_else(|| gather(code, exec, None, back));
    ([first, second], back.iter().map(|&part| part_registers(exec, part)).sum::<u32>() as u8)
}

fn gather(code: &mut Code, exec: Exec, header: Option<Operand>, parts: &[Operand]) -> Operand {
    let mut register = u32::from(header.is_some());
    let payload = payload(code, register + parts.iter().map(|&part| part_registers(exec, part)).sum::<u32>());
    if let Some(header) = header {
        code.mov(Exec::REGISTER, payload, header);
    }
    for &part in parts {
        let slot = Operand { ty: slot_type(part), ..payload.plus(register * GRF_BYTES) };
        code.mov(exec, if exec.is_scalar() { slot.lane(0) } else { slot }, part);
        register += part_registers(exec, part);
    }
    payload
}

fn part_registers(exec: Exec, part: Operand) -> u32 {
    Simd::holding(exec.lanes).regs(slot_type(part).bytes())
}

/// The first part, if the parts already lie in a variable as a payload would have them.
fn in_place(exec: Exec, parts: &[Operand]) -> Option<Operand> {
    let first = parts[0];
    let mut offset = first.offset;
    let in_order = parts.iter().all(|&part| {
        let expected = std::mem::replace(&mut offset, part.offset + part_registers(exec, part) * GRF_BYTES);
        part.base == first.base && part.offset == expected && part.stride == 1 && part.ty == slot_type(part)
    });
    (in_order && first.var().is_some() && first.offset.is_multiple_of(GRF_BYTES)).then_some(first)
}
