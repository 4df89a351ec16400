//! Loads with an address for each lane. Where those turn out to lie close together, whole vectors are loaded.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, RAX, RCX, RDX};

use super::asm::{Assembler, Guard, Mem, SCRATCH_MASK, TEST_MASK, emit};
use super::codes::{self, quad};
use super::lanewise::{Lanewise, check_lanes};
use super::machine::Machine;
use super::masks::Mask;
use super::memory::{
    add_host, by_quads, check_range, length, load_host, load_lane, load_quads, load_row, store_for_lanes,
};
use super::routines::Calls;
use crate::layout::{Action, Located, OFFSETS, Site};
use crate::ssa::{Access, Area, Class, IntOp, LaneSet, QUAD, Runs, Spacing, Test, Value, Width};

/// How far ahead lists are prefetched. Many short ones side by side look like no stream to the processor.
const LOOKAHEAD: usize = 1024;
/// Up to so many enabled lanes are loaded in a loop, which skips the idle ones.
const FEW_LANES: i32 = 4;
/// The bytes in one vector of AVX-512, and in the two that one permute picks from.
const VECTOR: i32 = 64;
const PAIR: i32 = 2 * VECTOR;

pub fn gather(m: &mut Machine, calls: &mut Calls, value: Value, access: Access) {
    let this = Lanewise::new(m, calls, value, access, Action::Read);
    let permutes = m.asm.backend.avx512 && access.surface.0.area == Area::Context;
    match access.spacing {
        Spacing::Consecutive => {
            let other = this.aside(&mut m.asm, move |asm| if permutes { near(this, asm) } else { any(this, asm) });
            this.expect_row(&mut m.asm, other);
            load_row(&mut m.asm, access.element, m.function.target.lanes, this.data, Mem::at(RAX, 0));
        }
        Spacing::Near if permutes => near(this, &mut m.asm),
        Spacing::Table(bytes) => {
            let (start, part) = (m.place(m.function[value].args[2]), m.temporary(Class::Vector));
            let (bytes, asm) = ((u32::from(bytes) as i32 + VECTOR - 1) / VECTOR * VECTOR, &mut m.asm);
            let other = this.aside(asm, move |asm| any(this, asm));
            asm.mov(EAX, start);
            subtract_start(this, asm);
            check_range(asm, access.surface, RAX, bytes, false, other);
            look_up(this, asm, bytes, part);
        }
        _ => any(this, &mut m.asm),
    }
    m.asm.bind(this.done);
}

/// Leaves each lane's distance from `eax` in the scratch register.
fn subtract_start(this: Lanewise, asm: &mut Assembler) {
    let scratch = asm.scratch();
    asm.broadcast(scratch, EAX);
    emit!(asm, codes::int(IntOp::Sub), scratch, this.offsets, scratch);
}

/// Picks from so many bytes at `rax`, by the distances in the scratch register. `part` is for tables of over a pair.
fn look_up(this: Lanewise, asm: &mut Assembler, bytes: i32, part: Register) {
    let (distances, indices) = (asm.scratch(), this.spare);
    let shift = |op| codes::int_by_constant(op).expect("it is a shift");
    emit!(asm, shift(IntOp::Shr), indices, distances, 2);
    for start in (0..bytes).step_by(PAIR as usize) {
        let (from, to) = (Mem::at(RAX, start), if start == 0 { this.data } else { part });
        if bytes - start > VECTOR {
            asm.mov(to, from);
            emit!(asm, EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32, to, indices, from.displaced(VECTOR));
        } else {
            emit!(asm, codes::PERMUTE, to, indices, from);
        }
        if start > 0 {
            let (above, bound) = (codes::predicate(Test::Above)[0], asm.splat(start as u32 - 1));
            emit!(asm, codes::compare(Test::Above, Width::Dword), SCRATCH_MASK, distances, bound, above);
            emit!(asm, codes::load_row(4, 16); Guard::Keep(SCRATCH_MASK), this.data, part);
        }
    }
    if this.access.element < 4 {
        emit!(asm, shift(IntOp::Shl), distances, distances, 3);
        emit!(asm, codes::int(IntOp::And), distances, distances, asm.splat(24));
        emit!(asm, codes::int(IntOp::Shr), this.data, this.data, distances);
    }
}

