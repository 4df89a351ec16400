//! Accesses with an address for each lane. One vector check covers them all.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, ECX, EDX, RAX, RCX, RDX};

use super::Emitter;
use super::asm::{Arg, Assembler, Label, Mem, SCRATCH, emit, xmm};
use super::memory::{check_range, host, load_eight, load_quads, steps, store_eight};
use crate::layout::{Bounds, Located, SLOW_DATA, SLOW_HIGH, SLOW_MASK, SLOW_OFFSETS, Site};
use crate::ssa::{Access, Class, LANES, Lanes, Runs, Surface, Value};

/// The first lane of a vector's high half.
const HALF: u8 = LANES as u8 / 2;

/// How far ahead lists are prefetched. Many short ones side by side look like no stream to the processor.
const LOOKAHEAD: usize = 1024;

/// Takes an even lane of a vector's low half to `rcx`, and the next to `rdx`. On Zen 3 a gather that goes through memory
/// for this is slower, and so is `vpgatherdd`.
fn unpack_pair(asm: &mut Assembler, vector: Register, lane: u8) {
    match lane % HALF {
        0 => emit!(asm, VEX_Vmovq_rm64_xmm, RDX, xmm(vector)),
        _ => emit!(asm, VEX_Vpextrq_rm64_xmm_imm8, RDX, xmm(vector), 1),
    }
    asm.mov(ECX, EDX);
    emit!(asm, Shr_rm64_imm8, RDX, 32);
}

/// Leaves in the scratch register the mask of the lanes whose dword is not inside.
fn mark_outside(asm: &mut Assembler, offsets: Register, surface: Surface, write: bool) {
    emit!(asm, VEX_Vpmaxud_ymm_ymm_ymmm256, SCRATCH, offsets, Bounds::room(surface, write));
    emit!(asm, VEX_Vpcmpeqd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, offsets);
}

/// An access by lanes, with its operands in place.
#[derive(Clone, Copy)]
pub(super) struct Lanewise {
    pub access: Access,
    write: bool,
    /// From the start of the surface.
    pub offsets: Register,
    /// Free to overwrite once the check has passed. It is `offsets` if nothing else needs those.
    spare: Register,
    pub mask: Arg,
    /// Whether the mask is known only at run time.
    pub masked: bool,
    /// The result of a gather, or what is written.
    pub data: Register,
    slow: Label,
    pub done: Label,
}

impl Lanewise {
    /// Takes the slow path unless every enabled lane is inside.
    pub fn check(self, asm: &mut Assembler) {
        let Lanewise { access, offsets, mask, .. } = self;
        if access.checked {
            mark_outside(asm, offsets, access.surface, self.write);
            emit!(asm, VEX_Vtestps_ymm_ymmm256, SCRATCH, mask);
            asm.branch(Jne_rel32_64, self.slow);
        }
    }

