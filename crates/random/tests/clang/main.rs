//! Compares the front end with Clang 15 on random expressions, conversions, overloads and initialisers: whether each
//! is accepted, whether `-Werror` would stop it, and its type and value.
//!
//! `SEEDS=FIRST..LAST` tries other cases.

mod cases;

use std::collections::HashMap;
use std::ops::Range;

use cruller_compiler::{Compiler, Input, Options, Stage};
use cruller_testkit::{Engine, Model, Setup, clang};

const PRELUDE: &str = include_str!("prelude.cl");
/// Room for what one case writes.
const WORDS: usize = 160;
const UNWRITTEN: u64 = u64::from_ne_bytes([0xcd; 8]);
const BATCH: usize = 500;

/// Clang's errors for what `docs/writing/language.md` lists as accepted here.
const LENIENCIES: &[&str] = &[
    "scalar operand type has greater rank than the type of the vector element",
    "is ambiguous",
    "where floating point type is not allowed",
];

/// The cases, each on a line that its seed numbers.
fn source(cases: &[(u64, String)]) -> String {
    let lines = cases.iter().map(|(seed, text)| format!("#line {seed} \"case\"\n{text}\n"));
    PRELUDE.to_owned() + &lines.collect::<String>()
}

fn run_clang(cases: &[(u64, String)], version: &str, action: &str) -> (String, String) {
    // These make overflow wrap and conversions saturate, as they do here.
    let defined = "-fwrapv -fno-strict-float-cast-overflow";
    clang::run(&source(cases), &format!("-target spir64 {version} -DRUNTIME= -ferror-limit=0 {defined} {action}"))
}

/// The messages of one kind, for each seed that has any.
fn messages<'a>(log: &'a str, kind: &str) -> HashMap<u64, Vec<&'a str>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for (place, message) in log.lines().filter_map(|line| line.split_once(kind)) {
        let seed = place.strip_prefix("case:").unwrap_or_else(|| panic!("in the prelude: {message}"));
        found.entry(seed.split(':').next().unwrap().parse().unwrap()).or_default().push(message);
    }
    found
}

/// What each function of LLVM's text stores, if all of that is constant.
fn folded(llvm: &str) -> HashMap<u64, Option<Vec<u64>>> {
    let function = |text: &str| {
        let (seed, rest) = text.split_once('(').unwrap();
        let body = rest.split("\n}").next().unwrap();
        let stores =
            body.split("store volatile i64 ").skip(1).map(|store| store.split(',').next()?.parse::<i64>().ok());
        (seed.parse().unwrap(), stores.map(|word| Some(word? as u64)).collect())
    };
    llvm.split(" @case_").skip(1).map(function).collect()
}

/// Returns the cases that both accept.
fn compare_verdicts(cases: Vec<(u64, String)>, version: &str, faults: &mut Vec<String>) -> Vec<(u64, String)> {
    let (_, log) = run_clang(&cases, version, "-fsyntax-only");
    let (errors, warnings) = (messages(&log, ": error: "), messages(&log, ": warning: "));
    let compiler = Compiler::new(Setup::new(Model::Skl, Engine::Interpret).device().machine().clone());
    let options = Options::parse(&format!("{version} -DRUNTIME=volatile"), Stage::Compile).unwrap();
    let is_shared = |case: &(u64, String)| {
        let ours = compiler.compile(Input::Source(source(std::slice::from_ref(case)).as_bytes()), &[], &options);
        let (seed, text) = case;
        let is_lenient = |message: &str| LENIENCIES.iter().any(|known| message.contains(known));
        let fault = match (errors.get(seed), &ours.program) {
            _ if ours.log.contains("internal compiler error") => Some(ours.log),
            (None, None) => Some(format!("only Clang accepts it\n{}", ours.log)),
            (Some(errors), Some(_)) => (!is_lenient(errors[0])).then(|| format!("Clang says {errors:?}")),
            (None, Some(_)) if !warnings.contains_key(seed) => Some(ours.log).filter(|log| !log.is_empty()),
            _ => None,
        };
        faults.extend(fault.map(|fault| format!("{text}\n{fault}")));
        ours.program.is_some() && !errors.contains_key(seed)
    };
    cases.into_iter().filter(is_shared).collect()
}

/// Returns how many cases had a value to compare.
fn compare_values(cases: &[(u64, String)], version: &str, faults: &mut Vec<String>) -> usize {
    let theirs = folded(&run_clang(cases, version, "-w -O1 -S -emit-llvm").0);
    let calls = cases.iter().enumerate().map(|(index, (seed, _))| format!("case_{seed}(out + {});\n", index * WORDS));
    let text = format!("{}kernel void k(out_t out) {{ {} }}", source(cases), calls.collect::<String>());
    let options = format!("{version} -DRUNTIME=volatile -cl-fp32-correctly-rounded-divide-sqrt");
    let program = Setup::new(Model::Skl, Engine::Interpret).simd(8).build(&text, &options);
    let out = program.output::<u64>(cases.len() * WORDS);
    program.run("k", &[1], None, &[&out]);
    let mut compared = 0;
    for ((seed, text), ours) in cases.iter().zip(out.read().chunks(WORDS)) {
        let Some(theirs) = &theirs[seed] else { continue };
        let ours = &ours[..ours.iter().rposition(|&word| word != UNWRITTEN).map_or(0, |last| last + 1)];
        faults.extend((ours != theirs).then(|| format!("{text}\nClang gives {theirs:x?}\nand Cruller {ours:x?}")));
        compared += 1;
    }
    compared
}

fn check(version: &str, usual: Range<u64>) {
    let chosen = std::env::var("SEEDS").ok().map(|range| {
        let (first, last) = range.split_once("..").expect("FIRST..LAST");
        first.parse().unwrap()..last.parse().unwrap()
    });
    let seeds: Vec<u64> = chosen.unwrap_or(usual).collect();
    let (mut faults, mut compared) = (Vec::new(), 0);
    for batch in seeds.chunks(BATCH) {
        let cases = batch.iter().map(|&seed| (seed, cases::generate(seed))).collect();
        compared += compare_values(&compare_verdicts(cases, version, &mut faults), version, &mut faults);
    }
    assert!(faults.is_empty(), "{} differences:\n\n{}", faults.len(), faults.join("\n\n"));
    assert!(compared > seeds.len() / 2, "only {compared} values were compared");
}

#[test]
fn version_1() {
    check("-cl-std=CL1.2", 1..1001);
}

#[test]
fn version_2() {
    check("-cl-std=CL2.0", 1001..2001);
}
