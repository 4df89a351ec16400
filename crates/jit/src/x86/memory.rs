//! Accesses to consecutive bytes. Each is checked, and one that is not wholly inside goes to [`Site`]'s slow path.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, DL, DX, EAX, ECX, EDX, RAX, RCX};

use super::Emitter;
use super::asm::{Arg, Assembler, Label, Mem, SCRATCH, emit, r32, xmm};
use crate::layout::{Bounds, SLOW_DATA, SLOW_MASK, SLOW_OFFSETS, Site};
use crate::ssa::{Access, Address, Class, LANES, Lanes, Node, Op, Shape, Surface, Value, WindowId};

/// The next group mostly goes on where this one stops. Its lines are prefetched, since the processor does not see that
/// coming when a group touches many rows.
const CACHE_LINE: i32 = 64;

pub(super) fn host(surface: Surface) -> Address {
    surface.0.plus(offset_of!(Bounds, host))
}

pub(super) fn length(surface: Surface, write: bool) -> Address {
    surface.0.plus(offset_of!(Bounds, len) + usize::from(write) * size_of::<u64>())
}

pub(super) fn steps(element: u8) -> Lanes {
    std::array::from_fn(|lane| lane as u32 * u32::from(element))
}

/// Goes to `outside` unless `bytes` from the offset in `pointer` are inside. Then it makes that a pointer.
pub(super) fn check_range(
    asm: &mut Assembler,
    surface: Surface,
    pointer: Register,
    bytes: i32,
    write: bool,
    outside: Label,
) {
    emit!(asm, Lea_r64_m, RCX, Mem::at(pointer, bytes));
    emit!(asm, Cmp_r64_rm64, RCX, length(surface, write));
    asm.branch(Ja_rel32_64, outside);
    emit!(asm, Add_r64_rm64, pointer, host(surface));
}

pub(super) fn load_eight(asm: &mut Assembler, element: u8, to: Register, from: Mem) {
    match element {
        1 => emit!(asm, VEX_Vpmovzxbd_ymm_xmmm64, to, from),
        2 => emit!(asm, VEX_Vpmovzxwd_ymm_xmmm128, to, from),
        _ => asm.mov(to, from),
    }
}

pub(super) fn load_quads(asm: &mut Assembler, to: Register, [low, high]: [Mem; 2]) {
    emit!(asm, VEX_Vmovups_xmm_xmmm128, xmm(to), low);
    emit!(asm, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, to, to, high, 1);
}

/// Overwrites the scratch register.
pub(super) fn store_eight(asm: &mut Assembler, element: u8, to: Mem, from: Register) {
    const LOW_BYTES: Lanes = [0x0c08_0400; LANES];
    const LOW_WORDS: [u32; 2] = [0x0504_0100, 0x0d0c_0908];
    let (picks, store, half) = match element {
        1 => (LOW_BYTES, VEX_Vmovd_rm32_xmm, 4),
        2 => (std::array::from_fn(|lane| LOW_WORDS[lane % 2]), VEX_Vmovq_xmmm64_xmm, 8),
        _ => return asm.mov(to, from),
    };
    emit!(asm, VEX_Vpshufb_ymm_ymm_ymmm256, SCRATCH, from, asm.constant(picks));
    emit!(asm, store, to, xmm(SCRATCH));
    emit!(asm, VEX_Vextracti128_xmmm128_ymm_imm8, xmm(SCRATCH), SCRATCH, 1);
    emit!(asm, store, to.plus(half), xmm(SCRATCH));
}

/// Stores from `edx`.
fn store_one(asm: &mut Assembler, element: u8, to: Mem) {
    match element {
        1 => emit!(asm, Mov_rm8_r8, to, DL),
        2 => emit!(asm, Mov_rm16_r16, to, DX),
        _ => asm.mov(to, EDX),
    }
}

