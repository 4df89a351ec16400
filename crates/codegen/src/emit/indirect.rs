//! Moves through `a0`. A base is added into `a0`, since a carry out of the low bits of the address immediate may be lost.

use cruller_hw::isa::{Arf, GRF_BYTES, GenType, Op, Place, RegSrc, Src, rules};

use super::Emitter;
use super::operands::{arithmetic, register_source};
use crate::mir::{Exec, Inst, Opcode, Operand};

const A0: Operand = Operand { stride: 1, ..Operand::arf(Arf::Address, GenType::UW) };

fn address_of(placed: Operand) -> Operand {
    Operand::imm(GenType::UW, placed.offset.into())
}

impl Emitter {
    pub(super) fn indirect(&mut self, inst: &Inst, relative: bool) {
        let table = inst.src[0];
        let start = address_of(table);
        let lanes = inst.exec.lanes.min(rules::address_words(self.model.generation()));
        if !inst.exec.no_mask {
            // Some parts use the addresses of disabled lanes too. Source: Mesa's `generate_mov_indirect`.
            self.arithmetic(&Inst::mov(Exec::unmasked(lanes), A0, start));
        }
        for piece in inst.split(lanes) {
            let (op, sources) =
                if relative { (Op::Add, &[piece.src[1], start][..]) } else { (Op::Mov, &piece.src[1..2]) };
            self.push(arithmetic(op, &Inst::new(op, piece.exec, A0, sources)));
            if table.ty.bytes() < 8 {
                self.indirect_move(&piece, table.ty, 0);
            } else {
                // As two dwords, which every model can address and no register boundary divides.
                for half in 0..2 {
                    self.indirect_move(
                        &Inst { dst: piece.dst.part(GenType::UD, half), ..piece },
                        GenType::UD,
                        4 * half,
                    );
                }
            }
        }
    }

    fn indirect_move(&mut self, inst: &Inst, ty: GenType, offset: u32) {
        for (skip, exec) in inst.exec.split(2 * GRF_BYTES / inst.dst.pitch().max(1)) {
            let (addr, offset) = (skip as u8, offset as i16);
            let place =
                if exec.is_scalar() { Place::Indirect { addr, offset } } else { Place::IndirectRows { addr, offset } };
            let mut mov = arithmetic(Op::Mov, &Inst::new(Op::Mov, exec, inst.dst.skip_lanes(skip), &[]));
            mov.src[0] = Src::scalar(place, ty);
            self.push(mov);
        }
    }

    /// Points the first words of `a0` at these offsets from `base`, whatever the mask.
    fn point(&mut self, lanes: u32, offsets: Operand, base: Operand) {
        self.push(arithmetic(Op::Add, &Inst::new(Op::Add, Exec::unmasked(lanes), A0, &[offsets, address_of(base)])));
    }

    pub(super) fn move_row(&mut self, inst: &Inst) {
        let row_of = |mov: &Inst| if inst.op == Opcode::ReadRow { mov.src[0] } else { mov.dst };
        let row = row_of(inst);
        self.point(1, inst.src[1], row);
        let lanes = rules::registers_per_address(self.model.generation()) * GRF_BYTES / row.pitch();
        for piece in Inst::mov(inst.exec, inst.dst, inst.src[0]).split(lanes) {
            let place = Place::Indirect { addr: 0, offset: (row_of(&piece).offset - row.offset) as i16 };
            let mut mov = arithmetic(Op::Mov, &piece);
            match inst.op {
                Opcode::ReadRow => mov.src[0] = RegSrc { place, ..register_source(row, piece.exec.lanes) }.into(),
                _ => mov.dst.place = place,
            }
            self.push(mov);
        }
    }

    /// A destination has only one address, so each lane takes an instruction.
    pub(super) fn scatter(&mut self, inst: &Inst) {
        for (skip, exec) in inst.exec.split(rules::address_words(self.model.generation())) {
            self.point(exec.lanes, inst.src[1].skip_lanes(skip), inst.dst);
            for lane in 0..exec.lanes {
                let mut mov = arithmetic(Op::Mov, &Inst::mov(Exec::SCALAR, inst.dst, inst.src[0].lane(skip + lane)));
                mov.dst.place = Place::Indirect { addr: lane as u8, offset: 0 };
                self.push(mov);
            }
        }
    }
}
