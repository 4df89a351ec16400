//! Arbitrary bytes must never cause a panic, and what decodes must survive a round trip.

use cruller_hw::Model;
use cruller_hw::isa::{Inst, Op, assemble, decode, encode, validate};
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
fn short_input_is_an_error() {
    let bytes = encode(Model::Skl, &Inst::nop()).unwrap();
    assert!((0..16).all(|length| decode(Model::Skl, &bytes[..length]).is_err()));
}
