//! Arbitrary bytes must never cause a panic, and what decodes must survive a round trip.

use cruller_hw::Model;
use cruller_hw::isa::{Compaction, Inst, Op, assemble, decode, decode_program, encode, encode_program, validate};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// Words with a real opcode and few bits set, since dense ones nearly always hold a reserved value.
fn decodable(model: Model) -> impl Iterator<Item = Inst> {
    let mut random = SmallRng::seed_from_u64(model as u64);
    (0..20_000).filter_map(move |_| {
        let bits = (0..random.random_range(1..4)).fold(u128::MAX, |bits, _| bits & random.random::<u128>());
        let op = Op::ALL[random.random_range(0..Op::ALL.len())];
        let word = bits & !0x7f | u128::from(op.info().code);
        decode(model, &word.to_le_bytes()).ok().map(|(inst, _)| inst)
    })
}

#[test]
fn decoded_instructions_encode_to_the_same_meaning() {
    for model in Model::ALL {
        let mut encoded = 0;
        for inst in decodable(model) {
            let complaints = validate(model, &inst);
            let text = inst.display(model).to_string();
            let Ok(bytes) = encode(model, &inst) else {
                assert!(complaints.iter().any(|rule| rule.name == "encoding"), "{model}: {text}");
                continue;
            };
            assert_eq!(decode(model, &bytes), Ok((inst, 16)), "{model}: {text}");
            encoded += 1;
        }
        assert!(encoded > 1000, "{model}: only {encoded} instructions were tried");
    }
}

#[test]
fn valid_instructions_print_and_parse_back() {
    for model in Model::ALL {
        let is_valid = |inst: &Inst| !validate(model, inst).iter().any(|rule| rule.is_fault());
        for inst in decodable(model).filter(is_valid) {
            let text = inst.display(model).to_string();
            let code = assemble(model, &text).unwrap_or_else(|error| panic!("{model}: {text}: {error}"));
            assert_eq!(decode(model, &code).unwrap().0.display(model).to_string(), text, "{model}");
        }
    }
}

#[test]
fn compaction_changes_no_instruction() {
    for model in Model::ALL {
        let mut random = SmallRng::seed_from_u64(7);
        let compact_word = |_| {
            let op = Op::ALL[random.random_range(0..Op::ALL.len())];
            let word = random.random::<u64>() & !0x7f | 1 << 29 | u64::from(op.info().code);
            decode(model, &word.to_le_bytes()).ok().map(|(inst, _)| inst)
        };
        let is_plain = |inst: &Inst| inst.op.has_dst() && !inst.op.is_branch() && encode(model, inst).is_ok();
        let reads_ip = |inst: &Inst| inst.display(model).to_string().contains("ip");
        let program: Vec<Inst> =
            (0..20_000).filter_map(compact_word).filter(|inst| is_plain(inst) && !reads_ip(inst)).collect();
        let code = encode_program(model, &program, Compaction::On).unwrap();
        assert!(code.len() < 14 * program.len(), "{model}: few were compacted");
        assert!(decode_program(model, &code).unwrap().iter().map(|at| &at.inst).eq(&program), "{model}");
    }
}

#[test]
fn short_input_is_an_error() {
    let bytes = encode(Model::Skl, &Inst::nop()).unwrap();
    assert!((0..16).all(|length| decode(Model::Skl, &bytes[..length]).is_err()));
}
