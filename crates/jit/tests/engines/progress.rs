//! What random programs do not reach: waiting, cancelling, and size.

use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::ExecSize::{Simd1, Simd8};
use cruller_hw::isa::GenType::{D, UD};
use cruller_hw::isa::{CondMod, Dst, Flag, Grf, INST_BYTES, Inst, Op, Predicate, Src};
use cruller_hw::message::{Access, AtomicOp, Channels, Message, Simd, Space};
use cruller_jit::Backend;

use super::machine::{Case, OUTPUT, barrier, end, grf, send, vector};
use cruller_eu::cancel::Cancel;
use cruller_eu::fault::FaultKind;

/// Four threads. `r1` holds each lane's own offset, `r2` the thread's number, and `r3` zero.
fn case(mut code: Vec<Inst>) -> Case {
    code.extend(end());
    let own = |thread: u32| (0..8).map(|lane| 4 * (8 * thread + lane)).chain([thread; 8]).chain([0; 8]).collect();
    Case { output_bytes: 128, ..Case::new(Model::Skl, WalkerSimd::Simd8, code, (0..4).map(own).collect()) }
}

fn branch(op: Op, instructions: i32) -> Inst {
    let distance = instructions * INST_BYTES as i32;
    let (size, uip) = if op == Op::Jmpi { (Simd1, 0) } else { (Simd8, if op == Op::If { distance } else { 0 }) };
    Inst::branch(op, size, distance, uip)
}

fn when(inst: Inst) -> Inst {
    inst.with_predicate(Flag::F0_0, Predicate::NORMAL)
}

fn compare(register: u32, cond: CondMod, other: impl Into<Src>) -> Inst {
    Inst::binary(Op::Cmp, Simd8, Dst::null(D), vector(register, D), other).with_cond(cond, Flag::F0_0)
}

fn store_r2() -> Inst {
    let (space, channels) = (Space::Surface(OUTPUT), Channels::first(1));
    send(Message::Untyped { access: Access::Write, space, simd: Simd::Simd8, channels, header: false }, None, 1)
}

#[test]
fn a_thread_can_wait_for_a_later_one_between_barriers() {
    // Dword 0 of local memory names the thread whose turn it is, and counts down from 3.
    let atomic = |op, returns| Message::Atomic {
        space: Space::LOCAL,
        simd: Simd::Simd8,
        op,
        wide: false,
        returns,
        header: false,
    };
    let once = |inst: Inst| Inst { exec_size: Simd1, ..inst.with_no_mask() };
    let set_r4 = |value: u32| Inst::mov(Simd8, Dst::new(grf(4, 0), UD), value);
    let mut code = vec![set_r4(3), send(atomic(AtomicOp::Exchange, false), None, 3), set_r4(0)];
    code.extend(barrier());
    code.push(send(atomic(AtomicOp::Add, true), Some(Grf::new(5)), 3));
    code.extend([compare(5, CondMod::Ne, vector(2, D)), when(branch(Op::Jmpi, -2))]);
    code.push(once(send(atomic(AtomicOp::Dec, false), None, 3)));
    code.extend(barrier());
    code.extend([send(atomic(AtomicOp::Add, true), Some(Grf::new(2)), 3), store_r2()]);
    assert_eq!(case(code).translate(), Ok(vec![u32::MAX; 32]));
}

#[test]
fn a_thread_can_wait_for_a_later_one_with_plain_loads() {
    // Dword 0 of the output counts the threads that are done, from the last to the first.
    let (space, channels) = (Space::Surface(OUTPUT), Channels::first(1));
    let word = |access| Message::Untyped { access, space, simd: Simd::Simd8, channels, header: false };
    let set = |register, op, a: u32, b: Src| Inst::binary(op, Simd8, Dst::new(grf(register, 0), UD), vector(a, UD), b);
    let mut code = vec![set(6, Op::Xor, 2, 3_u32.into()), send(word(Access::Read), Some(Grf::new(5)), 3)];
    code.extend([compare(5, CondMod::Ne, vector(6, D)), when(branch(Op::While, -2))]);
    code.extend([set(4, Op::Add, 5, 1_u32.into()), send(word(Access::Write), None, 3)]);
    assert_eq!(case(code).translate().unwrap()[0], 4);
}

#[test]
fn a_thread_that_ends_releases_a_barrier() {
    let mut code = vec![compare(2, CondMod::Eq, 1), when(branch(Op::Jmpi, 4))];
    code.extend(barrier().into_iter().chain([store_r2()]));
    let expected = [0, 0, 2, 3].map(|thread| [thread; 8]);
    assert_eq!(case(code).translate().unwrap(), expected.as_flattened());
}

#[test]
fn an_endless_loop_can_be_cancelled() {
    let code = vec![compare(3, CondMod::Eq, vector(2, D)), Inst::nop(), when(branch(Op::Jmpi, -1))];
    for backend in Backend::all() {
        let cancel = Cancel::new();
        let fault = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(100));
                cancel.cancel();
            });
            case(code.clone()).run(Some(backend), &cancel).unwrap_err()
        });
        assert_eq!(fault.kind, FaultKind::Cancelled);
    }
}

#[test]
fn thousands_of_branches_and_live_values_compile() {
    let to = |register| Dst::new(grf(register, 0), UD);
    let mut code: Vec<Inst> =
        (10..110).map(|register| Inst::binary(Op::Add, Simd8, to(register), vector(1, UD), register)).collect();
    let top = code.len() as i32;
    for step in 0..1500 {
        let [a, b] = [step * 7, step * 13 + 5].map(|index| 10 + index % 100);
        code.extend([compare(a, CondMod::Lt, vector(b, D)), when(branch(Op::If, 2))]);
        code.extend([Inst::binary(Op::Xor, Simd8, to(a), vector(a, UD), vector(b, UD)), branch(Op::Endif, 1)]);
    }
    code.extend([Inst::binary(Op::Add, Simd8, to(3), vector(3, UD), 1_u32), compare(3, CondMod::Le, vector(2, D))]);
    code.push(when(branch(Op::While, top - code.len() as i32)));
    code.extend((10..110).map(|register| Inst::binary(Op::Add, Simd8, to(2), vector(2, UD), vector(register, UD))));
    code.push(store_r2());
    let case = case(code);
    assert_eq!(case.translate().unwrap(), case.interpret().unwrap());
}
