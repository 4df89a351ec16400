//! What accesses with an address for each lane have in common. One vector check covers all lanes.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, RAX, RCX, RDX};

use super::asm::{Assembler, Guard, Label, Mem, SCRATCH_MASK, TEST_MASK, emit, xmm};
use super::codes::{self, quad};
use super::machine::Machine;
use super::masks::Mask;
use super::memory::{check_range, load_host, store_for_lanes};
use super::routines::Calls;
use crate::layout::{Action, Bounds, DATA, HIGH, MASK, OFFSETS, Site};
use crate::ssa::{Access, Class, IntOp, QUAD, Surface, Test, Value, Width};

/// Goes to `outside` if the dword of any lane of the mask is not inside. It may overwrite the scratch register.
pub fn check_lanes(asm: &mut Assembler, offsets: Register, mask: Mask, surface: Surface, write: bool, outside: Label) {
    let (room, scratch) = (Bounds::room(surface, write), asm.scratch());
    if asm.backend.avx512 {
        let not_below = codes::predicate(Test::NotAbove)[1];
        emit!(asm, codes::compare(Test::Above, Width::Dword); mask.guard(asm), TEST_MASK, offsets, room, not_below);
        emit!(asm, VEX_Kortestw_kr_kr, TEST_MASK, TEST_MASK);
    } else {
        emit!(asm, codes::int(IntOp::Min), scratch, offsets, room);
        emit!(asm, codes::compare(Test::Equal, Width::Dword), scratch, scratch, room);
        emit!(asm, VEX_Vtestps_ymm_ymmm256, scratch, mask.vector(asm));
    }
    asm.branch(Jne_rel32_64, outside);
}

/// An access by lanes, with its operands in place.
#[derive(Clone, Copy)]
pub struct Lanewise {
    pub access: Access,
    write: bool,
    /// From the start of the surface.
    pub offsets: Register,
    /// Free to overwrite.
    pub spare: Register,
    pub mask: Mask,
    /// The result of a gather, or what is written.
    pub data: Register,
    slow: Label,
    pub done: Label,
}

impl Lanewise {
    pub fn new(m: &mut Machine, calls: &mut Calls, value: Value, access: Access, action: Action) -> Lanewise {
        let [address, mask, data, high] = m.function[value].args;
        let (addresses, mask) = (m.register(address), Mask::of(m, mask, access.lanes));
        let high = (high != Value::NONE).then(|| m.register(high));
        let data = if action == Action::Read { m.separate_result(value) } else { m.register(data) };
        let offsets = high.map_or(addresses, |high| stateless_offsets(m, access, addresses, high));
        let (call, done) = (calls.to(Site::Lanes { access, action, stateless: high.is_some() }), m.asm.label());
        let slow = m.asm.stub(move |asm| {
            asm.mov(OFFSETS, addresses);
            asm.mov(HIGH, high.unwrap_or(addresses));
            mask.bits(asm, EAX);
            asm.mov(MASK, EAX);
            asm.mov(DATA, data);
            call.emit(asm);
            if action == Action::Read {
                asm.mov(data, DATA);
            }
            asm.jump(done);
        });
        let spare = m.temporary(Class::Vector);
        Lanewise { access, write: action != Action::Read, offsets, spare, mask, data, slow, done }
    }

    pub fn is_masked(self) -> bool {
        matches!(self.mask, Mask::Held(_))
    }

    /// Takes the slow path unless every enabled lane is inside.
    pub fn check(self, asm: &mut Assembler) {
        let mut offsets = self.offsets;
        if self.access.element == 8 {
            emit!(asm, codes::int(IntOp::Or), self.spare, offsets, asm.splat(4));
            offsets = self.spare;
        }
        if self.access.checked {
            check_lanes(asm, offsets, self.mask, self.access.surface, self.write, self.slow);
        }
    }

    /// Readies the offsets for [`Lanewise::quad_places`], and puts the surface's address in `base`.
    pub fn spread_offsets(self, asm: &mut Assembler, base: Register) {
        load_host(asm, base, self.access.surface);
        if asm.backend.avx512 {
            store_for_lanes(asm, OFFSETS, self.offsets);
        }
    }

