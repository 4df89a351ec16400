//! Random arithmetic instructions. The validator throws out those that hardware would not take.

use cruller_hw::isa::GenType::*;
use cruller_hw::isa::*;
use rand::Rng;

use super::generate::{Generator, LANE_IDS, POOL, TEMPORARY};
use super::machine::{grf, vector};

#[rustfmt::skip]
const INTEGER_OPS: &[Op] = {
    use Op::*;
    &[
        Mov, Mov, Mov, Sel, Sel, Not, And, Or, Xor, Shr, Shl, Asr, Cmp, Add, Add, Add, Mul, Mul, Avg, Bfrev, Bfe, Bfi1,
        Bfi2, Lzd, Fbh, Fbl, Cbit, Math, Addc, Subb, Mach,
    ]
};
const FLOAT_OPS: &[Op] = {
    use Op::*;
    &[Mov, Mov, Mov, Sel, Sel, Cmp, Cmpn, Csel, Add, Add, Mul, Mad, Mad, Lrp, Frc, Rndd, Rndu, Rnde, Rndz, Math, Math]
};
const INTEGERS: &[GenType] = &[UD, D, UD, D, UW, W, UB, B, UQ, Q];
const FLOATS: &[GenType] = &[F, F, F, HF, DF];
const CONDITIONS: &[CondMod] = &[CondMod::Eq, CondMod::Ne, CondMod::Gt, CondMod::Ge, CondMod::Lt, CondMod::Le];

impl Generator {
    fn flag(&mut self, lanes: u32) -> Flag {
        self.pick(if lanes > 16 {
            &[Flag::F0_0, Flag::F1_0]
        } else {
            &[Flag::F0_0, Flag::F0_0, Flag::F0_1, Flag::F1_0]
        })
    }

    pub fn predicated(&mut self, inst: Inst) -> Inst {
        let mode = if self.chance(85) || inst.align16 { PredMode::Normal } else { self.pick(&PredMode::ALL[3..11]) };
        let (flag, invert) = (self.flag(self.lanes), self.chance(30));
        inst.with_predicate(flag, Predicate { mode, invert })
    }

    /// Sets a flag for a branch, unless it leaves the branch to use an older one.
    pub fn comparison(&mut self) {
        let (size, register) = (self.size(self.lanes.min(16)), self.random.random_range(POOL.start..POOL.end - 1));
        let source = self.pick(&[vector(register, D), vector(LANE_IDS.start, D), Src::scalar(grf(register, 0), D)]);
        let (bound, cond) = (self.random.random_range(0..40), self.pick(CONDITIONS));
        self.try_add(&[Inst::binary(Op::Cmp, size, Dst::null(D), source, bound).with_cond(cond, Flag::F0_0)]);
    }

    fn place(&mut self, ty: GenType, scalar: bool) -> Place {
        let offset =
            if scalar || self.chance(15) { self.random.random_range(0..32 / ty.bytes()) * ty.bytes() } else { 0 };
        grf(self.random.random_range(POOL.start..POOL.end - 2), offset)
    }

    fn source(&mut self, ty: GenType, may_be_immediate: bool) -> Src {
        if may_be_immediate && self.chance(30) {
            return Src::imm(ty, u64::from(self.data()) << 32 | u64::from(self.data()));
        }
        let region = match self.random.random_range(0..10) {
            0 | 1 => Region::SCALAR,
            2 => Region::new(self.pick(&[0, 1, 2, 4, 8]), self.pick(&[1, 2, 4]), self.pick(&[0, 1, 2])),
            3 => Region::strided(2),
            _ => Region::strided(1),
        };
        let place =
            if ty.is_int() && self.chance(10) { grf(LANE_IDS.start, 0) } else { self.place(ty, region.is_scalar()) };
        RegSrc { negate: self.chance(15), abs: self.chance(8), ..RegSrc::new(place, region, ty) }.into()
    }

