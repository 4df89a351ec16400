//! Operations on 64-bit integers, each in two lanes of a vector.

use super::builder::Builder;
use super::facts::Facts;
use super::function::Value;
use super::op::QwordOp::{self, *};
use super::op::{IntOp, Op, Test, Width};

impl Builder {
    pub fn qword_constant(&mut self, bits: u64) -> Value {
        self.lanes(|lane| (bits >> (lane % 2 * 32)) as u32)
    }

    pub fn qword(&mut self, op: QwordOp, a: Value, b: Value) -> Value {
        let (a, b) = if op.commutes() && self.as_lanes(a).is_some() { (b, a) } else { (a, b) };
        match (op, self.as_qword(b)) {
            (Add | Sub | Shl | Shr | Sar | Rotate, Some(0)) | (Mul, Some(1)) => a,
            (Mul | MulLow | MulLowSigned, Some(0)) => b,
            // As shuffles, these let later code see which dwords are zero.
            (Shl, Some(32)) => self.move_dwords(a, [None, Some(0)]),
            (Shr, Some(32)) => self.move_dwords(a, [Some(1), None]),
            (Mul, _) if !self.target.full_qwords => self.multiply_by_dwords(a, b),
            (Sar, _) if !self.target.full_qwords => {
                let zero = self.constant(0);
                let sign = self.compare_qwords(Test::Greater, zero, a);
                let positive = self.int(IntOp::Xor, a, sign);
                let shifted = self.qword(Shr, positive, b);
                self.int(IntOp::Xor, shifted, sign)
            }
            _ => self.lanewise(Op::Qword(op), &[a, b], Facts::QWORDS),
        }
    }

    /// A bitwise operation, which also looks for the two shifts of a rotation.
    pub fn qword_logic(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let count =
            |value: Value, shift| (self[value].op == Op::Qword(shift)).then(|| self.as_qword(self[value].args[1]))?;
        let rotates = |&(left, right): &(Value, Value)| {
            count(left, Shl).zip(count(right, Shr)).is_some_and(|(up, down)| up + down == 64)
                && self[left].args[0] == self[right].args[0]
        };
        match [(a, b), (b, a)].into_iter().find(rotates) {
            Some((left, _)) if self.target.rotates && op != IntOp::And => {
                self.qword(Rotate, self[left].args[0], self[left].args[1])
            }
            _ => self.int(op, a, b),
        }
    }

    pub fn compare_qwords(&mut self, test: Test, a: Value, b: Value) -> Value {
        if test == Test::Above && !self.target.unsigned {
            let sign = self.qword_constant(1 << 63);
            let [a, b] = [a, b].map(|value| self.int(IntOp::Xor, value, sign));
            return self.compare_qwords(Test::Greater, a, b);
        }
        self.lanewise(Op::Compare(test, Width::Qword), &[a, b], Facts::MASK)
    }

    /// Makes the low and the high dword of each qword one of its own two, or zero.
    fn move_dwords(&mut self, value: Value, from: [Option<usize>; 2]) -> Value {
        let zero = self.constant(0);
        self.assemble(self.all().map(|lane| from[lane % 2].map_or((zero, 0), |half| (value, lane / 2 * 2 + half))))
    }

    fn multiply_by_dwords(&mut self, a: Value, b: Value) -> Value {
        let [a_high, b_high] = [a, b].map(|value| self.move_dwords(value, [Some(1), None]));
        let [low, left, right] = [(a, b), (a_high, b), (a, b_high)].map(|(a, b)| self.qword(MulLow, a, b));
        let cross = self.qword(Add, left, right);
        let cross = self.move_dwords(cross, [None, Some(0)]);
        self.qword(Add, low, cross)
    }
}
