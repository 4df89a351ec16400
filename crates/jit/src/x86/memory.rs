//! Accesses to consecutive bytes. Each is checked, and one that is not wholly inside goes to [`Site`]'s slow path.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, DL, DX, EAX, ECX, EDX, RAX, RCX};

use super::asm::{Arg, Assembler, FRAME, Guard, Label, Mem, emit, first_lanes, r32, xmm};
use super::codes::{self, quad};
use super::machine::Machine;
use super::masks::Mask;
use super::routines::Calls;
use crate::layout::{Action, Bounds, DATA, MASK, OFFSETS, Site};
use crate::ssa::{
    Access, Address, Area, Class, IntOp, LaneSet, Lanes, MOST_LANES, Op, QUAD, Shape, Surface, Value, Window,
};

/// The next group mostly goes on where this one stops. Its lines are prefetched, since the processor does not see that
/// coming when a group touches many rows.
const CACHE_LINE: i32 = 64;

fn host(surface: Surface) -> Address {
    surface.0.plus(offset_of!(Bounds, host))
}

pub fn length(surface: Surface, write: bool) -> Address {
    surface.0.plus(offset_of!(Bounds, len) + usize::from(write) * size_of::<u64>())
}

/// Puts the surface's address in a register.
pub fn load_host(asm: &mut Assembler, to: Register, surface: Surface) {
    match surface.0.area {
        Area::Context => asm.mov(to, host(surface)),
        Area::Frame => emit!(asm, Lea_r64_m, to, surface.0),
    }
}

/// Makes an offset a pointer.
pub fn add_host(asm: &mut Assembler, pointer: Register, surface: Surface) {
    match surface.0.area {
        Area::Context => emit!(asm, Add_r64_rm64, pointer, host(surface)),
        Area::Frame => emit!(asm, Lea_r64_m, pointer, Mem::sum(FRAME, pointer).plus(surface.0.offset as usize)),
    }
}

/// Goes to `outside` unless `bytes` from the offset in `pointer` are inside. Then it makes that a pointer.
pub fn check_range(asm: &mut Assembler, surface: Surface, pointer: Register, bytes: i32, write: bool, outside: Label) {
    if surface.0.area == Area::Context {
        emit!(asm, Lea_r64_m, RCX, Mem::at(pointer, bytes));
        emit!(asm, Cmp_r64_rm64, RCX, length(surface, write));
        asm.branch(Ja_rel32_64, outside);
    } else {
        // A row whose first lanes are off may start a little before the registers, which is still in the frame.
        emit!(asm, Movsxd_r64_rm32, pointer, r32(pointer));
    }
    add_host(asm, pointer, surface);
}

pub fn load_row(asm: &mut Assembler, element: u8, count: usize, to: Register, from: Mem) {
    let whole = count.next_power_of_two().max(QUAD);
    let guard = if count == whole { Guard::None } else { Guard::Clear(asm.fixed_mask(LaneSet::run(0, count))) };
    emit!(asm, codes::load_row(element, whole); guard, first_lanes(to, whole), from);
}

/// Builds a vector a quad at a time. `fill` is given the number of each that has lanes, and a register to make it in.
pub fn by_quads(
    asm: &mut Assembler,
    to: Register,
    lanes: LaneSet,
    mut fill: impl FnMut(&mut Assembler, usize, Register),
) {
    if lanes.first() >= QUAD {
        asm.clear(to);
    }
    for index in (0..asm.lanes() / QUAD).filter(|index| !lanes.and(LaneSet::run(index * QUAD, QUAD)).is_empty()) {
        let part = xmm(if index == 0 { to } else { asm.scratch() });
        fill(asm, index, part);
        if index > 0 {
            emit!(asm, quad::INSERT, to, to, part, index as u8);
        }
    }
}

/// Loads one lane of a quad, with zero above its element. The first clears the other lanes.
pub fn load_lane(asm: &mut Assembler, element: u8, quad: Register, lane: usize, is_first: bool, from: Mem) {
    let (insert, places) = match element {
        4 if is_first && lane == 0 => return emit!(asm, quad::FROM_DWORD, quad, from),
        4 => (quad::INSERT_DWORD, 1),
        2 => (quad::INSERT_WORD, 2),
        _ => (quad::INSERT_BYTE, 4),
    };
    if is_first {
        asm.clear(quad);
    }
    emit!(asm, insert, quad, quad, from, (lane * places) as u8);
}

/// Fills the first quads of a vector. `place` gives each one's, or none to skip it.
pub fn load_quads(
    asm: &mut Assembler,
    to: Register,
    count: usize,
    mut place: impl FnMut(&mut Assembler, usize) -> Option<Mem>,
) {
    for index in 0..count {
        match (index, place(asm, index)) {
            (0, Some(from)) => emit!(asm, quad::LOAD, xmm(to), from),
            (0, None) => asm.clear(to),
            (_, Some(from)) => emit!(asm, quad::INSERT, to, to, from, index as u8),
            (_, None) => {}
        }
    }
}

