use super::*;
use crate::isa::{Dst, GenType, Place, Src, parse_program};

/// Each block of `cases.txt`: the rule, the model, a program that breaks the rule, and a mended one.
fn cases() -> impl Iterator<Item = (&'static str, Model, &'static str, &'static str)> {
    let blocks = include_str!("cases.txt").split("\n\n").filter(|block| !block.starts_with('#'));
    blocks.map(|block| {
        let (title, programs) = block.split_once("\n- ").expect(block);
        let (rule, model) = title.split_once(" on ").expect(block);
        let (broken, mended) = programs.split_once("\n+ ").expect(block);
        (rule, model.parse().expect(block), broken, mended)
    })
}

fn complaints(model: Model, text: &str) -> Vec<&'static str> {
    let program = parse_program(model, &text.replace(" / ", "\n")).unwrap_or_else(|error| panic!("{text}: {error}"));
    validate_program(model, &program).iter().map(|violation| violation.rule.name).collect()
}

#[test]
fn each_case_breaks_its_rule_and_its_mended_form_breaks_none() {
    for (rule, model, broken, mended) in cases() {
        assert!(complaints(model, broken).contains(&rule), "{rule}: no complaint about {broken}");
        assert_eq!(complaints(model, mended), [""; 0], "{rule}: complaints about {mended}");
    }
}

#[test]
fn every_rule_has_a_case_and_a_name_of_its_own() {
    for rule in Rule::all() {
        // Text cannot state a misaligned element: see the next test.
        let has_case = rule.name == "element-alignment" || cases().any(|case| case.0 == rule.name);
        assert!(has_case, "no case breaks {}", rule.name);
        assert_eq!(Rule::all().filter(|other| other.name == rule.name).count(), 1, "{}", rule.name);
    }
}

#[test]
fn a_misaligned_element_is_a_fault() {
    let dst = Dst::new(Place::grf_at(64), GenType::F);
    let inst = Inst::mov(ExecSize::Simd1, dst, Src::scalar(Place::grf_at(34), GenType::F));
    assert_eq!(format!("{:?}", validate(Model::Skl, &inst)), "[element-alignment]");
}

#[test]
fn the_widest_execution_size_follows_the_model() {
    use Model::*;
    for (model, text, lanes) in [
        (Skl, "add (16|M0) r2.0<1>:f r4.0<8;8,1>:f r6.0<8;8,1>:f", 16),
        (Skl, "add (16|M0) r2.0<1>:df r8.0<4;4,1>:df r12.0<4;4,1>:df", 8),
        (Skl, "math.iqot (16|M0) r2.0<1>:d r4.0<8;8,1>:d r6.0<8;8,1>:d", 8),
        (Skl, "madm (16|M0) r2.mme0:df r8.nomme:df r12.nomme:df r16.nomme:df", 4),
        (Hsw, "mad (16|M0) r2.0<1>:f r4.0<2;1>:f r6.0<2;1>:f r8.0<1>:f", 16),
        (Ivb, "mad (16|M0) r2.0<1>:f r4.0<2;1>:f r6.0<2;1>:f r8.0<1>:f", 8),
        (Bdw, "mov (16|M0) r2.0<1>:d r[a0.0]<1,0>:d", 16),
        (Hsw, "mov (16|M0) r2.0<1>:d r[a0.0]<1,0>:d", 8),
        (Hsw, "mov (16|M0) r2.0<1>:d r4.0<16;16,1>:b", 8),
    ] {
        let inst = parse_program(model, text).unwrap()[0].inst;
        assert_eq!(max_exec_size(model, &inst).lanes(), lanes, "{model}: {text}");
    }
}
