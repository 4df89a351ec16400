//! Loads by the spacing of their lanes, since each kind has code of its own.

use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::ExecSize::Simd8;
use cruller_hw::isa::GenType::UD;
use cruller_hw::isa::{Dst, Grf, Inst, Op};
use cruller_hw::message::{Access, Channels, Element, Message, Simd, Space};

use super::machine::{Case, INPUT, OUTPUT, end, grf, send, vector};

const INPUT_BYTES: u32 = 1024;

fn untyped(access: Access, space: Space, channels: u32) -> Message {
    Message::Untyped { access, space, simd: Simd::Simd8, channels: Channels::first(channels), header: false }
}

/// Reads from `first + lane * stride`, and stores the `defined` bits of the first part with the other parts.
fn check(read: Message, defined: u32, first: u32, stride: u32) {
    check_at(read, defined, std::array::from_fn(|lane| first + lane as u32 * stride), false);
}

fn check_at(read: Message, defined: u32, offsets: [u32; 8], hidden: bool) {
    // Offsets that come through a reversal are no pattern that the JIT can see.
    let reverse = Inst::unary(Op::Bfrev, Simd8, Dst::new(grf(1, 0), UD), vector(1, UD));
    let mut code = [vec![reverse; if hidden { 2 } else { 0 }], vec![send(read, Some(Grf::new(3)), 1)]].concat();
    code.push(Inst::binary(Op::And, Simd8, Dst::new(grf(3, 0), UD), vector(3, UD), defined));
    code.push(send(untyped(Access::Write, Space::Surface(OUTPUT), read.response_regs()), None, 2));
    code.extend(end());
    let own = offsets.into_iter().chain((0..8).map(|lane| 16 * lane)).collect();
    let input = (1..=INPUT_BYTES / 4).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    let case = Case { input, output_bytes: 128, ..Case::new(Model::Skl, WalkerSimd::Simd8, code, vec![own]) };
    let (found, expected) = (case.translate().unwrap(), case.interpret().unwrap());
    assert_eq!(found, expected, "{read:?} at {offsets:?}");
}

#[test]
fn bytes_and_words_load_at_any_spacing_and_across_the_end() {
    for bytes in [1, 2, 4] {
        let (access, space, element) = (Access::Read, Space::Surface(INPUT), Element::Bytes(bytes));
        let read = Message::Scattered { access, space, simd: Simd::Simd8, element, header: false };
        for first in [5, INPUT_BYTES - 11, INPUT_BYTES - 1] {
            (0..10).for_each(|stride| check(read, u32::MAX >> (32 - 8 * u32::from(bytes)), first, stride));
        }
    }
}

#[test]
fn vectors_load_at_any_spacing_and_across_the_end() {
    for channels in 1..=4 {
        for stride in [4, 8, 12, 16, 20, 32, 64, 132, 400] {
            let read = untyped(Access::Read, Space::Surface(INPUT), channels);
            [0, INPUT_BYTES - 2 * stride - 8].into_iter().for_each(|first| check(read, u32::MAX, first, stride));
        }
    }
}

#[test]
fn vectors_load_from_scattered_places_and_around_both_ends() {
    for channels in 2..=4 {
        let read = untyped(Access::Read, Space::Surface(INPUT), channels);
        for edge in [40, INPUT_BYTES - 16, INPUT_BYTES - 8, INPUT_BYTES - 4, INPUT_BYTES, 4_u32.wrapping_neg()] {
            check_at(read, u32::MAX, [400, 0, 12, 800, 96, edge, 4, 640], true);
        }
    }
}
