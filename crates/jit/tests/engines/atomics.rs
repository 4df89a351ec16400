//! Atomic operations whose lanes meet, which those of random programs seldom do to any effect.

use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::ExecSize::Simd8;
use cruller_hw::isa::GenType::{D, UD};
use cruller_hw::isa::{CondMod, Dst, Flag, Grf, Inst, Op, Predicate, Src};
use cruller_hw::message::{Access, AtomicOp, Channels, Message, Simd, Space};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::machine::{Case, OUTPUT, OUTPUT_ADDRESS, end, grf, send, vector};

/// Fills eight dwords from `r2`, and updates them at the offsets in `r3` with `r4` and `r5`, where `r6` is positive.
/// What that fetches goes to the offsets in `r7`.
fn code(op: AtomicOp, returns: bool, masked: bool, one_address: bool) -> Vec<Inst> {
    let (space, simd, header) = (Space::Surface(OUTPUT), Simd::Simd8, false);
    let write = Message::Untyped { access: Access::Write, space, simd, channels: Channels::first(1), header };
    let mut update =
        send(Message::Atomic { space, simd, op, wide: false, returns, header }, returns.then(|| Grf::new(8)), 3);
    if masked {
        update = update.with_predicate(Flag::F0_0, Predicate::NORMAL);
    }
    let offsets = if one_address { Src::scalar(grf(3, 0), UD) } else { vector(3, UD) };
    let test = Inst::binary(Op::Cmp, Simd8, Dst::null(D), vector(6, D), 0).with_cond(CondMod::Gt, Flag::F0_0);
    let start = [send(write, None, 1), Inst::mov(Simd8, Dst::new(grf(3, 0), UD), offsets), test];
    start.into_iter().chain([update, send(write, None, 7)]).chain(end()).collect()
}

#[test]
fn lanes_that_meet_take_turns_in_order() {
    let mut random = SmallRng::seed_from_u64(0);
    for (&op, form) in AtomicOp::ALL.iter().flat_map(|op| (0..16).map(move |form| (op, form))) {
        let [returns, masked, one_address, strays] = [1, 2, 4, 8].map(|bit| form & bit != 0);
        // As floats, the negative ones are NaN.
        let mut small = || [(); 8].map(|()| random.random_range(-2..3_i32) as u32);
        let steps = |first: u32| std::array::from_fn(|lane| first + 4 * lane as u32);
        let offsets = small().map(|index| 4 * (index & 3) + if strays && index != 0 { 64 } else { 0 });
        let own = [steps(0), small(), offsets, small(), small(), small(), steps(32), [7; 8]].concat();
        let case = Case::new(Model::Skl, WalkerSimd::Simd8, code(op, returns, masked, one_address), vec![own]);
        let case = Case { output_bytes: 64, ..case };
        assert_eq!(case.translate().unwrap(), case.interpret().unwrap(), "{op:?} in form {form}");
    }
}

#[test]
fn qwords_are_updated_whole() {
    let mut random = SmallRng::seed_from_u64(0);
    for (&op, returns) in AtomicOp::ALL[..15].iter().flat_map(|op| [(op, false), (op, true)]) {
        let (space, simd, header) = (Space::GLOBAL, Simd::Simd8, false);
        let update = Message::Atomic { space, simd, op, wide: true, returns, header };
        let space = Space::Surface(OUTPUT);
        let write = Message::Untyped { access: Access::Write, space, simd, channels: Channels::first(2), header };
        let code = [send(write, None, 1), send(update, returns.then(|| Grf::new(11)), 4), send(write, None, 10)];
        let addresses: Vec<u32> =
            (0..8).flat_map(|_| [OUTPUT_ADDRESS as u32 + 8 * random.random_range(0..4), 0]).collect();
        let mut small = |registers: usize| (0..8 * registers).map(|_| random.random_range(-1..2_i32) as u32).collect();
        let steps = |first: u32| (0..8).map(|lane| first + 8 * lane).collect();
        let own: [Vec<u32>; 6] = [steps(0), small(2), addresses, small(4), steps(64), small(2)];
        let case = Case::new(Model::Skl, WalkerSimd::Simd8, [&code[..], &end()].concat(), vec![own.concat()]);
        let case = Case { output_bytes: 128, ..case };
        assert_eq!(case.translate().unwrap(), case.interpret().unwrap(), "{op:?}");
    }
}