impl Emitter<'_> {
    pub(super) fn pointer(&mut self, value: Value, surface: Surface, offset: Value) {
        let (offset, pointer) = (self.place(offset), self.result(value));
        self.asm.mov(r32(pointer), offset);
        emit!(self.asm, Add_r64_rm64, pointer, host(surface));
    }

    fn displaced(&mut self, to: Register, offset: Arg, displacement: i32) {
        match offset {
            Arg::Reg(offset) if displacement != 0 => emit!(self.asm, Lea_r32_m, to, Mem::at(offset, displacement)),
            _ => {
                self.asm.mov(to, offset);
                if displacement != 0 {
                    emit!(self.asm, Add_rm32_imm32, to, displacement);
                }
            }
        }
    }

    pub(super) fn window(&mut self, value: Value, id: WindowId, offset: Value) {
        let window = self.function.windows[id];
        let (offset, pointer) = (self.place(offset), self.result(value));
        self.displaced(r32(pointer), offset, window.start);
        let copy = self.layout.reserve_context((window.end - window.start) as usize);
        let (call, done) = (self.call(Site::Window(window, copy)), self.asm.label());
        let outside = self.asm.stub(move |asm| {
            asm.mov(SLOW_OFFSETS, r32(pointer));
            call.emit(asm);
            emit!(asm, Lea_r64_m, pointer, copy);
            asm.jump(done);
        });
        let size = window.end - window.start;
        check_range(&mut self.asm, window.surface, pointer, size, false, outside);
        if window.shared && size >= LANES as i32 {
            for line in (0..window.loaded.min(size - size % CACHE_LINE).max(1)).step_by(CACHE_LINE as usize) {
                emit!(self.asm, Prefetcht0_m8, Mem::at(pointer, size.max(CACHE_LINE) + line));
            }
        }
        self.asm.bind(done);
    }

    fn pointed(&mut self, pointer: Value, displacement: i32) -> Mem {
        let start = if let Op::Window(id) = self.function[pointer].op { self.function.windows[id].start } else { 0 };
        Mem::at(self.register(pointer), displacement - start)
    }

    /// Leaves a load to the next operation, if that is its only use and needs no general register.
    pub(super) fn fold_load(&mut self, load: Value, next: Value) -> bool {
        let (Node { op: Op::Load(Shape::Eight(4), displacement), args, .. }, user) =
            (self.function[load], self.function[next])
        else {
            return false;
        };
        let folds =
            self.schedule.uses[load] == 1 && user.args.contains(&load) && matches!(user.op, Op::Int(_) | Op::Float(..));
        if folds {
            self.folded = Some((load, self.pointed(args[0], displacement)));
        }
        folds
    }

    pub(super) fn load_from(&mut self, value: Value, shape: Shape, pointer: Value, displacement: i32) {
        let from = self.pointed(pointer, displacement);
        let result = self.result(value);
        match shape {
            Shape::One(1) => emit!(self.asm, Movzx_r32_rm8, result, from),
            Shape::One(2) => emit!(self.asm, Movzx_r32_rm16, result, from),
            Shape::One(_) => self.asm.mov(result, from),
            Shape::Spread => self.asm.broadcast(result, from.into()),
            Shape::Quads(apart) => load_quads(&mut self.asm, result, [from, from.displaced(apart)]),
            Shape::Eight(element) => load_eight(&mut self.asm, element, result, from),
        }
    }

    pub(super) fn mask(&mut self, access: Access, mask: Value) -> Arg {
        if mask != Value::NONE {
            return self.place(mask);
        }
        self.asm.constant(std::array::from_fn(|lane| u32::from(access.lanes >> lane & 1).wrapping_neg())).into()
    }

    pub(super) fn store(&mut self, access: Access, displacement: i32, [offset, mask, data]: [Value; 3]) {
        let (masked, single) = (mask != Value::NONE, self.function[data].class == Class::Scalar);
        let (data, mask, done) = (self.register(data), self.mask(access, mask), self.asm.label());
        let to = if access.checked {
            let offset = self.place(offset);
            self.displaced(EAX, offset, displacement);
            let (outside, count) = (self.store_outside(access, mask, data, done), access.lanes.count_ones() as i32);
            check_range(&mut self.asm, access.surface, RAX, i32::from(access.element) * count, true, outside);
            if access.shared && !single && displacement % CACHE_LINE == 0 {
                emit!(self.asm, Prefetcht0_m8, Mem::at(RAX, CACHE_LINE));
            }
            Mem::at(RAX, 0)
        } else {
            Mem::at(self.register(offset), displacement)
        };
        if masked {
            let some = self.asm.stub(move |asm| {
                emit!(asm, Test_rm32_r32, ECX, ECX);
                asm.branch(Je_rel32_64, done);
                asm.mov(SCRATCH, mask);
                emit!(asm, VEX_Vmaskmovps_m256_ymm_ymm, to, SCRATCH, data);
                asm.jump(done);
            });
            let held = if let Arg::Reg(mask) = mask { mask } else { SCRATCH };
            self.asm.mov(held, mask);
            emit!(self.asm, VEX_Vmovmskps_r32_ymm, ECX, held);
            emit!(self.asm, Cmp_rm32_imm32, ECX, access.lanes);
            self.asm.branch(Jne_rel32_64, if single { done } else { some });
        }
        if single {
            self.asm.mov(EDX, data);
            store_one(&mut self.asm, access.element, to);
        } else {
            store_eight(&mut self.asm, access.element, to, data);
        }
        self.asm.bind(done);
    }

    /// The slow path of a store whose offset is in `eax`.
    fn store_outside(&mut self, access: Access, mask: Arg, data: Register, done: Label) -> Label {
        let call = self.call(Site::Scatter { access, stateless: false });
        self.asm.stub(move |asm| {
            asm.broadcast(SCRATCH, EAX.into());
            emit!(asm, VEX_Vpaddd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, asm.constant(steps(access.element)));
            asm.mov(SLOW_OFFSETS, SCRATCH);
            asm.mov_through(SCRATCH, SLOW_MASK, mask);
            asm.mov(SLOW_DATA, data);
            call.emit(asm);
            asm.jump(done);
        })
    }
}
