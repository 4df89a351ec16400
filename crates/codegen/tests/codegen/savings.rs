//! Forms that take fewer instructions or messages than the plain ones, and must give the same results.

use cruller_hw::isa::Op;
use cruller_hw::message::{Access, Channels, Message};
use cruller_testkit::{Engine, Model, Program, Setup};

use crate::instructions;

/// The oldest, a middle and the newest model at every width, and the JIT.
fn setups() -> impl Iterator<Item = Setup> {
    let at_each_width = |model| [8, 16, 32].map(|width| Setup::new(model, Engine::Interpret).simd(width));
    let interpreted = [Model::Ivb, Model::Skl, Model::Icl].into_iter().flat_map(at_each_width);
    interpreted.chain([Setup::new(Model::Skl, Engine::Jit).simd(32)])
}

fn messages(setup: Setup, program: &Program) -> Vec<Message> {
    let code = instructions(setup.model, program, "k");
    code.iter().filter_map(|inst| Message::of(setup.model.generation(), inst)?.ok()).collect()
}

/// The channels of each read of dwords.
fn reads(setup: Setup, program: &Program) -> Vec<Channels> {
    let read = |message| match message {
        Message::Untyped { access: Access::Read, channels, .. } => Some(channels),
        _ => None,
    };
    messages(setup, program).into_iter().filter_map(read).collect()
}

fn halves(program: &Program) -> usize {
    program.code("k").simd_width.div_ceil(16) as usize
}

fn scrambled(count: u32) -> Vec<u32> {
    (1..=count).map(|index| index.wrapping_mul(0x9e37_79b9)).collect()
}

#[test]
fn joined_shifts_take_a_bit_insert_unless_they_overlap() {
    let source = "kernel void k(global uint *x) {
        uint id = get_global_id(0), a = x[id], b = a * a;
        x[id] = rotate(a, 7u) ^ ((a << 9) + (b >> 25)) ^ (b << 4 | a >> 20);
    }";
    let expected = |a: u32, b: u32| a.rotate_left(7) ^ ((a << 9) + (b >> 25)) ^ (b << 4 | a >> 20);
    for setup in setups() {
        let program = setup.build(source, "");
        let inserts = instructions(setup.model, &program, "k").iter().filter(|inst| inst.op == Op::Bfi2).count();
        let each_half = match setup.model {
            Model::Ivb => 0,
            Model::Icl => 1,
            _ => 2,
        };
        assert_eq!(inserts, each_half * halves(&program), "{setup}");
        let x = program.buffer(&scrambled(40));
        program.run("k", &[40], None, &[&x]);
        assert_eq!(
            x.read(),
            scrambled(40).into_iter().map(|a| expected(a, a.wrapping_mul(a))).collect::<Vec<_>>(),
            "{setup}"
        );
    }
}

