//! Accesses to surfaces. Each is checked, and one that is not wholly inside goes to [`Site`]'s slow path.

use std::mem::offset_of;

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, DL, DX, EAX, ECX, EDX, RAX, RCX, RDX, RSP};

use super::Emitter;
use super::asm::{Arg, Assembler, Label, Mem, SCRATCH, emit, r32, xmm};
use crate::jit::layout::{Bounds, SLOW_DATA, SLOW_HIGH, SLOW_MASK, SLOW_OFFSETS, Site};
use crate::jit::ssa::{
    Access, Address, AtomicOp, Class, IntOp, LANES, Lanes, Node, Op, Shape, Surface, Value, WindowId,
};

/// The next group mostly goes on where this one stops. Its line is prefetched, since the processor does not see that
/// coming when a group touches many rows.
const CACHE_LINE: i32 = 64;

fn host(surface: Surface) -> Address {
    surface.0.plus(offset_of!(Bounds, host))
}

fn length(surface: Surface, write: bool) -> Address {
    surface.0.plus(offset_of!(Bounds, len) + usize::from(write) * size_of::<u64>())
}

fn steps(element: u8) -> Lanes {
    std::array::from_fn(|lane| lane as u32 * u32::from(element))
}

/// Goes to `outside` unless `bytes` from the offset in `pointer` are inside. Then it makes that a pointer.
fn check_range(asm: &mut Assembler, surface: Surface, pointer: Register, bytes: i32, write: bool, outside: Label) {
    emit!(asm, Lea_r64_m, RCX, Mem::at(pointer, bytes));
    emit!(asm, Cmp_r64_rm64, RCX, length(surface, write));
    asm.branch(Ja_rel32_64, outside);
    emit!(asm, Add_r64_rm64, pointer, host(surface));
}

fn load_eight(asm: &mut Assembler, element: u8, to: Register, from: Mem) {
    match element {
        1 => emit!(asm, VEX_Vpmovzxbd_ymm_xmmm64, to, from),
        2 => emit!(asm, VEX_Vpmovzxwd_ymm_xmmm128, to, from),
        _ => asm.mov(to, from),
    }
}

