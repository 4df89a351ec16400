//! Large programs, and many builds at once, fit in 4 GiB of address space.

use std::sync::Barrier;
use std::thread;

use cruller_compiler::{Compiler, Input, Options};
use cruller_hw::Model;

const CAP: u64 = 4 << 30;

fn builds(source: &str) {
    // SAFETY: the pointer is to a whole `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: CAP, rlim_max: CAP }) }, 0);
    let mut compiler = Compiler::new(cruller_intel::machine(Model::Skl));
    (compiler.verify, compiler.cache) = (false, None);
    let outcome = compiler.build(Input::Source(source.as_bytes()), &Options::default());
    assert!(outcome.program.is_some(), "{}", outcome.log);
}

#[test]
fn a_long_chain_of_calls() {
    let link = |n| format!("uint f{}(uint x) {{ return f{n}(x * {}u + 1) ^ x >> 3; }}\n", n + 1, 2 * n + 3);
    let chain: String = (0..3000).map(link).collect();
    builds(&format!("uint f0(uint x) {{ return x; }}\n{chain} kernel void k(global uint *x) {{ *x = f3000(*x); }}"));
}

#[test]
fn sixteen_builds_at_once() {
    let kernel = |n| format!("kernel void k{n}(global float *x) {{ *x = pow(sin(*x), {n}.5f); }}\n");
    let plain: String = (0..8).map(kernel).collect();
    let deep = format!("{plain} constant int one = {}1{};", "(".repeat(1000), ")".repeat(1000));
    let start = Barrier::new(16);
    thread::scope(|scope| {
        for source in [&plain, &deep].repeat(8) {
            scope.spawn(|| {
                start.wait();
                builds(source);
            });
        }
    });
}
