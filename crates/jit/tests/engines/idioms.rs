//! Runs of instructions that the JIT recognises, with random operands, and now and then a slip that it must notice.

use cruller_hw::isa::ExecSize::{Simd1, Simd8};
use cruller_hw::isa::GenType::*;
use cruller_hw::isa::*;
use rand::Rng;

use super::generate::{Generator, LANE_IDS, POOL, TEMPORARY, dword};
use super::machine::{grf, vector};

fn packed(register: u32, ty: GenType) -> Dst {
    Dst::new(grf(register, 0), ty)
}

impl Generator {
    /// The first of two registers.
    fn pair(&mut self) -> u32 {
        POOL.start + 2 * self.random.random_range(0..POOL.len() as u32 / 2)
    }

    fn slip<T>(&mut self, meant: T, other: T) -> T {
        if self.chance(15) { other } else { meant }
    }

    /// As many lanes as two registers hold.
    fn filling(&self, ty: GenType) -> ExecSize {
        self.size((64 / ty.bytes()).min(self.lanes))
    }

    fn rotation(&mut self) -> Vec<Inst> {
        let (ty, [from, other, to]) = (self.pick(&[UD, UD, UQ]), [(); 3].map(|()| self.pair()));
        let (size, up) = (self.filling(ty), self.random.random_range(1..8 * ty.bytes()));
        let (down, again, join) = (8 * ty.bytes() - up, self.slip(from, other), self.pick(&[Op::Or, Op::Xor, Op::Add]));
        vec![
            Inst::binary(Op::Shl, size, packed(TEMPORARY, ty), vector(from, ty), up),
            Inst::binary(Op::Shr, size, packed(TEMPORARY + 2, ty), vector(again, ty), self.slip(down, down - 1)),
            Inst::binary(join, size, packed(to, ty), vector(TEMPORARY, ty), vector(TEMPORARY + 2, ty)),
        ]
    }

    /// Each operation takes the last one's result, so that they can be fused or stay qwords.
    fn chain(&mut self) -> Vec<Inst> {
        let (ty, mut last) = (self.pick(&[UD, UD, UQ, Q]), self.pair());
        let (size, length) = (self.filling(ty), self.random.random_range(2..6));
        let link = |index: u32| {
            let op = self.pick(&[Op::And, Op::Or, Op::Xor, Op::Xor, Op::Add, Op::Shr, Op::Shl, Op::Asr]);
            let (to, other) = (if index + 1 == length { self.pair() } else { TEMPORARY }, self.pair());
            let other = RegSrc { negate: self.chance(30), ..RegSrc::new(grf(other, 0), Region::strided(1), ty) };
            let other = if self.chance(30) { self.random.random_range(0..64_u32).into() } else { Src::from(other) };
            Inst::binary(op, size, packed(to, ty), vector(std::mem::replace(&mut last, to), ty), other)
        };
        (0..length).map(link).collect()
    }

    /// The product of two qwords, from those of their dwords.
    fn product(&mut self) -> Vec<Inst> {
        let ([a, b, other, to], whole) = ([(); 4].map(|()| self.pair()), TEMPORARY);
        let half = |register: u32, half: u32| Src::reg(grf(register, 4 * half), Region::strided(2), UD);
        let [mixed, left, right] = [2, 4, 5].map(|offset| TEMPORARY + offset);
        vec![
            Inst::binary(Op::Xor, Simd8, packed(mixed, UQ), vector(a, UQ), vector(other, UQ)),
            Inst::binary(Op::Mul, Simd8, packed(whole, UQ), half(mixed, 0), half(b, 0)),
            Inst::binary(Op::Mul, Simd8, packed(left, UD), half(mixed, 1), half(self.slip(b, other), 0)),
            Inst::binary(Op::Mul, Simd8, packed(right, UD), half(mixed, 0), half(b, self.slip(1, 0))),
            Inst::binary(Op::Add, Simd8, packed(left, UD), vector(left, UD), vector(right, UD)),
            Inst::binary(Op::Add, Simd8, Dst::new(grf(whole, 4), UD).with_stride(2), half(whole, 1), vector(left, UD)),
            Inst::mov(Simd8, packed(to, UQ), vector(whole, UQ)),
        ]
    }