    /// Calls `access` with each lane of a quad, and the place of its element. For AVX2, the second quad overwrites the
    /// spare register.
    pub fn quad_places(
        self,
        asm: &mut Assembler,
        base: Register,
        index: usize,
        mut access: impl FnMut(&mut Assembler, usize, Mem),
    ) {
        let has = |lane: usize| self.access.lanes.has(lane);
        if index == 1 && !asm.backend.avx512 {
            emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(self.spare), self.offsets, 1);
        }
        let offsets = xmm(if index == 0 { self.offsets } else { self.spare });
        for even in (index * QUAD..(index + 1) * QUAD).step_by(2).filter(|&even| has(even) || has(even + 1)) {
            // Two offsets at a time. Through memory is faster on Zen 5, and through registers on Zen 3.
            match even % QUAD {
                _ if asm.backend.avx512 => asm.mov(RDX, OFFSETS.plus(4 * even)),
                0 => emit!(asm, VEX_Vmovq_rm64_xmm, RDX, offsets),
                _ => emit!(asm, VEX_Vpextrq_rm64_xmm_imm8, RDX, offsets, 1),
            }
            asm.mov(ECX, EDX);
            emit!(asm, Shr_rm64_imm8, RDX, 32);
            for (lane, offset) in [(even, RCX), (even + 1, RDX)].into_iter().filter(|&(lane, _)| has(lane)) {
                access(asm, lane, Mem::sum(base, offset));
            }
        }
    }

    /// Calls `access` with each lane and the place of its element. `base` is to hold the surface's address.
    pub fn each_place(self, asm: &mut Assembler, base: Register, mut access: impl FnMut(&mut Assembler, usize, Mem)) {
        self.spread_offsets(asm, base);
        let last = self.access.lanes.iter().last().unwrap_or(0);
        (0..=last / QUAD).for_each(|index| self.quad_places(asm, base, index, &mut access));
    }

    /// For the gather and scatter instructions, whose offsets are signed: the place of all lanes, and a copy of the
    /// mask for them to use up.
    pub fn all_places(self, asm: &mut Assembler) -> (Guard, Mem) {
        emit!(asm, codes::int(IntOp::Xor), self.spare, self.offsets, asm.splat(1 << 31));
        load_host(asm, RAX, self.access.surface);
        emit!(asm, Sub_rm64_imm32, RAX, i32::MIN);
        let mask = self.mask.register(asm);
        asm.mov(SCRATCH_MASK, mask);
        (Guard::Keep(SCRATCH_MASK), Mem::sum(RAX, self.spare))
    }

    /// For AVX-512: finds the row that the first enabled lane lies in. Its offset goes to `eax`, and the enabled lanes
    /// that are not in it to [`TEST_MASK`].
    fn first_row(self, asm: &mut Assembler) {
        let (starts, first, guard) = (asm.scratch(), self.spare, self.mask.guard(asm));
        emit!(asm, codes::int(IntOp::Sub), starts, self.offsets, asm.steps(self.access.element));
        if let Guard::Keep(mask) = guard {
            // With no lane enabled, the row is the first.
            asm.clear(first);
            emit!(asm, EVEX_Vpcompressd_zmmm512_k1z_zmm; Guard::Keep(mask), first, starts);
        }
        let from = if guard == Guard::None { starts } else { first };
        emit!(asm, quad::TO_DWORD, EAX, xmm(from));
        asm.broadcast(first, from);
        let differs = codes::predicate(Test::NotEqual)[0];
        emit!(asm, codes::compare(Test::NotEqual, Width::Dword); guard, TEST_MASK, starts, first, differs);
    }

    /// Goes to `other` unless the offsets are consecutive and their row is inside. Then `rax` points at it.
    pub fn expect_row(self, asm: &mut Assembler, other: Label) {
        let (scratch, element) = (asm.scratch(), self.access.element);
        if asm.backend.avx512 {
            self.first_row(asm);
            emit!(asm, VEX_Kortestw_kr_kr, TEST_MASK, TEST_MASK);
            asm.branch(Jne_rel32_64, other);
        } else {
            asm.broadcast(scratch, self.offsets);
            emit!(asm, codes::int(IntOp::Add), scratch, scratch, asm.steps(element));
            emit!(asm, codes::compare(Test::Equal, Width::Dword), scratch, scratch, self.offsets);
            // A load may read for disabled lanes too. A store needs every lane enabled.
            let mut needed = self.mask.vector(asm);
            if self.write && !self.mask.is_full(asm) {
                emit!(asm, codes::int(IntOp::And), scratch, scratch, needed);
                needed = asm.splat(u32::MAX).into();
            }
            emit!(asm, VEX_Vtestps_ymm_ymmm256, scratch, needed);
            asm.branch(Jae_rel32_64, other);
            emit!(asm, quad::TO_DWORD, EAX, xmm(self.offsets));
        }
        let bytes = i32::from(element) * asm.lanes() as i32;
        check_range(asm, self.access.surface, RAX, bytes, self.write, other);
    }

    /// Code that runs out of line, and then goes on after the access.
    pub fn aside(self, asm: &mut Assembler, write: impl FnOnce(&mut Assembler) + 'static) -> Label {
        asm.stub(move |asm| {
            write(asm);
            asm.jump(self.done);
        })
    }
}

/// The bounds are those of the buffer that this access last used. An address with another high half is outside.
fn stateless_offsets(m: &mut Machine, access: Access, low: Register, high: Register) -> Register {
    let (base, offsets) = (access.surface.0.plus(offset_of!(Bounds, address)), m.temporary(Class::Vector));
    let (scratch, asm) = (m.asm.scratch(), &mut m.asm);
    asm.broadcast(scratch, base);
    emit!(asm, codes::int(IntOp::Sub), offsets, low, scratch);
    asm.broadcast(scratch, base.plus(size_of::<u32>()));
    let (equal, ones) = (codes::compare(Test::Equal, Width::Dword), asm.splat(u32::MAX));
    if asm.backend.avx512 {
        emit!(asm, equal, SCRATCH_MASK, high, scratch, codes::predicate(Test::NotEqual)[0]);
        emit!(asm, codes::int(IntOp::Or); Guard::Keep(SCRATCH_MASK), offsets, offsets, ones);
    } else {
        emit!(asm, equal, scratch, scratch, high);
        emit!(asm, codes::int(IntOp::Xor), scratch, scratch, ones);
        emit!(asm, codes::int(IntOp::Or), offsets, offsets, scratch);
    }
    offsets
}
