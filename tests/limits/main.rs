//! Each limit of `docs/writing/limits.md` is passed, in a process with 2 GiB of memory, and is refused by name.

mod device;
mod formats;
mod source;

use std::sync::{Mutex, MutexGuard};

use cruller_compiler::{Compiler, Input, Options, Stage};
use cruller_hw::Model;

const CAP: u64 = 2 << 30;

/// Caps the process's address space. The tests take turns, so that each has all of it.
fn capped() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    // SAFETY: the pointer is to a whole `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: CAP, rlim_max: CAP }) }, 0);
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn compiler(model: Model) -> Compiler {
    let mut compiler = Compiler::new(cruller_intel::machine(model));
    (compiler.verify, compiler.cache) = (false, None);
    compiler
}

#[track_caller]
fn refuses(model: Model, input: Input, options: &str, complaint: &str) {
    let outcome = compiler(model).build(input, &Options::parse(options, Stage::Compile).unwrap());
    let first_line = outcome.log.lines().next().unwrap_or_default();
    assert!(outcome.program.is_none() && first_line.contains(complaint), "wanted `{complaint}`: {first_line:.300}");
    assert!(outcome.log.len() < 40_000, "`{complaint}` takes {} bytes of log", outcome.log.len());
}

/// A piece of text for each number below `count`.
fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}
