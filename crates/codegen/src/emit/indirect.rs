//! Moves through `a0`. A base is added into `a0`, since a carry out of the low bits of the address immediate may be lost.

use cruller_hw::isa::{Arf, GRF_BYTES, GenType, Op, Place, RegSrc, Src, rules};

use super::emitter::Emitter;
use super::operands::{arithmetic, register_source};
use crate::mir::{Exec, Inst, Opcode, Operand, Origin};

const A0: Operand = Operand { stride: 1, ..Operand::arf(Arf::Address, GenType::UW) };

fn address_of(placed: Operand) -> Operand {
    Operand::imm(GenType::UW, placed.offset.into())
}

pub fn indirect(out: &mut Emitter, inst: &Inst, origin: Origin) {
    let table = inst.src[0];
    let start = address_of(table);
    let words = rules::address_words(out.model().generation());
    let lanes = inst.exec.lanes.min(words);
    if !inst.exec.no_mask {
        // Some parts use the addresses of disabled lanes too. Source: Mesa's `generate_mov_indirect`.
        let filled = if out.model().reads_all_of_a0() { words } else { lanes };
        out.arithmetic(&Inst::mov(Exec::unmasked(filled), A0, start));
    }
    for piece in inst.split(lanes) {
        let (op, sources) =
            if origin == Origin::Table { (Op::Add, &[piece.src[1], start][..]) } else { (Op::Mov, &piece.src[1..2]) };
        out.push(arithmetic(op, &Inst::new(op, piece.exec, A0, sources)));
        if table.ty.bytes() < 8 {
            indirect_move(out, &piece, table.ty, 0);
        } else {
            // As two dwords, which every model can address and no register boundary divides.
            for half in 0..2 {
                indirect_move(out, &Inst { dst: piece.dst.part(GenType::UD, half), ..piece }, GenType::UD, 4 * half);
            }
        }
    }
}

fn indirect_move(out: &mut Emitter, inst: &Inst, ty: GenType, offset: u32) {
    for (skip, exec) in inst.exec.split(2 * GRF_BYTES / inst.dst.pitch().max(1)) {
        let (addr, offset) = (skip as u8, offset as i16);
        let place =
            if exec.is_scalar() { Place::Indirect { addr, offset } } else { Place::IndirectRows { addr, offset } };
        let mut mov = arithmetic(Op::Mov, &Inst::new(Op::Mov, exec, inst.dst.skip_lanes(skip), &[]));
        mov.src[0] = Src::scalar(place, ty);
        out.push(mov);
    }
}

/// Points the first words of `a0` at these offsets from `base`, whatever the mask.
fn point(out: &mut Emitter, lanes: u32, offsets: Operand, base: Operand) {
    out.push(arithmetic(Op::Add, &Inst::new(Op::Add, Exec::unmasked(lanes), A0, &[offsets, address_of(base)])));
}

pub fn move_row(out: &mut Emitter, inst: &Inst) {
    let row_of = |mov: &Inst| if inst.op == Opcode::ReadRow { mov.src[0] } else { mov.dst };
    let row = row_of(inst);
    point(out, 1, inst.src[1], row);
    let lanes = rules::registers_per_address(out.model().generation()) * GRF_BYTES / row.pitch();
    for piece in Inst::mov(inst.exec, inst.dst, inst.src[0]).split(lanes) {
        let place = Place::Indirect { addr: 0, offset: (row_of(&piece).offset - row.offset) as i16 };
        let mut mov = arithmetic(Op::Mov, &piece);
        match inst.op {
            Opcode::ReadRow => mov.src[0] = RegSrc { place, ..register_source(row, piece.exec.lanes) }.into(),
            _ => mov.dst.place = place,
        }
        out.push(mov);
    }
}

/// A destination has only one address, so each lane takes an instruction.
pub fn scatter(out: &mut Emitter, inst: &Inst) {
    for (skip, exec) in inst.exec.split(rules::address_words(out.model().generation())) {
        point(out, exec.lanes, inst.src[1].skip_lanes(skip), inst.dst);
        for lane in 0..exec.lanes {
            let mut mov = arithmetic(Op::Mov, &Inst::mov(Exec::SCALAR, inst.dst, inst.src[0].lane(skip + lane)));
            mov.dst.place = Place::Indirect { addr: lane as u8, offset: 0 };
            out.push(mov);
        }
    }
}