    fn instruction(&mut self) -> Inst {
        let (ops, types) = self.pick(&[(INTEGER_OPS, INTEGERS), (FLOAT_OPS, FLOATS)]);
        let (op, ty, lanes) =
            (self.pick(ops), self.pick(types), self.pick(&[1, 2, 4, 8, 8, 8, 16, 16, 16]).min(self.lanes));
        let mut inst = Inst::new(op, self.size(lanes));
        if op == Op::Math {
            inst.detail = Detail::Math(self.pick(if ty.is_int() { &MathFn::ALL[9..12] } else { &MathFn::ALL[..9] }));
        }
        let count = inst.math_fn().map_or(op.info().srcs.into(), MathFn::srcs);
        for index in 0..count {
            let ty = if self.chance(80) { ty } else { self.pick(types) };
            inst.src[index] = self.source(ty, index == count - 1 && count < 3);
        }
        let others = self.pick(&[INTEGERS, FLOATS]);
        let to = if self.chance(if op == Op::Mov { 30 } else { 85 }) { ty } else { self.pick(others) };
        let stride = (ty.bytes() / to.bytes()).max(self.pick(&[1, 1, 1, 2])) as u8;
        inst.dst = Dst::new(self.place(to, lanes == 1), to).with_stride(stride);
        inst.no_mask = self.chance(if lanes == 1 { 80 } else { 10 });
        inst.channel_offset = (self.random.random_range(0..self.lanes / lanes.max(8)) * lanes.max(8)) as u8;
        (inst.saturate, inst.flag) = (self.chance(10), self.flag(self.lanes));
        inst.acc_write = matches!(op, Op::Addc | Op::Subb | Op::Mach);
        let needs_cond = matches!(op, Op::Cmp | Op::Cmpn | Op::Csel) || (op == Op::Sel && self.chance(50));
        if needs_cond || (self.chance(10) && !matches!(op, Op::Sel | Op::Math)) {
            inst.cond = Some(self.pick(if op == Op::Sel { &CONDITIONS[2..] } else { CONDITIONS }));
        }
        if if op == Op::Sel { !needs_cond } else { self.chance(15) } { self.predicated(inst) } else { inst }
    }

    /// A move through `a0`, which stays within the pool.
    fn indirect(&mut self) -> Vec<Inst> {
        let (ty, lanes) = (self.pick(&[UD, UD, UW, UB]), self.pick(&[1, 8]));
        let (size, a0) = (self.size(lanes), Dst::new(Arf::Address, UW));
        let (index, bytes) = (self.source(UW, false), self.pick(&[32, 64, 256_u16]));
        let start = (POOL.start * GRF_BYTES) as u16 + self.pick(&[0, 4, 32, 384]).min(480 - bytes);
        let code = [
            Inst::binary(Op::And, size, Dst::new(grf(TEMPORARY, 0), UW), index, bytes - ty.bytes() as u16),
            Inst::binary(Op::Add, size, a0, vector(TEMPORARY, UW), start),
        ];
        let (pointed, direct) = (Place::Indirect { addr: 0, offset: 0 }, self.place(ty, false));
        let step = match (lanes, self.chance(30)) {
            (1, true) => Inst::mov(ExecSize::Simd1, Dst::new(pointed, ty), Src::scalar(direct, ty)),
            (1, false) => Inst::mov(ExecSize::Simd8, Dst::new(direct, ty), Src::scalar(pointed, ty)),
            _ => Inst::mov(size, Dst::new(direct, ty), Src::per_lane_indirect(ty)),
        };
        code.map(Inst::with_no_mask).into_iter().chain([step]).collect()
    }

    /// Says whether it added anything.
    pub fn arithmetic(&mut self) -> bool {
        if self.chance(2) {
            let code = self.indirect();
            return self.try_add(&code);
        }
        let inst = self.instruction();
        // The registers after the pool are unwritten.
        let strays = |source: &RegSrc| {
            let start = source.place.grf_address().unwrap_or(0);
            (0..inst.lanes()).any(|lane| start + source.lane_offset(lane) >= POOL.end * GRF_BYTES)
        };
        if inst.sources().iter().filter_map(Src::as_reg).any(strays) {
            return false;
        }
        let (dst, like) = (
            inst.dst,
            Inst { saturate: false, cond: None, acc_write: false, align16: false, detail: Detail::None, ..inst },
        );
        let result = Src::reg(dst.place, Region::strided(dst.stride), dst.ty);
        let mut code = vec![inst];
        if inst.acc_write {
            let Place::Direct { offset, .. } = dst.place else { return false };
            let acc = Src::reg(Place::arf(Arf::Acc(0), offset), Region::strided(dst.stride), dst.ty);
            let dst = Dst { place: self.place(dst.ty, false), ..dst };
            code.push(Inst { op: Op::Mov, dst, src: [acc, Src::NULL, Src::NULL], ..like });
        } else if dst.ty.is_float() && !matches!(inst.op, Op::Cmp | Op::Cmpn) {
            // The engines may give different NaNs, so each becomes zero.
            let null = Dst { place: Place::NULL, ..dst };
            let test = Inst { op: Op::Cmp, dst: null, src: [result, result, Src::NULL], predicate: None, ..like };
            let flag = if self.lanes > 16 { Flag::F1_0 } else { Flag::F1_1 };
            let ty = GenType::int(dst.ty.bytes(), false).unwrap();
            let zero = Src::imm(if dst.ty == DF { UD } else { ty }, 0);
            let clear = Inst {
                op: Op::Mov,
                dst: Dst { ty: if dst.ty == DF { DF } else { ty }, ..dst },
                src: [zero, Src::NULL, Src::NULL],
                ..like
            };
            code.extend([test.with_cond(CondMod::Ne, flag), clear.with_predicate(flag, Predicate::NORMAL)]);
        }
        self.try_add(&code)
    }
}