#[test]
fn bytes_and_words_of_a_dword_are_read_in_place() {
    let source = "kernel void k(global uint *x, global uchar *y) {
        uint id = get_global_id(0), a = x[id];
        x[id] = a + (a >> 8 & 255) + (a >> 24) + (a >> 16) + (a >> 8 & 0xffff);
        y[id] = (a & 0xffff) >> 8;
    }";
    let expected = |a: u32| a.wrapping_add((a >> 8 & 255) + (a >> 24) + (a >> 16) + (a >> 8 & 0xffff));
    for setup in setups() {
        let program = setup.build(source, "");
        let shifts = instructions(setup.model, &program, "k").iter().filter(|inst| inst.op == Op::Shr).count();
        assert_eq!(shifts, halves(&program), "{setup}: only the word that straddles two needs one");
        let (x, y) = (program.buffer(&scrambled(40)), program.buffer(&[0u8; 40]));
        program.run("k", &[40], None, &[&x, &y]);
        assert_eq!(x.read(), scrambled(40).into_iter().map(expected).collect::<Vec<_>>(), "{setup}");
        assert_eq!(y.read(), scrambled(40).into_iter().map(|a| (a >> 8) as u8).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn one_lane_adds_for_all_and_each_gets_its_own_old_value() {
    let source = "kernel void k(global uint *old, global uint *sums, uint amount) {
        uint id = get_global_id(0);
        if (id % 3 == 0) return;
        old[2 * id] = atomic_inc(&sums[0]);
        old[2 * id + 1] = atomic_sub(&sums[1], amount);
        atomic_add(&sums[2], -70000);
    }";
    for setup in setups() {
        let program = setup.build(source, "");
        let atomics = messages(setup, &program).into_iter().filter(|message| matches!(message, Message::Atomic { .. }));
        assert_eq!(atomics.count(), 3, "{setup}");
        let (old, sums) = (program.buffer(&[0u32; 90]), program.buffer(&[0, 30 * 100_000, 30 * 70_000u32]));
        program.run("k", &[45], Some(&[45]), &[&old, &sums, &100_000u32]);
        assert_eq!(sums.read(), [30, 0, 0], "{setup}");
        let old = old.read();
        let sorted = |column: usize| {
            let mut seen: Vec<u32> = (0..45).filter(|id| id % 3 != 0).map(|id| old[2 * id + column]).collect();
            seen.sort_unstable();
            seen
        };
        assert_eq!(sorted(0), (0..30).collect::<Vec<_>>(), "{setup}");
        assert_eq!(sorted(1), (1..=30).map(|step| step * 100_000).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn dwords_that_a_row_shares_are_read_across_its_lanes() {
    // Three rows leave the last half of SIMD32 empty. Under the branch, some lanes cannot help.
    let source = "kernel __attribute__((reqd_work_group_size(16, 3, 1))) void k(global float *out) {
        local float tile[3][16];
        int x = get_local_id(0), y = get_local_id(1);
        tile[y][x] = 16 * y + x;
        barrier(CLK_LOCAL_MEM_FENCE);
        float sum = 0;
        for (int k = 0; k < 16; k++) sum += fmax(tile[y][k], 4) + tile[y][k] * k;
        if (x > 4) for (int k = 0; k < 8; k++) sum += tile[2 - y][k] + tile[1][k];
        out[16 * y + x] = sum;
    }";
    let expected = |id: u32| {
        let (x, y) = (id % 16, id / 16);
        let all: u32 = (0..16).map(|k| (16 * y + k).max(4) + (16 * y + k) * k).sum();
        (all + (0..8).filter(|_| x > 4).map(|k| 16 * (2 - y) + 16 + 2 * k).sum::<u32>()) as f32
    };
    for setup in setups() {
        let program = setup.build(source, "");
        if program.code("k").simd_width >= 16 {
            assert_eq!(reads(setup, &program)[..halves(&program)], vec![Channels(1); halves(&program)], "{setup}");
        }
        let out = program.buffer(&[0f32; 48]);
        program.run("k", &[16, 3], Some(&[16, 3]), &[&out]);
        assert_eq!(out.read(), (0..48).map(expected).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn near_dwords_share_a_message_and_neighbouring_rows_a_product() {
    let source = "kernel void k(global uint *out, global const uint *in, int n) {
        int x = get_global_id(0) + 1, y = get_global_id(1) + 1;
        out[(y - 1) * 8 + x - 1] = in[y * n + x + 2] ^ in[y * n + x - 1] ^ in[(y - 1) * n + x] ^ in[(y + 1) * n + x];
    }";
    let cells = scrambled(11 * 7);
    let expected = |id: usize| {
        let at = (id / 8 + 1) * 11 + id % 8 + 1;
        cells[at + 2] ^ cells[at - 1] ^ cells[at - 11] ^ cells[at + 11]
    };
    for setup in setups() {
        let program = setup.build(source, "");
        let reads = reads(setup, &program);
        assert_eq!((reads[0], reads.len()), (Channels(0b1001), 3 * halves(&program)), "{setup}");
        if setup.model == Model::Skl {
            let products = instructions(setup.model, &program, "k")
                .into_iter()
                .filter(|inst| inst.op == Op::Mul && inst.lanes() > 1);
            assert_eq!(products.count(), halves(&program), "{setup}");
        }
        let out = program.buffer(&[0u32; 40]);
        program.run("k", &[8, 5], None, &[&out, &program.buffer(&cells), &11]);
        assert_eq!(out.read(), (0..40).map(expected).collect::<Vec<_>>(), "{setup}");
    }
}
