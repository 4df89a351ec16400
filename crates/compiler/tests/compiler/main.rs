mod binaries;
mod cache;
mod groups;
mod linking;
mod ptx;
mod sub_groups;
mod tag;
mod variants;

use cruller_compiler::{Backend, Compiler, Input, Machine, Options, Outcome, Program, Stage};
use cruller_hw::Model;
use cruller_ir::Target;

fn compiler(model: Model) -> Compiler {
    let mut compiler = Compiler::new(Machine { backend: Backend::Gen(model), target: Target::with_features(&[]) });
    compiler.cache = None;
    compiler
}

fn options(text: &str) -> Options {
    Options::parse(text, Stage::Compile).unwrap()
}

#[track_caller]
fn succeeded(outcome: Outcome) -> Program {
    outcome.program.unwrap_or_else(|| panic!("{}", outcome.log))
}

#[track_caller]
fn build(compiler: &Compiler, source: &str, text: &str) -> Program {
    succeeded(compiler.build(Input::Source(source.as_bytes()), &options(text)))
}

/// All of an executable, for comparing.
fn contents(program: &Program) -> String {
    format!("{:?}", program.executable().unwrap())
}