/// Tries the two vectors around the middle of the first and last enabled lanes.
fn near(this: Lanewise, asm: &mut Assembler) {
    let (other, Access { surface, element, lanes, .. }) = (this.aside(asm, move |asm| any(this, asm)), this.access);
    store_for_lanes(asm, OFFSETS, this.offsets);
    if this.is_masked() {
        this.mask.bits(asm, ECX);
        emit!(asm, Bsf_r32_rm32, EDX, ECX);
        asm.branch(Je_rel32_64, this.done);
        emit!(asm, Bsr_r32_rm32, ECX, ECX);
        asm.mov(EAX, Mem::from(OFFSETS).dword(EDX));
        asm.mov(EDX, Mem::from(OFFSETS).dword(ECX));
    } else {
        asm.mov(EAX, OFFSETS.plus(4 * lanes.first()));
        asm.mov(EDX, OFFSETS.plus(4 * lanes.iter().last().unwrap_or(0)));
    }
    emit!(asm, Add_r64_rm64, RAX, RDX);
    emit!(asm, Shr_rm64_imm8, RAX, 1);
    // At either end of the surface, the two vectors move inwards.
    asm.mov(EDX, 0);
    emit!(asm, Sub_rm32_imm32, EAX, VECTOR - 4);
    emit!(asm, Cmovb_r32_rm32, EAX, EDX);
    emit!(asm, And_rm32_imm32, EAX, -4);
    asm.mov(RCX, length(surface, false));
    emit!(asm, Sub_rm64_imm32, RCX, PAIR);
    asm.branch(Jb_rel32_64, other);
    emit!(asm, Cmp_r64_rm64, RAX, RCX);
    emit!(asm, Cmova_r32_rm32, EAX, ECX);
    subtract_start(this, asm);
    let (guard, stray_bits) = (this.mask.guard(asm), asm.splat(!(PAIR as u32 - u32::from(element))));
    emit!(asm, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32; guard, TEST_MASK, asm.scratch(), stray_bits);
    emit!(asm, VEX_Kortestw_kr_kr, TEST_MASK, TEST_MASK);
    asm.branch(Jne_rel32_64, other);
    add_host(asm, RAX, surface);
    look_up(this, asm, PAIR, this.spare);
}

/// For offsets of any kind. It reads a dword for each, whatever the element.
fn any(mut this: Lanewise, asm: &mut Assembler) {
    this.check(asm);
    if asm.backend.gathers {
        let (guard, places) = this.all_places(asm);
        asm.clear(this.data);
        return emit!(asm, EVEX_Vpgatherdd_zmm_k1_vm32z; guard, this.data, places);
    }
    if this.is_masked() && asm.backend.avx512 {
        let few = this.aside(asm, move |asm| enabled_lanes(this, asm));
        this.mask.bits(asm, ECX);
        emit!(asm, Popcnt_r32_rm32, EDX, ECX);
        emit!(asm, Cmp_rm32_imm8, EDX, FEW_LANES);
        asm.branch(Jbe_rel32_64, few);
    }
    // A disabled lane reads the surface's start.
    if let (Mask::Held(mask), true) = (this.mask, this.access.checked) {
        match asm.backend.avx512 {
            true => emit!(asm, codes::load_row(4, 16); Guard::Clear(this.mask.register(asm)), this.spare, this.offsets),
            false => emit!(asm, codes::int(IntOp::And), this.spare, this.offsets, mask),
        }
        this.offsets = this.spare;
    }
    this.spread_offsets(asm, RAX);
    by_quads(asm, this.data, this.access.lanes, |asm, index, quad| {
        let mut is_first = true;
        this.quad_places(asm, RAX, index, |asm, lane, place| {
            load_lane(asm, 4, quad, lane % QUAD, std::mem::take(&mut is_first), place)
        });
    });
}

