//! Branch units and compaction in whole programs.

use cruller_hw::Model;
use cruller_hw::isa::{
    Compaction, EncodeError, ExecSize, Inst, Op, decode_program, encode, encode_program, parse_program, trim_padding,
};

fn insts(model: Model, text: &str) -> Vec<Inst> {
    parse_program(model, text).unwrap().iter().map(|at| at.inst).collect()
}

fn last_dword(model: Model, inst: Inst) -> u32 {
    u32::from_le_bytes(*encode(model, &inst).unwrap().last_chunk().unwrap())
}

#[test]
fn each_generation_counts_distances_in_its_own_unit() {
    let (jump, branch) =
        (Inst::branch(Op::Jmpi, ExecSize::Simd1, -64, 0), Inst::branch(Op::If, ExecSize::Simd8, 32, 64));
    let models = [Model::Ivb, Model::Hsw, Model::Bdw];
    assert_eq!(models.map(|model| last_dword(model, jump) as i32), [-10, -80, -80]);
    assert_eq!(models.map(|model| last_dword(model, branch)), [0x0008_0004, 0x0008_0004, 32]);
}

#[test]
fn a_distance_beyond_the_field_is_refused() {
    let far = |op| Inst::branch(op, ExecSize::Simd1, 300 << 10, 0);
    assert_eq!(encode(Model::Ivb, &far(Op::Jmpi)), Err(EncodeError::BranchTooFar));
    assert_eq!(encode(Model::Hsw, &far(Op::Endif)), Err(EncodeError::BranchTooFar));
    assert!(encode(Model::Hsw, &far(Op::Jmpi)).is_ok() && encode(Model::Bdw, &far(Op::Endif)).is_ok());
}

const ADD: &str = "add (8|M0) r2.0<1>:f r3.0<8;8,1>:f r4.0<8;8,1>:f\n";

#[test]
fn compaction_keeps_branches_on_their_targets() {
    let text =
        format!("{ADD} top: {ADD} (f0.0) if (8) out out\n {ADD} {ADD} out: endif (8) end\n end: {ADD} while (8) top");
    for model in Model::ALL {
        let code = encode_program(model, &insts(model, &text), Compaction::On).unwrap();
        let program = decode_program(model, &code).unwrap();
        let sizes: Vec<u8> = program.iter().map(|at| at.size).collect();
        assert_eq!(sizes, [8, 8, 16, 8, 8, 16, 16, 16], "{model}");
        let targets: Vec<i64> = program.iter().flat_map(|at| at.targets(model)).collect();
        assert_eq!(targets, [48, 48, 64, 8], "{model}");
    }
}

#[test]
fn the_table_entry_that_mesa_reads_otherwise_is_not_used() {
    let text = "add (8|M0) r2.0<1>:f r3.5<0;1,0>:f r4.0<8;8,1>:f\n".repeat(2);
    let bytes = |model| encode_program(model, &insts(model, &text), Compaction::On).unwrap().len();
    assert_eq!([Model::Ivb, Model::Hsw, Model::Bdw].map(bytes), [32, 32, 16]);
}

#[test]
fn code_that_reads_ip_is_not_compacted() {
    let program = insts(Model::Ivb, &format!("(W) add (1) ip<1>:ud ip<0;1,0>:ud 48:d\n{ADD}{ADD}"));
    assert_eq!(encode_program(Model::Ivb, &program, Compaction::On).unwrap().len(), 48);
}

#[test]
fn a_branch_out_of_the_program_is_refused() {
    let error = encode_program(Model::Skl, &insts(Model::Skl, "nop\n(W) jmpi -32"), Compaction::Off).unwrap_err();
    assert_eq!(error.to_string(), "at byte 16: the branch's target is no instruction of the program");
}

#[test]
fn trimming_keeps_the_zeros_inside_the_last_instruction() {
    let mut code = encode(Model::Skl, &Inst::nop()).unwrap().to_vec();
    code.resize(64, 0);
    assert_eq!(trim_padding(&code).len(), 16);
}