/// Overwrites the scratch register.
fn store_eight(asm: &mut Assembler, element: u8, to: Mem, from: Register) {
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

fn lane_of(address: Address, lane: u8) -> Arg {
    Arg::from(address).lane(lane)
}

/// An access by lanes, with its operands in place.
#[derive(Clone, Copy)]
struct Lanewise {
    access: Access,
    write: bool,
    /// From the start of the surface.
    offsets: Register,
    mask: Arg,
    /// Whether the mask is known only at run time.
    masked: bool,
    /// The result of a gather, or what is written.
    data: Register,
    slow: Label,
    done: Label,
}

impl Lanewise {
    fn lanes(self) -> impl Iterator<Item = u8> {
        (0..LANES as u8).filter(move |lane| self.access.lanes >> lane & 1 == 1)
    }

    /// Leaves the offsets in memory, and the surface's address in `rax`. A disabled lane's offset is then harmless.
    fn check(self, asm: &mut Assembler) {
        let Lanewise { access, offsets, mask, .. } = self;
        let mut safe = offsets;
        if access.checked {
            let room = access.surface.0.plus(offset_of!(Bounds, room) + usize::from(self.write) * size_of::<Lanes>());
            emit!(asm, VEX_Vpmaxud_ymm_ymm_ymmm256, SCRATCH, offsets, room);
            emit!(asm, VEX_Vpcmpeqd_ymm_ymm_ymmm256, SCRATCH, SCRATCH, offsets);
            emit!(asm, VEX_Vtestps_ymm_ymmm256, SCRATCH, mask);
            asm.branch(Jne_rel32_64, self.slow);
            if self.masked {
                emit!(asm, VEX_Vpand_ymm_ymm_ymmm256, SCRATCH, offsets, mask);
                safe = SCRATCH;
            }
        }
        asm.mov(SLOW_OFFSETS, safe);
        asm.mov(RAX, host(access.surface));
        if self.write {
            asm.mov(SLOW_DATA, self.data);
            if self.masked {
                asm.mov_through(SCRATCH, SLOW_MASK, mask);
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

    /// On Zen 3, broadcasts and blends beat both `vpgatherdd` and `vpinsrd`.
    fn gather(self, asm: &mut Assembler) {
        self.check(asm);
        for (count, lane) in self.lanes().enumerate() {
            asm.mov(ECX, lane_of(SLOW_OFFSETS, lane));
            asm.broadcast(if count == 0 { self.data } else { SCRATCH }, Mem::sum(RAX, RCX).into());
            if count > 0 {
                emit!(asm, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, self.data, self.data, SCRATCH, 1_u8 << lane);
            }
        }
    }

    fn scatter(self, asm: &mut Assembler) {
        self.check(asm);
        for lane in self.lanes() {
            asm.mov(ECX, lane_of(SLOW_OFFSETS, lane));
            asm.mov(EDX, lane_of(SLOW_DATA, lane));
            let mut to = Mem::sum(RAX, RCX);
            if self.masked {
                // A disabled lane writes to a spare word of the stack, so there is no branch to mispredict.
                emit!(asm, Add_r64_rm64, RCX, RAX);
                emit!(asm, Cmp_rm32_imm8, lane_of(SLOW_MASK, lane), 0);
                emit!(asm, Cmove_r64_rm64, RCX, RSP);
                to = Mem::at(RCX, 0);
            }
            store_one(asm, self.access.element, to);
        }
    }

    fn update(self, asm: &mut Assembler, code: Code, fetches: bool, constant: Option<u32>) {
        self.check(asm);
        if let Some(constant) = constant {
            asm.mov(EDX, constant as i32);
        }
        for lane in self.lanes() {
            let skip = asm.label();
            if self.masked {
                emit!(asm, Cmp_rm32_imm8, lane_of(SLOW_MASK, lane), 0);
                asm.branch(Je_rel32_64, skip);
            }
            asm.mov(ECX, lane_of(SLOW_OFFSETS, lane));
            if constant.is_none() {
                asm.mov(EDX, lane_of(SLOW_DATA, lane));
            }
            asm.atomic(code, &[Mem::sum(RAX, RCX).into(), EDX.into()], self.access.shared);
            if fetches {
                asm.mov(lane_of(SLOW_DATA, lane), EDX);
            }
            asm.bind(skip);
        }
    }
}

/// The one instruction that does an atomic operation, if there is one.
fn atomic_code(op: AtomicOp, fetches: bool) -> Option<Code> {
    match (op, fetches) {
        (AtomicOp::Add, true) => Some(Xadd_rm32_r32),
        (AtomicOp::Add, false) => Some(Add_rm32_r32),
        (AtomicOp::Swap, _) => Some(Xchg_rm32_r32),
        (AtomicOp::Other(IntOp::And), false) => Some(And_rm32_r32),
        (AtomicOp::Other(IntOp::Or), false) => Some(Or_rm32_r32),
        (AtomicOp::Other(IntOp::Xor), false) => Some(Xor_rm32_r32),
        _ => None,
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
        check_range(&mut self.asm, window.surface, pointer, window.end - window.start, false, outside);
        if window.shared && window.end - window.start >= CACHE_LINE / 2 {
            emit!(self.asm, Prefetcht0_m8, Mem::at(pointer, (window.end - window.start).max(CACHE_LINE)));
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
            Shape::Eight(element) => load_eight(&mut self.asm, element, result, from),
        }
    }

    fn mask(&mut self, access: Access, mask: Value) -> Arg {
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

    fn lanewise(&mut self, value: Value, access: Access, site: impl FnOnce(bool) -> Site) -> Lanewise {
        let [addresses, mask, data, high] = self.function[value].args;
        let (write, masked) = (data != Value::NONE, mask != Value::NONE);
        let (addresses, mask) = (self.register(addresses), self.mask(access, mask));
        let high = (high != Value::NONE).then(|| self.register(high));
        let data = if write { self.register(data) } else { self.separate_result(value) };
        let mut offsets = addresses;
        if let Some(high) = high {
            // The bounds are those of the buffer that this access last used. An address with another high half is outside.
            let base = access.surface.0.plus(offset_of!(Bounds, address));
            offsets = self.temporary();
            emit!(self.asm, VEX_Vpsubd_ymm_ymm_ymmm256, offsets, addresses, base);
            emit!(self.asm, VEX_Vpcmpeqd_ymm_ymm_ymmm256, SCRATCH, high, base.plus(size_of::<Lanes>()));
            emit!(self.asm, VEX_Vpxor_ymm_ymm_ymmm256, SCRATCH, SCRATCH, self.asm.spread(u32::MAX));
            emit!(self.asm, VEX_Vpor_ymm_ymm_ymmm256, offsets, offsets, SCRATCH);
        }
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
        Lanewise { access, write, offsets, mask, masked, data, slow, done }
    }

    pub(super) fn gather(&mut self, value: Value, access: Access) {
        let whole =
            |this: Lanewise, asm: &mut Assembler| load_eight(asm, this.access.element, this.data, Mem::at(RAX, 0));
        let lanewise = self.lanewise(value, access, |stateless| Site::Gather { access, stateless });
        lanewise.either(&mut self.asm, whole, Lanewise::gather);
    }

    pub(super) fn gather_quads(&mut self, value: Value, surface: Surface, lane: u8) {
        const QUAD_BYTES: i32 = 16;
        let (offsets, result) = (self.in_memory(self.function[value].args[0]), self.result(value));
        let (call, done) = (self.call(Site::GatherQuads(surface, lane)), self.asm.label());
        let outside = self.asm.stub(move |asm| {
            asm.mov_through(SCRATCH, SLOW_OFFSETS, offsets);
            call.emit(asm);
            asm.mov(result, SLOW_DATA);
            asm.jump(done);
        });
        for (pointer, lane) in [(RAX, lane), (RDX, lane + 4)] {
            self.asm.mov(r32(pointer), offsets.lane(lane));
            check_range(&mut self.asm, surface, pointer, QUAD_BYTES, false, outside);
        }
        emit!(self.asm, VEX_Vmovups_xmm_xmmm128, xmm(result), Mem::at(RAX, 0));
        emit!(self.asm, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, result, result, Mem::at(RDX, 0), 1);
        self.asm.bind(done);
    }

    pub(super) fn scatter(&mut self, value: Value, access: Access) {
        let whole =
            |this: Lanewise, asm: &mut Assembler| store_eight(asm, this.access.element, Mem::at(RAX, 0), this.data);
        let lanewise = self.lanewise(value, access, |stateless| Site::Scatter { access, stateless });
        lanewise.either(&mut self.asm, whole, Lanewise::scatter);
    }

    pub(super) fn atomic(&mut self, value: Value, access: Access, op: AtomicOp) {
        let fetches = self.schedule.uses[value] > 1;
        let result = fetches.then(|| {
            self.function[value].operands().for_each(|operand| _ = self.lock(operand));
            self.separate_result(value)
        });
        let lanewise = self.lanewise(value, access, |stateless| Site::Atomic { access, stateless, op });
        let constant =
            self.function.as_constant(self.function[value].args[2]).filter(|_| !fetches && op != AtomicOp::Swap);
        match atomic_code(op, fetches) {
            Some(code) => lanewise.update(&mut self.asm, code, fetches, constant),
            None => self.asm.jump(lanewise.slow),
        }
        self.asm.bind(lanewise.done);
        if let Some(result) = result {
            self.asm.mov(result, SLOW_DATA);
        }
    }
}
