//! Private arrays with run-time indices.

use cruller_hw::isa::{Inst, Place, rules};
use cruller_testkit::{Engine, Model, Program, Setup};

use crate::{instructions, sends, setups};

const ITEMS: usize = 40;

fn every_width() -> impl Iterator<Item = Setup> {
    let widest = Model::ALL.into_iter().filter(|model| rules::widest_thread(model.generation()) == 32);
    setups().chain(widest.map(|model| Setup::new(model, Engine::Interpret).simd(32)))
}

fn is_in_memory(program: &Program, kernel: &str) -> bool {
    program.code(kernel).private_bytes > 0
}

/// The first `ITEMS` numbers that `k(global ulong *out, int n)` writes, on both engines.
fn results(program: &Program, n: i32) -> Vec<u64> {
    let [interpreted, translated] = [program, &program.on(Engine::Jit)].map(|program| {
        let out = program.buffer(&[0u64; ITEMS]);
        program.run("k", &[ITEMS], Some(&[ITEMS]), &[&out, &n]);
        out.read()
    });
    assert_eq!(interpreted, translated);
    interpreted
}

#[test]
fn a_uniform_index_moves_whole_rows_and_sends_nothing() {
    let source = "
        kernel void k(global ulong *out, int n) {
            ushort kept[32];
            for (int i = 0; i < n; i++) kept[i] = (i * 7 + get_global_id(0)) % 32;
            for (int i = n - 1; i > 0; i--)
                for (int j = 0; j < i; j++) {
                    ushort a = kept[j], b = kept[j + 1];
                    kept[j] = min(a, b), kept[j + 1] = max(a, b);
                }
            out[get_global_id(0)] = kept[n / 3];
        }";
    let tenth = |id| {
        let mut kept: Vec<u64> = (0..30).map(|i| (i * 7 + id) % 32).collect();
        kept.sort_unstable();
        kept[10]
    };
    for setup in every_width() {
        let program = setup.build(source, "");
        let code = instructions(setup.model, &program, "k");
        assert!(sends(&code) <= 2 && !is_in_memory(&program, "k"), "{setup}");
        let indirect_writes: Vec<&Inst> = code.iter().filter(|inst| !inst.dst.place.is_direct()).collect();
        assert!(!indirect_writes.is_empty() && indirect_writes.iter().all(|inst| inst.lanes() >= 8), "{setup}");
        let has_rows =
            |inst: &Inst| inst.src[0].as_reg().is_some_and(|src| matches!(src.place, Place::IndirectRows { .. }));
        assert!(!code.iter().any(has_rows), "{setup}");
        assert_eq!(results(&program, 30), (0..ITEMS as u64).map(tenth).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn each_lane_has_its_own_index_and_disabled_lanes_write_nothing() {
    let source = "
        kernel void k(global ulong *out, int n) {
            uint id = get_global_id(0);
            T table[LENGTH];
            for (T *at = table; at < table + n; at++) *at = 100;
            for (uint i = 0; i < id % 5; i++)
                if (id & 2) table[(id + 3 * i) % n] = (T)((id + i) * 0x100000001);
            ulong sum = 0;
            for (int i = 0; i < n; i++) sum = sum * 3 + table[(i + id) % n];
            out[id] = sum;
        }";
    for (ty, mask) in [("uchar", 0xff), ("ushort", 0xffff), ("uint", 0xffff_ffff), ("ulong", u64::MAX)] {
        let expected = |id: u64| {
            let mut table = [100; 17];
            for i in (0..id % 5).filter(|_| id & 2 != 0) {
                table[((id + 3 * i) % 17) as usize] = ((id + i) * 0x1_0000_0001) & mask;
            }
            (0..17).fold(0u64, |sum, i| sum.wrapping_mul(3).wrapping_add(table[((i + id) % 17) as usize]))
        };
        for (setup, length) in every_width().flat_map(|setup| [(setup, 17), (setup, 300)]) {
            let program = setup.build(source, &format!("-D T={ty} -D LENGTH={length}"));
            let fits = length == 17 && (ty != "ulong" || setup.simd_width != Some(32));
            assert_eq!(is_in_memory(&program, "k"), !fits, "{setup}: {ty}[{length}]");
            let wanted: Vec<_> = (0..ITEMS as u64).map(expected).collect();
            assert_eq!(results(&program, 17), wanted, "{setup}: {ty}[{length}]");
        }
    }
}

#[test]
fn a_short_array_takes_selects_only_for_an_index_that_varies() {
    let source = "
        kernel void k(global ulong *out, int n) {
            uint id = get_global_id(0), kept[12];
            for (int i = 0; i < n; i++) kept[(i + START) % 12] = id + (i + START) % 12;
            out[id] = kept[n - 5];
        }";
    for (start, is_indexed) in [("3", true), ("id", false)] {
        let program = Setup::new(Model::Skl, Engine::Interpret).build(source, &format!("-D START={start}"));
        let code = instructions(Model::Skl, &program, "k");
        assert_eq!(code.iter().any(|inst| !inst.dst.place.is_direct()), is_indexed, "from {start}");
        assert_eq!(results(&program, 12), (7..).take(ITEMS).collect::<Vec<u64>>(), "from {start}");
    }
}

#[test]
fn an_index_out_of_range_changes_nothing() {
    let source = "
        kernel void k(global ulong *out, int n) {
            int id = get_global_id(0), first[18], second[18];
            for (int i = 0; i < n; i++) first[i] = id + i, second[i] = id * i;
            for (int i = n; i < 300; i++) first[i] = second[n - 1 - i] = first[i + id] = second[-1 - id * i] = -1;
            int sum = 0, unused = 0;
            for (int i = 0; i < n; i++) {
                unused ^= first[i - 1] + second[i * id * 1000];
                sum += first[i] + second[i];
            }
            out[id] = n ? sum : unused;
        }";
    for setup in setups() {
        let program = setup.build(source, "");
        assert!(!is_in_memory(&program, "k"), "{setup}");
        let expected: Vec<_> = (0..ITEMS as u64).map(|id| (0..18).map(|i| id + i + id * i).sum::<u64>()).collect();
        assert_eq!(results(&program, 18), expected, "{setup}");
    }
}

#[test]
fn the_least_used_array_goes_to_memory_when_registers_run_short() {
    let source = "
        kernel void k(global ulong *out, int n) {
            int id = get_global_id(0), cold[32], hot[32];
            for (int i = 0; i < n; i++) cold[i] = id + i, hot[i] = 0;
            for (int i = 0; i < n; i++)
                for (int j = 0; j < i; j++) hot[j] += id;
            out[id] = cold[n - 1] + hot[n / 2];
        }";
    for model in Model::ALL {
        let program = Setup::new(model, Engine::Interpret).build(source, "");
        let code = instructions(model, &program, "k");
        assert!(program.code("k").simd_width == 16 && is_in_memory(&program, "k"), "{model}");
        let (reads, writes): (Vec<&Inst>, _) =
            code.iter().filter(|inst| inst.op.is_send()).partition(|inst| !inst.dst.place.is_null());
        assert!(reads.len() == 1 && writes.len() > 1, "{model}: only `cold` is read from memory");
        assert_eq!(results(&program, 32), (0..ITEMS as u64).map(|id| id + 31 + 15 * id).collect::<Vec<_>>(), "{model}");
    }
}

#[test]
fn an_array_can_be_read_and_written_in_other_sizes() {
    let source = "
        kernel void k(global ulong *out, int n) {
            uint id = get_global_id(0);
            union { uchar b[80]; ushort h[40]; uint w[20]; ulong q[10]; } u = {{0}};
            for (int i = 0; i < n; i++) u.MOSTLY[i] += id + i, u.MOSTLY[n - 1 - i] ^= 1;
            u.b[id % 8] = 0xab, u.h[4 + id % 4] = 0xcdef;
            out[id] = u.q[id & 1] + u.w[id % 5] + u.b[n] + u.h[n - id % 2];
        }";
    for (member, size) in [("b", 1), ("h", 2), ("w", 4)] {
        let expected = |id: usize| {
            let mut bytes = [0u8; 80];
            let read = |bytes: &[u8], index: usize, size: usize| {
                bytes[index * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            for i in 0..18 {
                for (index, add, flip) in [(i, (id + i) as u64, 0), (17 - i, 0, 1)] {
                    let new = (read(&bytes, index, size) + add) ^ flip;
                    bytes[index * size..][..size].copy_from_slice(&new.to_le_bytes()[..size]);
                }
            }
            bytes[id % 8] = 0xab;
            bytes[8 + id % 4 * 2..][..2].copy_from_slice(&[0xef, 0xcd]);
            let parts = [(id & 1, 8), (id % 5, 4), (18, 1), (18 - id % 2, 2)];
            parts.into_iter().fold(0u64, |sum, (index, size)| sum.wrapping_add(read(&bytes, index, size)))
        };
        for setup in every_width() {
            let program = setup.build(source, &format!("-D MOSTLY={member}"));
            assert_eq!(results(&program, 18), (0..ITEMS).map(expected).collect::<Vec<_>>(), "{setup}: {member}");
        }
    }
}
