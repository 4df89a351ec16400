//! Sub-group shuffles.

use cruller_hw::isa::{GenType, Op, Region, Src, rules};

use crate::{indirect_source, instructions, setups, width, writes_a0};

const SOURCE: &str = "
    #define ID get_local_id(0)
    kernel void fixed(global int *x) { x[ID] = sub_group_shuffle(x[ID], 5); }
    kernel void of_uniform(global int *x, int u) { x[ID] = sub_group_shuffle(u, x[ID]); }
    kernel void per_lane(global int *x, global const uint *lane) { x[ID] = sub_group_shuffle(x[ID], lane[ID]); }
    kernel void uniform(global int *x, uint lane) { x[ID] = sub_group_shuffle(x[ID], lane); }";

#[test]
fn a_constant_lane_or_a_uniform_value_needs_no_a0() {
    for setup in setups() {
        let program = setup.build(SOURCE, "");
        let [fixed, of_uniform] = ["fixed", "of_uniform"].map(|kernel| instructions(setup.model, &program, kernel));
        assert!(!fixed.iter().chain(&of_uniform).any(writes_a0), "{setup}");
        let loaded = fixed.iter().find(|inst| inst.op.is_send()).unwrap().dst.place.grf_address().unwrap();
        let is_broadcast = |src: &Src| {
            src.as_reg()
                .is_some_and(|src| src.place.grf_address() == Some(loaded + 5 * 4) && src.region == Region::SCALAR)
        };
        assert!(fixed.iter().any(|inst| inst.op == Op::Mov && is_broadcast(&inst.src[0])), "{setup}");

        let x = program.buffer(&(0..32).collect::<Vec<i32>>());
        program.run("fixed", &[32], Some(&[32]), &[&x]);
        assert_eq!(x.read(), (0..32).map(|id| id - id % width(setup) as i32 + 5).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn any_other_lane_is_scaled_to_bytes_and_added_into_a0() {
    for setup in setups() {
        let program = setup.build(SOURCE, "");
        let code = instructions(setup.model, &program, "per_lane");
        let lanes = width(setup).min(rules::address_words(setup.model.generation()) as usize);
        let adds: Vec<_> = code.windows(2).filter(|pair| pair[0].op == Op::Add && writes_a0(&pair[0])).collect();
        assert_eq!(adds.len(), width(setup) / lanes, "{setup}");
        for pair in &adds {
            let offsets = pair[0].src[0].as_reg().unwrap();
            assert_eq!((offsets.ty, offsets.region.hstride), (GenType::UW, 2), "{setup}: low words of dwords");
            assert_eq!(pair[0].src[1], adds[0][0].src[1], "{setup}: both halves have the same base");
            assert!(indirect_source(&pair[1]).is_some() && pair[1].lanes() == lanes as u32, "{setup}");
        }
        let before = &code[code.iter().position(writes_a0).unwrap() - 1];
        assert_eq!((before.op, before.src[1]), (Op::Shl, 2u32.into()), "{setup}");

        let size = width(setup) as i32;
        let x = program.buffer(&(0..32).collect::<Vec<i32>>());
        program.run(
            "per_lane",
            &[32],
            Some(&[32]),
            &[&x, &program.buffer(&(0..32).map(|id| id * 7).collect::<Vec<i32>>())],
        );
        let expected: Vec<_> = (0..32).map(|id| id - id % size + id * 7 % size).collect();
        assert_eq!(x.read(), expected, "{setup}");
        program.run("uniform", &[32], Some(&[32]), &[&x, &6]);
        assert_eq!(x.read(), (0..32).map(|id| expected[(id - id % size + 6) as usize]).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn every_element_size_is_shuffled_under_divergence() {
    let source = "
        kernel void k(global ulong *x) {
            uint id = get_local_id(0), other = get_sub_group_local_id() ^ 6;
            ulong mine = x[id];
            if (id & 1)
                x[id] = sub_group_shuffle(mine, other) + sub_group_shuffle((uint)(mine >> 8), other)
                    + sub_group_shuffle((ushort)(mine >> 16), other) + sub_group_shuffle((uchar)(mine >> 40), other);
        }";
    let input: Vec<u64> = (1..=32u64).map(|n| n.wrapping_mul(0x0123_4567_89ab_cdef)).collect();
    let sum = |x: u64| x + (x >> 8 & 0xffff_ffff) + (x >> 16 & 0xffff) + (x >> 40 & 0xff);
    let expected: Vec<_> = (0..32).map(|id| if id & 1 == 1 { sum(input[id ^ 6]) } else { input[id] }).collect();
    for setup in setups() {
        let program = setup.build(source, "");
        let x = program.buffer(&input);
        program.run("k", &[32], Some(&[32]), &[&x]);
        assert_eq!(x.read(), expected, "{setup}");
    }
}
