//! A by-value struct that is read at a run-time index.

use cruller_hw::isa::{GenType, Op, Place, Src, rules};

use crate::{indirect_source, instructions, sends, setups, width, writes_a0};

const SOURCE: &str = "
    typedef struct { int pad[3]; int item[21]; } Table;
    kernel void per_lane(global int *out, Table table) {
        int i = get_local_id(0) * 5 % 21;
        out[get_local_id(0)] = table.item[i] + i;
    }
    kernel void uniform(global int *out, Table table, int i) { out[get_local_id(0)] = table.item[i]; }
    kernel void fixed(global int *out, Table table) { out[get_local_id(0)] = table.item[7]; }";

#[test]
fn a_varying_index_goes_through_a_temporary_and_a0() {
    for setup in setups() {
        let program = setup.build(SOURCE, "");
        let code = instructions(setup.model, &program, "per_lane");
        assert_eq!(sends(&code), 1, "{setup}: only the result goes to memory");

        let lanes = width(setup).min(rules::address_words(setup.model.generation()) as usize);
        let reads: Vec<_> = code.iter().filter_map(|inst| Some((inst.lanes(), indirect_source(inst)?.place))).collect();
        let read = (lanes as u32, Place::IndirectRows { addr: 0, offset: 0 });
        assert_eq!(reads, vec![read; width(setup) / lanes], "{setup}");

        let first = code.iter().position(writes_a0).unwrap();
        let [add, fill, mov] = code[first - 1..first + 2] else { unreachable!() };
        assert!(add.op == Op::Add && add.dst.ty == GenType::UW && add.src[1].is_imm(), "{setup}: the base is added");
        assert_ne!(add.dst.place, add.src[0].as_reg().unwrap().place, "{setup}: the offset is kept");
        assert!(fill.no_mask && fill.src[0].is_imm(), "{setup}: disabled lanes get a valid address");
        assert!(writes_a0(&mov) && matches!(mov.src[0], Src::Reg(src) if src.place == add.dst.place), "{setup}");

        let out = program.output::<i32>(21);
        program.run("per_lane", &[21], Some(&[21]), &[&out, &(0..24).map(|n| 100 * n).collect::<Vec<i32>>()]);
        assert_eq!(out.read(), (0..21).map(|id| id * 5 % 21).map(|i| 100 * (i + 3) + i).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn a_uniform_index_takes_one_lane_and_a_constant_one_none() {
    for setup in setups() {
        let program = setup.build(SOURCE, "");
        let reads = |kernel| -> Vec<_> {
            let code = instructions(setup.model, &program, kernel);
            code.iter()
                .filter(|inst| indirect_source(inst).is_some())
                .map(|inst| (inst.lanes(), inst.no_mask))
                .collect()
        };
        assert_eq!((reads("uniform"), reads("fixed")), (vec![(1, true)], vec![]), "{setup}");

        let (out, table) = (program.output::<i32>(3), (0..24).collect::<Vec<i32>>());
        program.run("uniform", &[3], None, &[&out, &table, &20]);
        assert_eq!(out.read(), [23; 3], "{setup}");
        // Undefined in OpenCL, but it must not reach outside the struct.
        program.run("uniform", &[3], None, &[&out, &table, &1_000_000]);
        assert!(table.contains(&out.read()[0]), "{setup}");
    }
}

#[test]
fn every_element_size_is_read_under_divergence() {
    let source = "
        typedef struct { uchar b[40]; ushort w[20]; uint d[10]; ulong q[5]; } Mixed;
        kernel void k(global ulong *out, Mixed m) {
            uint i = get_local_id(0);
            if (i % 3 != 1) out[i] = m.b[39 - i] ^ (ulong)m.w[i % 20] << 8 ^ (ulong)m.d[i % 10] << 24 ^ m.q[i % 5];
        }";
    let bytes: Vec<u8> = (0..160u32).map(|n| (n * 37 + 11) as u8).collect();
    let read =
        |at: usize, size: usize| bytes[at..at + size].iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
    let value = |i: usize| {
        read(39 - i, 1) ^ read(40 + i % 20 * 2, 2) << 8 ^ read(80 + i % 10 * 4, 4) << 24 ^ read(120 + i % 5 * 8, 8)
    };
    for setup in setups() {
        let program = setup.build(source, "");
        let out = program.buffer(&[0u64; 37]);
        program.run("k", &[37], Some(&[37]), &[&out, &bytes]);
        assert_eq!(out.read(), (0..37).map(|i| if i % 3 != 1 { value(i) } else { 0 }).collect::<Vec<_>>(), "{setup}");
    }
}

#[test]
fn a_struct_too_large_for_the_registers_is_read_from_a_buffer() {
    let source = "
        typedef struct { int item[300]; } Large;
        kernel void k(global int *out, Large large) {
            out[get_local_id(0)] = large.item[get_local_id(0) * 9] - large.item[299];
        }";
    for setup in setups() {
        let program = setup.build(source, "");
        assert_eq!(program.code("k").overflow.fields.len(), 1, "{setup}");
        let out = program.output::<i32>(30);
        program.run("k", &[30], Some(&[30]), &[&out, &(0..300).collect::<Vec<i32>>()]);
        assert_eq!(out.read(), (0..30).map(|id| id * 9 - 299).collect::<Vec<_>>(), "{setup}");
    }
}
