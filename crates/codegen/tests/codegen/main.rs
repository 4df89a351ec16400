//! The back end's machine code, and its results on the software GPU.

mod arguments;
mod arrays;
mod compares;
mod counts;
mod division;
mod large;
mod loops;
mod random;
mod savings;
mod shuffles;
mod stages;
mod wide;

use cruller_hw::isa::{self, Inst, Place, RegSrc};
use cruller_testkit::{Engine, Model, Program, Setup};

/// Every model at both widths, on the strict interpreter.
fn setups() -> impl Iterator<Item = Setup> {
    Setup::all().filter(|setup| setup.engine == Engine::Interpret)
}

fn width(setup: Setup) -> usize {
    setup.simd_width.expect("a forced width") as usize
}

/// A kernel's instructions, read back from its bytes.
fn instructions(model: Model, program: &Program, kernel: &str) -> Vec<Inst> {
    isa::decode_program(model, &program.code(kernel).code).unwrap().into_iter().map(|at| at.inst).collect()
}

fn indirect_source(inst: &Inst) -> Option<RegSrc> {
    inst.src[0].as_reg().copied().filter(|src| !src.place.is_direct())
}

fn writes_a0(inst: &Inst) -> bool {
    inst.dst.place == Place::from(isa::Arf::Address)
}

fn sends(code: &[Inst]) -> usize {
    code.iter().filter(|inst| inst.op.is_send() && !inst.ends_thread()).count()
}