    /// Calls `access` with each lane and the place of its element. `base` is to hold the surface's address.
    pub fn each_place(self, asm: &mut Assembler, base: Register, mut access: impl FnMut(&mut Assembler, u8, Mem)) {
        asm.mov(base, host(self.access.surface));
        let present = |lane: u8| self.access.lanes >> lane;
        for even in (0..LANES as u8).step_by(2).filter(|&even| present(even) != 0) {
            if even == HALF {
                emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(self.spare), self.offsets, 1);
            }
            unpack_pair(asm, if even < HALF { self.offsets } else { self.spare }, even);
            for (lane, offset) in [(even, RCX), (even + 1, RDX)].into_iter().filter(|&(lane, _)| present(lane) & 1 == 1)
            {
                access(asm, lane, Mem::sum(base, offset));
            }
        }
    }

    /// Runs `whole` with a pointer in `rax` if the offsets turn out to be consecutive, and `general` otherwise.
    fn either(self, asm: &mut Assembler, whole: fn(Self, &mut Assembler), general: fn(Self, &mut Assembler)) {
        let Lanewise { access, offsets, .. } = self;
        if access.maybe_consecutive {
            let general = asm.stub(move |asm| {
                general(self, asm);
                asm.jump(self.done);
            });
            asm.broadcast(SCRATCH, offsets.into());
            emit!(asm, VEX_Vpaddd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, asm.constant(steps(access.element)));
            emit!(asm, VEX_Vpcmpeqd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, offsets);
            // A load may read for disabled lanes too. A store needs every lane enabled.
            let mut needed = self.mask;
            if self.write && self.masked {
                emit!(asm, VEX_Vpand_ymm_ymm_ymmm256, SCRATCH, SCRATCH, self.mask);
                needed = asm.spread(u32::MAX).into();
            }
            emit!(asm, VEX_Vtestps_ymm_ymmm256, SCRATCH, needed);
            asm.branch(Jae_rel32_64, general);
            emit!(asm, VEX_Vmovd_rm32_xmm, EAX, xmm(offsets));
            check_range(asm, access.surface, RAX, i32::from(access.element) * LANES as i32, self.write, general);
            whole(self, asm);
        } else {
            general(self, asm);
        }
        asm.bind(self.done);
    }

    fn gather(mut self, asm: &mut Assembler) {
        self.check(asm);
        if self.masked && self.access.checked {
            // A disabled lane reads the surface's start.
            emit!(asm, VEX_Vpand_ymm_ymm_ymmm256, self.spare, self.offsets, self.mask);
            self.offsets = self.spare;
        }
        let mut started = [false; 2];
        self.each_place(asm, RAX, |asm, lane, place| {
            let half = xmm(if lane < HALF { self.data } else { SCRATCH });
            match (std::mem::replace(&mut started[usize::from(lane / HALF)], true), lane % HALF) {
                (true, index) => emit!(asm, VEX_Vpinsrd_xmm_xmm_rm32_imm8, half, half, place, index),
                (false, 0) => emit!(asm, VEX_Vmovd_xmm_rm32, half, place),
                (false, _) => emit!(asm, VEX_Vpbroadcastd_xmm_xmmm32, half, place),
            }
        });
        if started[1] {
            emit!(asm, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, self.data, self.data, xmm(SCRATCH), 1);
        }
    }

    /// Makes each disabled lane a copy of the last enabled one, so that a scatter needs no branch for it.
    fn repeat_last_enabled(self, asm: &mut Assembler) -> Lanewise {
        asm.mov(SCRATCH, self.mask);
        emit!(asm, VEX_Vmovmskps_r32_ymm, ECX, SCRATCH);
        emit!(asm, Bsr_r32_rm32, ECX, ECX);
        asm.branch(Je_rel32_64, self.done);
        asm.broadcast(self.spare, ECX.into());
        emit!(asm, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, SCRATCH, self.spare, asm.constant(steps(1)), SCRATCH);
        emit!(asm, VEX_Vpermd_ymm_ymm_ymmm256, self.spare, SCRATCH, self.offsets);
        emit!(asm, VEX_Vpermd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, self.data);
        Lanewise { offsets: self.spare, data: SCRATCH, ..self }
    }

    fn scatter(self, asm: &mut Assembler) {
        self.check(asm);
        let this = if self.masked { self.repeat_last_enabled(asm) } else { self };
        let (store, elements_in_lane) = match self.access.element {
            1 => (VEX_Vpextrb_r32m8_xmm_imm8, 4),
            2 => (VEX_Vpextrw_r32m16_xmm_imm8, 2),
            _ => (VEX_Vpextrd_rm32_xmm_imm8, 1),
        };
        let first_high = HALF + (self.access.lanes >> HALF).trailing_zeros() as u8;
        this.each_place(asm, RAX, |asm, lane, place| {
            if lane == first_high {
                emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(SCRATCH), this.data, 1);
            }
            emit!(
                asm,
                store,
                place,
                xmm(if lane < HALF { this.data } else { SCRATCH }),
                lane % HALF * elements_in_lane
            );
        });
    }
}