    /// An instruction of 16 lanes, as two of 8.
    fn halves(&mut self) -> Vec<Inst> {
        let (op, [a, b, to]) = (self.pick(&[Op::Add, Op::Mul, Op::Xor, Op::Shl]), [(); 3].map(|()| self.pair()));
        let (second_op, second_b) = (self.slip(op, Op::Or), self.slip(b + 1, to));
        let first = Inst::binary(op, Simd8, packed(to, D), vector(a, D), vector(b, D));
        let second = Inst::binary(second_op, Simd8, packed(to + 1, D), vector(a + 1, D), vector(second_b, D));
        vec![first, second.with_channel_offset(8 % self.lanes as u8)]
    }

    /// Reads or writes an array in the pool, which has a row for each index and a column for each lane.
    fn array(&mut self) -> Vec<Inst> {
        let (ty, rows) = (self.pick(&[UD, UD, UW]), self.pick(&[2, 4, 8_u32]));
        let (row_bytes, index) = (8 * ty.bytes(), self.pair());
        let (start, is_uniform) = ((POOL.start * GRF_BYTES) as u16 + self.pick(&[0, 64, 256]), self.chance(40));
        let (size, index) = if is_uniform { (Simd1, dword(grf(index, 4))) } else { (Simd8, vector(index, UD)) };
        let [offset, column] = [TEMPORARY, TEMPORARY + 1];
        let own = |register| if is_uniform { dword(grf(register, 0)) } else { vector(register, UD) };
        let mut code = vec![
            Inst::binary(Op::And, size, packed(offset, UD), index, rows - 1),
            Inst::binary(Op::Shl, size, packed(offset, UD), own(offset), row_bytes.ilog2()),
        ];
        if !is_uniform {
            code.extend([
                Inst::binary(Op::And, size, packed(column, UD), vector(LANE_IDS.start, UD), 7_u32),
                Inst::binary(Op::Shl, size, packed(column, UD), own(column), ty.bytes().ilog2()),
                Inst::binary(Op::Add, size, packed(offset, UD), own(offset), own(column)),
            ]);
        }
        let words = Src::reg(grf(offset, 0), if is_uniform { Region::SCALAR } else { Region::strided(2) }, UW);
        code.push(Inst::binary(Op::Add, size, Dst::new(Arf::Address, UW), words, start));
        code = code.into_iter().map(Inst::with_no_mask).collect();
        for _ in 0..self.random.random_range(1..5) {
            code.extend(self.array_access(ty, is_uniform));
        }
        code
    }

    fn array_access(&mut self, ty: GenType, is_uniform: bool) -> Vec<Inst> {
        let (pointed, data) = (|addr| Place::Indirect { addr, offset: 0 }, self.pair());
        let one_lane = |lane: u8| {
            let element = Src::scalar(grf(data, u32::from(lane) * ty.bytes()), ty);
            Inst::mov(Simd1, Dst::new(pointed(lane), ty), element).with_no_mask()
        };
        let access = match (is_uniform, self.chance(50)) {
            (true, true) => Inst::mov(Simd8, Dst::new(pointed(0), ty), vector(data, ty)),
            (true, false) => Inst::mov(Simd8, packed(data, ty), Src::reg(pointed(0), Region::strided(1), ty)),
            (false, true) => return (0..8).map(one_lane).collect(),
            (false, false) => Inst::mov(Simd8, packed(data, ty), Src::per_lane_indirect(ty)),
        };
        vec![Inst { no_mask: self.chance(10), ..access }]
    }

    pub fn idiom(&mut self) -> Vec<Inst> {
        let idioms = [Self::rotation, Self::chain, Self::product, Self::halves, Self::array];
        self.pick(&idioms)(self)
    }
}