/// Stores the first 4, 8 or 16 lanes. For AVX2, it overwrites the scratch register.
pub fn store_row(asm: &mut Assembler, element: u8, count: usize, to: Mem, from: Register) {
    const LOW_BYTES: Lanes = [0x0c08_0400; MOST_LANES];
    const LOW_WORDS: [u32; 2] = [0x0504_0100, 0x0d0c_0908];
    let (picks, store, quad_bytes) = match element {
        1 if !asm.backend.avx512 => (LOW_BYTES, VEX_Vmovd_rm32_xmm, 4),
        2 if !asm.backend.avx512 => (std::array::from_fn(|lane| LOW_WORDS[lane % 2]), VEX_Vmovq_xmmm64_xmm, 8),
        _ => return emit!(asm, codes::store_row(element, count), to, first_lanes(from, count)),
    };
    let scratch = asm.scratch();
    emit!(asm, VEX_Vpshufb_ymm_ymm_ymmm256, scratch, from, asm.constant(picks));
    emit!(asm, store, to, xmm(scratch));
    if count > QUAD {
        emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(scratch), scratch, 1);
        emit!(asm, store, to.plus(quad_bytes), xmm(scratch));
    }
}

/// Stores a vector whose lanes are about to be loaded one by one. Intel's processors cannot forward the upper half of
/// a 64-byte store to such loads.
pub fn store_for_lanes(asm: &mut Assembler, to: Address, from: Register) {
    store_row(asm, 4, 2 * QUAD, to.into(), from);
    if asm.backend.avx512 {
        emit!(asm, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, to.plus(32), from, 1);
    }
}

/// Stores from `edx`.
pub fn store_one(asm: &mut Assembler, element: u8, to: Mem) {
    match element {
        1 => emit!(asm, Mov_rm8_r8, to, DL),
        2 => emit!(asm, Mov_rm16_r16, to, DX),
        _ => asm.mov(to, EDX),
    }
}

pub fn pointer(m: &mut Machine, value: Value, surface: Surface, offset: Value) {
    let (offset, pointer) = (m.place(offset), m.result(value));
    m.asm.mov(r32(pointer), offset);
    add_host(&mut m.asm, pointer, surface);
}

fn displaced(asm: &mut Assembler, to: Register, offset: Arg, displacement: i32) {
    match offset {
        Arg::Reg(offset) if displacement != 0 => emit!(asm, Lea_r32_m, to, Mem::at(offset, displacement)),
        _ => {
            asm.mov(to, offset);
            if displacement != 0 {
                emit!(asm, Add_rm32_imm32, to, displacement);
            }
        }
    }
}

pub fn window(m: &mut Machine, calls: &mut Calls, value: Value, window: Window, offset: Value) {
    let (offset, pointer, size) = (m.place(offset), m.result(value), window.end - window.start);
    let (copy, asm) = (calls.layout.reserve_context(size as usize), &mut m.asm);
    displaced(asm, r32(pointer), offset, window.start);
    let (call, done) = (calls.to(Site::Window(window, copy)), asm.label());
    let outside = asm.stub(move |asm| {
        asm.mov(OFFSETS, r32(pointer));
        call.emit(asm);
        emit!(asm, Lea_r64_m, pointer, copy);
        asm.jump(done);
    });
    check_range(asm, window.surface, pointer, size, false, outside);
    if window.shared && size >= 8 {
        for line in (0..i32::from(window.loaded).min(size - size % CACHE_LINE).max(1)).step_by(CACHE_LINE as usize) {
            emit!(asm, Prefetcht0_m8, Mem::at(pointer, size.max(CACHE_LINE) + line));
        }
    }
    asm.bind(done);
}

/// The place so many bytes past the offset that a pointer was made from.
pub fn pointed(m: &mut Machine, pointer: Value, displacement: i32) -> Mem {
    let start = if let Op::Window(window) = m.function[pointer].op { window.start } else { 0 };
    Mem::at(m.register(pointer), displacement - start)
}

