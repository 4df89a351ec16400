//! Stores with an address for each lane.

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, RAX, RCX, RDX};

use super::asm::{Assembler, Mem, emit, r32, xmm};
use super::codes::{self, quad};
use super::lanewise::Lanewise;
use super::machine::Machine;
use super::memory::{load_host, store_for_lanes, store_one, store_row};
use super::routines::Calls;
use crate::layout::{Action, DATA, OFFSETS};
use crate::ssa::{Access, Class, LaneSet, QUAD, Spacing, Value};

#[derive(Clone, Copy)]
struct Scatter {
    this: Lanewise,
    /// A general register to work in.
    work: Register,
}

pub fn scatter(m: &mut Machine, calls: &mut Calls, value: Value, access: Access) {
    let (this, work) = (Lanewise::new(m, calls, value, access, Action::Write), m.temporary(Class::Pointer));
    let scatter = Scatter { this, work };
    match access.spacing {
        Spacing::Consecutive => {
            let asm = &mut m.asm;
            let other = this.aside(asm, move |asm| scatter.any(asm));
            this.expect_row(asm, other);
            match asm.backend.avx512 {
                true => {
                    emit!(asm, codes::store_row(access.element, 16); this.mask.guard(asm), Mem::at(RAX, 0), this.data)
                }
                false => store_row(asm, access.element, asm.lanes(), Mem::at(RAX, 0), this.data),
            }
        }
        _ => scatter.any(&mut m.asm),
    }
    m.asm.bind(this.done);
}

impl Scatter {
    /// For offsets of any kind.
    fn any(self, asm: &mut Assembler) {
        let this = self.this;
        this.check(asm);
        match this.access.spacing {
            Spacing::Runs(dwords) => self.through_memory(asm, dwords.into()),
            _ if asm.backend.gathers && this.access.element == 4 => {
                let (guard, places) = this.all_places(asm);
                emit!(asm, EVEX_Vpscatterdd_vm32z_k1_zmm; guard, places, this.data);
            }
            _ if asm.backend.avx512 => self.through_memory(asm, 1),
            _ => from_registers(if this.is_masked() { repeat_last_enabled(this, asm) } else { this }, asm),
        }
    }

    /// Stores so many lanes at a time from a copy of the data.
    fn through_memory(self, asm: &mut Assembler, run: usize) {
        let Scatter { this, work } = self;
        let firsts = this.access.lanes.and(LaneSet::of(|lane| lane % run == 0));
        store_for_lanes(asm, DATA, this.data);
        if this.is_masked() {
            let some = this.aside(asm, move |asm| self.enabled_lanes(asm, firsts, run));
            this.mask.bits(asm, r32(work));
            emit!(asm, Cmp_rm32_imm32, r32(work), i32::from(this.access.lanes.0));
            asm.branch(Jne_rel32_64, some);
        }
        if run == 1 && this.access.element == 4 {
            // Two dwords to a load.
            return this.each_place(asm, RAX, |asm, lane, place| {
                match lane.checked_sub(1).filter(|&even| even % 2 == 0 && firsts.has(even)) {
                    Some(_) => emit!(asm, Shr_rm64_imm8, work, 32),
                    None => asm.mov(work, DATA.plus(4 * lane)),
                }
                asm.mov(place, r32(work));
            });
        }
        load_host(asm, RAX, this.access.surface);
        store_for_lanes(asm, OFFSETS, this.offsets);
        for lane in firsts.iter() {
            asm.mov(ECX, OFFSETS.plus(4 * lane));
            copy(asm, this.access.element, run, DATA.plus(4 * lane).into());
        }
    }

    /// A loop over the bits in the work register has one branch to mispredict, where a test for each lane would have many.
    fn enabled_lanes(self, asm: &mut Assembler, firsts: LaneSet, run: usize) {
        let (this, bits, next) = (self.this, r32(self.work), asm.label());
        emit!(asm, And_rm32_imm32, bits, i32::from(firsts.0));
        asm.branch(Je_rel32_64, this.done);
        load_host(asm, RAX, this.access.surface);
        store_for_lanes(asm, OFFSETS, this.offsets);
        asm.bind(next);
        emit!(asm, Tzcnt_r32_rm32, EDX, bits);
        asm.mov(ECX, Mem::from(OFFSETS).dword(EDX));
        copy(asm, this.access.element, run, Mem::from(DATA).dword(EDX));
        emit!(asm, VEX_Blsr_r32_rm32, bits, bits);
        asm.branch(Jne_rel32_64, next);
    }
}

/// Copies one element, or a run of dwords, to `rax` plus `rcx`.
fn copy(asm: &mut Assembler, element: u8, run: usize, from: Mem) {
    let (to, scratch) = (Mem::sum(RAX, RCX), xmm(asm.scratch()));
    match run {
        1 => {
            asm.mov(EDX, from);
            store_one(asm, element, to);
        }
        2 => asm.mov_through(RDX, to, from),
        _ => {
            emit!(asm, quad::LOAD, scratch, from);
            emit!(asm, quad::STORE, to, scratch);
        }
    }
}

/// For AVX2: makes each disabled lane a copy of the last enabled one, so that a scatter needs no branch for it.
fn repeat_last_enabled(this: Lanewise, asm: &mut Assembler) -> Lanewise {
    let (scratch, mask) = (asm.scratch(), this.mask.vector(asm));
    asm.mov(scratch, mask);
    emit!(asm, VEX_Vmovmskps_r32_ymm, EAX, scratch);
    emit!(asm, Bsr_r32_rm32, ECX, EAX);
    asm.branch(Je_rel32_64, this.done);
    asm.broadcast(this.spare, ECX);
    emit!(asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, scratch, this.spare, asm.steps(1), scratch);
    emit!(asm, codes::PERMUTE, this.spare, scratch, this.offsets);
    emit!(asm, codes::PERMUTE, scratch, scratch, this.data);
    let mut repeated = this;
    (repeated.offsets, repeated.data) = (this.spare, scratch);
    repeated
}

/// For AVX2.
fn from_registers(this: Lanewise, asm: &mut Assembler) {
    let (store, elements_in_lane) = match this.access.element {
        1 => (VEX_Vpextrb_r32m8_xmm_imm8, 4),
        2 => (VEX_Vpextrw_r32m16_xmm_imm8, 2),
        _ => (VEX_Vpextrd_rm32_xmm_imm8, 1),
    };
    let (scratch, first_high) = (asm.scratch(), this.access.lanes.iter().find(|&lane| lane >= QUAD));
    this.each_place(asm, RAX, |asm, lane, place| {
        if Some(lane) == first_high {
            emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(scratch), this.data, 1);
        }
        emit!(
            asm,
            store,
            place,
            xmm(if lane < QUAD { this.data } else { scratch }),
            (lane % QUAD * elements_in_lane) as u8
        );
    });
}
