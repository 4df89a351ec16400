//! The JIT against the interpreter, on random programs. `CRULLER_SEEDS=0..10000` runs more of them.

mod arithmetic;
mod atomics;
mod corners;
mod generate;
mod idioms;
mod images;
mod machine;
mod messages;
mod progress;
mod strides;
mod translations;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cruller_eu::cancel::Cancel;
use cruller_hw::isa::{self, Inst, Op};
use cruller_jit::Backend;

use machine::Case;

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("CRULLER_SEEDS") else { return 0..100 };
    let (first, end) = seeds.split_once("..").expect("CRULLER_SEEDS is a range");
    first.parse().unwrap()..end.parse().unwrap()
}

/// How a back end's result differs from the one that the interpreter gave.
fn difference(case: &Case, expected: &[u32]) -> Option<String> {
    Backend::all().into_iter().find_map(|backend| {
        let found = match catch_unwind(AssertUnwindSafe(|| case.run(Some(backend), &Cancel::new()))) {
            Ok(Ok(found)) => found,
            Ok(Err(fault)) => return Some(format!("{backend:?}: {fault}")),
            Err(_) => return Some(format!("{backend:?}: a panic")),
        };
        let index = found.iter().zip(expected).position(|(found, expected)| found != expected)?;
        Some(format!("{backend:?}: byte {:#x} holds {:#010x}, not {:#010x}", 4 * index, found[index], expected[index]))
    })
}

/// Leaves out each statement that the difference does not depend on, and describes what remains.
fn shrink(mut case: Case, statements: &[Range<usize>]) -> String {
    let differs = |case: &Case| difference(case, &case.interpret().ok()?);
    for statement in statements.iter().rev() {
        let mut smaller = case.clone();
        smaller.code[statement.clone()].fill(Inst::nop());
        if differs(&smaller).is_some() {
            case = smaller;
        }
    }
    let prologue = statements.iter().map(|statement| statement.start).min().unwrap_or(0);
    let lines = case.code.iter().enumerate().skip(prologue).filter(|(_, inst)| inst.op != Op::Nop);
    let lines = lines.map(|(index, inst)| format!("{:5} {}\n", index * isa::INST_BYTES, inst.display(case.model)));
    let Case { model, simd, last_mask, .. } = case;
    format!("{model}, {simd:?}, last mask {last_mask:#x}: {}\n{}", differs(&case).unwrap(), lines.collect::<String>())
}

#[test]
fn random_programs_give_the_interpreters_results() {
    let (mut compared, mut failures) = (0, Vec::new());
    for seed in seeds() {
        let (case, statements) = generate::case(seed);
        // Some valid instructions are ones that the interpreter does not have.
        let expected = match case.interpret() {
            Err(fault) if matches!(fault.kind, cruller_eu::fault::FaultKind::Unsupported(_)) => continue,
            outcome => outcome.unwrap_or_else(|fault| panic!("seed {seed}: {fault}")),
        };
        compared += 1;
        if difference(&case, &expected).is_some() {
            failures.push((seed, case, statements));
        }
    }
    let failed: Vec<u64> = failures.iter().map(|failure| failure.0).collect();
    let reports =
        failures.into_iter().take(4).map(|(seed, case, code)| format!("seed {seed}: {}", shrink(case, &code)));
    assert!(failed.is_empty(), "seeds {failed:?} differ:\n{}", reports.collect::<String>());
    assert!(compared * 10 > seeds().count() * 9, "only {compared} programs ran");
}