pub fn load(m: &mut Machine, value: Value, shape: Shape, pointer: Value, displacement: i32) {
    let mut from = pointed(m, pointer, displacement);
    if let Shape::Indexed(_, scale) = shape {
        from = from.indexed(m.register(m.function[value].args[1]), scale);
    }
    let (result, asm) = (m.result(value), &mut m.asm);
    let at = |pattern, index: usize| from.displaced(m.function.patterns[pattern][index] as i32);
    match shape {
        Shape::One(1) | Shape::Indexed(1, _) => emit!(asm, Movzx_r32_rm8, result, from),
        Shape::One(2) | Shape::Indexed(2, _) => emit!(asm, Movzx_r32_rm16, result, from),
        Shape::One(_) | Shape::Indexed(..) => asm.mov(result, from),
        Shape::Spread => asm.broadcast(result, from),
        Shape::Row(element, count) => load_row(asm, element, count.into(), result, from),
        Shape::Quads(count, pattern) => load_quads(asm, result, count.into(), |_, index| Some(at(pattern, index))),
        Shape::Each(element, pattern) => by_quads(asm, result, LaneSet(u16::MAX), |asm, index, quad| {
            (0..QUAD).for_each(|lane| load_lane(asm, element, quad, lane, lane == 0, at(pattern, index * QUAD + lane)));
        }),
    }
}

/// Goes to `inside` with a pointer in `rax` if a row only leaves the surface with lanes that are off.
fn check_enabled_lanes(asm: &mut Assembler, access: Access, mask: Mask, inside: Label, done: Label) {
    let outside = asm.label();
    mask.bits(asm, ECX);
    emit!(asm, Bsr_r32_rm32, ECX, ECX);
    asm.branch(Je_rel32_64, done);
    emit!(asm, Inc_rm32, ECX);
    emit!(asm, Imul_r32_rm32_imm32, ECX, ECX, i32::from(access.element));
    emit!(asm, Add_r64_rm64, RCX, RAX);
    emit!(asm, Cmp_r64_rm64, RCX, length(access.surface, true));
    asm.branch(Ja_rel32_64, outside);
    add_host(asm, RAX, access.surface);
    asm.jump(inside);
    asm.bind(outside);
}

pub fn store(m: &mut Machine, calls: &mut Calls, access: Access, displacement: i32, [offset, mask, data]: [Value; 3]) {
    let Access { surface, element, lanes, .. } = access;
    let (is_scalar, span) = (m.function[data].class == Class::Scalar, lanes.iter().last().map_or(0, |last| last + 1));
    let (data, mask, done) = (m.register(data), Mask::of(m, mask, lanes), m.asm.label());
    let to = if access.checked {
        let (offset, asm) = (m.place(offset), &mut m.asm);
        displaced(asm, EAX, offset, displacement);
        let call = calls.to(Site::Lanes { access, action: Action::Write, stateless: false });
        let inside = asm.label();
        let outside = asm.stub(move |asm| {
            if matches!(mask, Mask::Held(_)) && asm.backend.avx512 {
                check_enabled_lanes(asm, access, mask, inside, done);
            }
            let scratch = asm.scratch();
            asm.broadcast(scratch, EAX);
            emit!(asm, codes::int(IntOp::Add), scratch, scratch, asm.steps(element));
            asm.mov(OFFSETS, scratch);
            mask.bits(asm, EAX);
            asm.mov(MASK, EAX);
            asm.mov(DATA, data);
            call.emit(asm);
            asm.jump(done);
        });
        check_range(asm, surface, RAX, i32::from(element) * span as i32, true, outside);
        asm.bind(inside);
        if access.shared && !is_scalar && displacement % CACHE_LINE == 0 {
            emit!(asm, Prefetcht0_m8, Mem::at(RAX, CACHE_LINE));
        }
        Mem::at(RAX, 0)
    } else {
        Mem::at(m.register(offset), displacement)
    };
    let (asm, count) = (&mut m.asm, span.next_power_of_two().max(QUAD));
    let is_plain = matches!(mask, Mask::Fixed(_)) && lanes.count() == count;
    if asm.backend.avx512 && !is_scalar && !is_plain {
        emit!(asm, codes::store_row(element, count); mask.guard(asm), to, first_lanes(data, count));
        return asm.bind(done);
    }
    if let Mask::Held(held) = mask {
        // AVX2's masked store is slow on some processors, and mostly all lanes are on.
        let some = match is_scalar {
            true => done,
            false => asm.stub(move |asm| {
                emit!(asm, Test_rm32_r32, ECX, ECX);
                asm.branch(Je_rel32_64, done);
                asm.mov(asm.scratch(), held);
                emit!(asm, VEX_Vmaskmovps_m256_ymm_ymm, to, asm.scratch(), data);
                asm.jump(done);
            }),
        };
        mask.bits(asm, ECX);
        emit!(asm, Cmp_rm32_imm32, ECX, i32::from(lanes.0));
        asm.branch(Jne_rel32_64, some);
    }
    if is_scalar {
        asm.mov(EDX, data);
        store_one(asm, element, to);
    } else {
        store_row(asm, element, count, to, data);
    }
    asm.bind(done);
}
