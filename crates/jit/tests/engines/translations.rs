//! When a program is translated, specialised, stored or refused.

use std::collections::HashMap;
use std::sync::Mutex;

use cruller_eu::cancel::Cancel;
use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::ExecSize::{Simd1, Simd8};
use cruller_hw::isa::GenType::{D, UD};
use cruller_hw::isa::{Dst, Inst, Op, Src};
use cruller_hw::message::{Access, Channels, Message, Simd, Space};
use cruller_jit::{Backend, Refusal, Store};

use super::generate::dword;
use super::machine::{Case, OUTPUT, end, grf, send, vector};

/// `r1` holds the lanes' numbers, and `r2` the shared arguments. What the code leaves in `r11` is stored.
pub fn case(code: Vec<Inst>, arguments: [u32; 2]) -> Case {
    let (access, space, channels) = (Access::Write, Space::Surface(OUTPUT), Channels::first(1));
    let write = send(Message::Untyped { access, space, simd: Simd::Simd8, channels, header: false }, None, 10);
    let offsets = Inst::binary(Op::Shl, Simd8, Dst::new(grf(10, 0), UD), vector(1, UD), 2_u32);
    let code = [&code[..], &[offsets, write], &end()].concat();
    let case = Case::new(Model::Skl, WalkerSimd::Simd8, code, vec![(0..8).collect()]);
    Case { shared: [&arguments[..], &[0; 6]].concat(), output_bytes: 32, ..case }
}

#[test]
fn ids_are_right_whatever_they_are_made_from() {
    let to = |register| Dst::new(grf(register, 0), UD);
    let code = vec![
        Inst::binary(Op::Mul, Simd1, to(3), dword(grf(0, 4)), dword(grf(2, 0))).with_no_mask(),
        Inst::binary(Op::Add, Simd8, to(4), vector(1, UD), dword(grf(3, 0))),
        Inst::binary(Op::Add, Simd8, to(4), vector(4, UD), dword(grf(2, 4))),
        Inst::binary(Op::And, Simd8, to(5), vector(4, UD), 11_u32),
        Inst::binary(Op::Asr, Simd8, Dst::new(grf(6, 0), D), vector(4, D), 3),
        Inst::binary(Op::Xor, Simd8, to(11), vector(5, UD), vector(6, UD)),
    ];
    let values = [0, 1, 12, 16, 1024, 1040, 1 << 31, u32::MAX - 3];
    for (size, offset) in values.into_iter().flat_map(|size| values.map(|offset| (size, offset))) {
        let ids = (0..8).map(|lane: u32| size.wrapping_add(offset).wrapping_add(lane));
        let expected: Vec<u32> = ids.map(|id| (id & 11) ^ (id as i32 >> 3) as u32).collect();
        // The second group writes last.
        assert_eq!(Case { groups: 2, ..case(code.clone(), [size, offset]) }.translate().unwrap(), expected);
    }
}

#[derive(Debug, Default)]
struct Shelf {
    entries: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    writes: Mutex<usize>,
}

impl Store for Shelf {
    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.entries.lock().unwrap().get(key).cloned()
    }

    fn put(&self, key: &[u8], bytes: &[u8]) {
        self.entries.lock().unwrap().insert(key.into(), bytes.into());
        *self.writes.lock().unwrap() += 1;
    }
}

#[test]
fn only_large_translations_are_stored_and_each_just_once() {
    let shelf = Shelf::default();
    let writes_after = |rounds: u32, backend| {
        let (to, own) = (Dst::new(grf(11, 0), UD), vector(11, UD));
        let round =
            |n| [Inst::binary(Op::Xor, Simd8, to, own, n), Inst::binary(Op::Add, Simd8, to, own, vector(1, UD))];
        let code = [Inst::mov(Simd8, to, vector(1, UD))].into_iter().chain((0..rounds).flat_map(round));
        let case = case(code.collect(), [0; 2]);
        assert_eq!(case.run_with(Some(backend), &Cancel::new(), Some(&shelf)).unwrap(), case.interpret());
        *shelf.writes.lock().unwrap()
    };
    let backends = Backend::all();
    assert_eq!([10, 4000, 4000, 4001].map(|rounds| writes_after(rounds, backends[0])), [0, 1, 1, 2]);
    shelf.entries.lock().unwrap().values_mut().for_each(|bytes| bytes.truncate(1000));
    assert_eq!(writes_after(4000, backends[0]), 3, "an entry that cannot be read is replaced");
    for (others, &backend) in backends.iter().enumerate() {
        assert_eq!(writes_after(4000, backend), 3 + others, "back ends share no entry");
    }
}

#[test]
fn a_computed_branch_is_refused() {
    let distance = Src::scalar(grf(2, 0), D);
    let jump = Inst { src: [distance, Src::NULL, Src::NULL], ..Inst::branch(Op::Jmpi, Simd1, 0, 0) };
    let case = case(vec![jump.with_no_mask()], [16, 0]);
    assert_eq!(case.run_with(Backend::best(), &Cancel::new(), None), Err(Refusal::Construct("a computed branch")));
}