/// Loads the lanes whose bits are in `ecx`.
fn enabled_lanes(this: Lanewise, asm: &mut Assembler) {
    let next = asm.label();
    asm.clear(this.data);
    emit!(asm, Test_rm32_r32, ECX, ECX);
    asm.branch(Je_rel32_64, this.done);
    this.spread_offsets(asm, RAX);
    asm.bind(next);
    emit!(asm, VEX_Blsi_r32_rm32, EDX, ECX);
    asm.mov(SCRATCH_MASK, EDX);
    emit!(asm, Tzcnt_r32_rm32, EDX, ECX);
    asm.mov(EDX, Mem::from(OFFSETS).dword(EDX));
    emit!(asm, EVEX_Vpbroadcastd_zmm_k1z_xmmm32; Guard::Keep(SCRATCH_MASK), this.data, Mem::sum(RAX, RDX));
    emit!(asm, VEX_Blsr_r32_rm32, ECX, ECX);
    asm.branch(Jne_rel32_64, next);
}

pub fn locate_runs(m: &mut Machine, calls: &mut Calls, value: Value, runs: Runs, offsets: Value) {
    let (located, ends) = (m.result_from(value, offsets), m.temporary(Class::Vector));
    let (call, done, asm) = (calls.to(Site::Runs(runs)), m.asm.label(), &mut m.asm);
    let outside = asm.stub(move |asm| {
        asm.mov(OFFSETS, located);
        call.emit(asm);
        let places = asm.steps(16);
        asm.mov(located, places);
        emit!(asm, Lea_r64_m, RAX, runs.base.plus(offset_of!(Located, copy)));
        asm.jump(done);
    });
    // The last dword's offset may wrap round to below the first's.
    emit!(asm, codes::int(IntOp::Add), ends, located, asm.splat(u32::from(runs.bytes) - 4));
    emit!(asm, codes::int(IntOp::Max), ends, ends, located);
    check_lanes(asm, ends, Mask::Fixed(LaneSet::run(0, asm.lanes())), runs.surface, false, outside);
    load_host(asm, RAX, runs.surface);
    asm.bind(done);
    asm.mov(runs.base, RAX);
    store_for_lanes(asm, runs.base.plus(offset_of!(Located, offsets)), located);
}

/// Where the runs' offsets are in memory. What they count from goes to `rax`.
fn stored_offsets(m: &mut Machine, runs: Runs, offsets: Value) -> Mem {
    if runs.checked {
        m.asm.mov(RAX, runs.base);
        return runs.base.plus(offset_of!(Located, offsets)).into();
    }
    let offsets = m.register(offsets);
    store_for_lanes(&mut m.asm, OFFSETS, offsets);
    load_host(&mut m.asm, RAX, runs.surface);
    OFFSETS.into()
}

pub fn gather_runs(m: &mut Machine, value: Value, runs: Runs, offsets: Value, index: usize) {
    let (offsets, result, asm) = (stored_offsets(m, runs, offsets), m.result(value), &mut m.asm);
    let width = asm.lanes();
    let place = |asm: &mut Assembler, slot: usize| {
        let lane = Some(runs.lane(width, index, slot)).filter(|&lane| runs.lanes.has(lane))?;
        asm.mov(ECX, offsets.lane(lane));
        if runs.streams {
            emit!(asm, Prefetcht0_m8, Mem::sum(RAX, RCX).plus(LOOKAHEAD));
        }
        Some(Mem::sum(RAX, RCX))
    };
    if runs.bytes == 16 {
        return load_quads(asm, result, runs.slots(width), place);
    }
    let lanes = LaneSet::of(|lane| lane < width && runs.lanes.has(runs.lane(width, index, lane / 2)));
    by_quads(asm, result, lanes, |asm, index, quad| {
        match place(asm, 2 * index) {
            Some(first) => emit!(asm, quad::FROM_QWORD, quad, first),
            None => asm.clear(quad),
        }
        place(asm, 2 * index + 1).into_iter().for_each(|second| emit!(asm, quad::INSERT_QWORD, quad, quad, second, 1));
    });
}
