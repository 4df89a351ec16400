//! Cases that random programs meet only once in thousands.

use cruller_hw::isa::ExecSize::{Simd1, Simd8};
use cruller_hw::isa::GenType::{D, HF, UD, UW};
use cruller_hw::isa::{Arf, CondMod, Dst, Flag, Inst, MathFn, Op, Place, Predicate, Region, Src};

use super::generate::dword;
use super::machine::{grf, vector};
use super::translations::case;

fn result() -> Dst {
    Dst::new(grf(11, 0), UD)
}

#[test]
fn a_sum_of_halves_is_rounded_before_it_becomes_an_integer() {
    const HALVES: [u32; 2] = [0x5560, 0x9400]; // 86, and -1/1024.
    let [a, b] = [0, 4].map(|offset| Src::scalar(grf(2, offset), HF));
    let sum = Inst::binary(Op::Add, Simd8, Dst::new(grf(3, 0), UW).with_stride(2), a, b);
    let code = vec![sum, Inst::mov(Simd8, result(), Src::reg(grf(3, 0), Region::strided(2), UW))];
    assert_eq!(case(code, HALVES).translate().unwrap(), [86; 8]);
}

#[test]
fn an_unsigned_dividend_can_have_a_negative_divisor() {
    let case = case(vec![Inst::math(MathFn::IntRemainder, Simd8, result(), dword(grf(2, 0)), -2)], [0x9ab2_0ba5, 0]);
    assert_eq!(case.translate().unwrap(), case.interpret().unwrap());
}

#[test]
fn a_write_to_a_known_place_in_an_array_spares_disabled_lanes() {
    let pointed = Dst::new(Place::Indirect { addr: 0, offset: 0 }, UD);
    let code = vec![
        Inst::mov(Simd8, Dst::new(grf(5, 0), UD), 7_u32),
        Inst::mov(Simd1, Dst::new(Arf::Address, UW), 5 * 32_u16).with_no_mask(),
        Inst::binary(Op::Cmp, Simd8, Dst::null(D), vector(1, D), Src::scalar(grf(2, 0), D))
            .with_cond(CondMod::Lt, Flag::F0_0),
        Inst::branch(Op::If, Simd8, 32, 32).with_predicate(Flag::F0_0, Predicate::NORMAL),
        Inst::mov(Simd8, pointed, 9_u32),
        Inst::branch(Op::Endif, Simd8, 16, 0),
        Inst::mov(Simd8, result(), vector(5, UD)),
    ];
    assert_eq!(case(code, [3, 0]).translate().unwrap(), [9, 9, 9, 7, 7, 7, 7, 7]);
}