impl Emitter<'_> {
    pub(super) fn lanewise(&mut self, value: Value, access: Access, site: impl FnOnce(bool) -> Site) -> Lanewise {
        let [address, others @ ..] = self.function[value].args;
        let [mask, data, high] = others;
        let (write, masked) = (data != Value::NONE, mask != Value::NONE);
        let (addresses, mask) = (self.register(address), self.mask(access, mask));
        let high = (high != Value::NONE).then(|| self.register(high));
        let data = if write { self.register(data) } else { self.separate_result(value) };
        let offsets = high.map_or(addresses, |high| self.stateless_offsets(access, addresses, high));
        let spent = high.is_some() || (self.dies(address) && !others.contains(&address));
        let spare = if spent && !(write && masked) { offsets } else { self.temporary(Class::Vector) };
        let (call, done) = (self.call(site(high.is_some())), self.asm.label());
        let slow = self.asm.stub(move |asm| {
            asm.mov(SLOW_OFFSETS, addresses);
            asm.mov_through(SCRATCH, SLOW_MASK, mask);
            asm.mov(SLOW_HIGH, high.unwrap_or(addresses));
            asm.mov(SLOW_DATA, data);
            call.emit(asm);
            if !write {
                asm.mov(data, SLOW_DATA);
            }
            asm.jump(done);
        });
        Lanewise { access, write, offsets, spare, mask, masked, data, slow, done }
    }

    /// The bounds are those of the buffer that this access last used. An address with another high half is outside.
    fn stateless_offsets(&mut self, access: Access, low: Register, high: Register) -> Register {
        let (base, offsets) = (access.surface.0.plus(offset_of!(Bounds, address)), self.temporary(Class::Vector));
        emit!(self.asm, VEX_Vpsubd_ymm_ymm_ymmm256, offsets, low, base);
        emit!(self.asm, VEX_Vpcmpeqd_ymm_ymm_ymmm256, SCRATCH, high, base.plus(size_of::<Lanes>()));
        emit!(self.asm, VEX_Vpxor_ymm_ymm_ymmm256, SCRATCH, SCRATCH, self.asm.spread(u32::MAX));
        emit!(self.asm, VEX_Vpor_ymm_ymm_ymmm256, offsets, offsets, SCRATCH);
        offsets
    }

    pub(super) fn gather(&mut self, value: Value, access: Access) {
        let whole =
            |this: Lanewise, asm: &mut Assembler| load_eight(asm, this.access.element, this.data, Mem::at(RAX, 0));
        let lanewise = self.lanewise(value, access, |stateless| Site::Gather { access, stateless });
        lanewise.either(&mut self.asm, whole, Lanewise::gather);
    }

    pub(super) fn scatter(&mut self, value: Value, access: Access) {
        let whole =
            |this: Lanewise, asm: &mut Assembler| store_eight(asm, this.access.element, Mem::at(RAX, 0), this.data);
        let lanewise = self.lanewise(value, access, |stateless| Site::Scatter { access, stateless });
        lanewise.either(&mut self.asm, whole, Lanewise::scatter);
    }

    pub(super) fn locate_runs(&mut self, value: Value, runs: Runs, offsets: Value) {
        let (located, ends) = (self.result_from(value, offsets), self.temporary(Class::Vector));
        let (call, done, asm) = (self.call(Site::Runs(runs)), self.asm.label(), &mut self.asm);
        let outside = asm.stub(move |asm| {
            asm.mov(SLOW_OFFSETS, located);
            call.emit(asm);
            let places = asm.constant(steps(16));
            asm.mov(located, places);
            emit!(asm, Lea_r64_m, RAX, runs.base.plus(offset_of!(Located, copy)));
            asm.jump(done);
        });
        // The last dword's offset may wrap round to below the first's.
        emit!(asm, VEX_Vpaddd_ymm_ymm_ymmm256, ends, located, asm.spread(u32::from(runs.bytes) - 4));
        emit!(asm, VEX_Vpmaxud_ymm_ymm_ymmm256, ends, ends, located);
        mark_outside(asm, ends, runs.surface, false);
        emit!(asm, VEX_Vtestps_ymm_ymmm256, SCRATCH, SCRATCH);
        asm.branch(Jne_rel32_64, outside);
        asm.mov(RAX, host(runs.surface));
        asm.bind(done);
        asm.mov(runs.base, RAX);
    }

    pub(super) fn gather_runs(&mut self, value: Value, runs: Runs, lane: u8, offsets: Value) {
        let (offsets, result, asm) = (self.register(offsets), self.result(value), &mut self.asm);
        unpack_pair(asm, offsets, lane);
        asm.mov(RAX, runs.base);
        let [low, high] = [RCX, RDX].map(|offset| Mem::sum(RAX, offset));
        if runs.streams {
            [low, high].into_iter().for_each(|run| emit!(asm, Prefetcht0_m8, run.plus(LOOKAHEAD)));
        }
        if runs.bytes == 8 {
            emit!(asm, VEX_Vpbroadcastq_ymm_xmmm64, result, low);
            emit!(asm, VEX_Vpbroadcastq_ymm_xmmm64, SCRATCH, high);
            emit!(asm, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, result, result, SCRATCH, 0xf0_u8);
        } else {
            load_quads(asm, result, [low, high]);
        }
    }
}
