//! Whole launches: sharing out groups, stopping, and what the options do.

use cruller_hw::Model;
use cruller_softgpu::{Cancel, Config, Engine, FaultKind, MathSkew};

use crate::rig::{BUFFER, Rig};

const ENGINES: [Engine; 2] = [Engine::Interpret, Engine::Jit];

fn first_saved(rig: &mut Rig) -> u32 {
    u32::from_le_bytes(rig.saved(0)[..4].try_into().unwrap())
}

#[test]
fn each_group_of_the_box_runs_once() {
    let count_at_id = "
        (W) shl (1|M0) r2.0<1>:ud r0.7<0;1,0>:ud 2:ud
        (W) add (1|M0) r2.0<1>:ud r2.0<0;1,0>:ud r0.6<0;1,0>:ud
        (W) shl (1|M0) r2.0<1>:ud r2.0<0;1,0>:ud 2:ud
        (W) add (1|M0) r2.0<1>:ud r2.0<0;1,0>:ud r0.1<0;1,0>:ud
        (W) shl (1|M0) r2.0<1>:ud r2.0<0;1,0>:ud 2:ud
        (W) send (1|M0) r20:ud r2 @atomic.inc";
    for engine in ENGINES {
        let mut rig = Rig::new(Model::Skl, engine);
        (rig.walker.start_x, rig.walker.end_x, rig.walker.end_y, rig.walker.end_z) = (1, 4, 3, 2);
        rig.launch(count_at_id).unwrap();
        let expected = (0..64).map(|at| 100 + at + u32::from(at % 4 >= 1 && at / 4 % 4 < 3 && at / 16 < 2));
        assert_eq!(rig.dwords(BUFFER, 64), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_rehearsal_runs_nothing_and_short_launches_run_every_group() {
    for engine in ENGINES {
        let mut rig = Rig::new(Model::Skl, engine);
        rig.walker.end_x = 5;
        // From the second real launch on, it is known to be short.
        for (rehearses, count) in [(true, 100), (false, 105), (false, 110), (true, 110), (false, 115)] {
            rig.context.rehearses = rehearses;
            rig.launch("(W) send (1|M0) r20:ud r2 @atomic.inc").unwrap();
            assert_eq!(rig.dwords(BUFFER, 1), [count]);
        }
    }
}

#[test]
fn a_group_can_wait_for_the_one_before() {
    let take_turn = "
        (W) add (1|M0) r3.0<1>:ud r0.1<0;1,0>:ud 100:ud
        (W) add (1|M0) r4.0<1>:ud r0.1<0;1,0>:ud 101:ud
        again:
        (W) send (1|M0) r20:ud r2 @atomic.cmpwr
        (W) cmp (1|M0) (ne)f0.0 r9.0<1>:d r20.0<0;1,0>:d r3.0<0;1,0>:d
        (W&f0.0) jmpi again";
    for engine in ENGINES {
        let mut rig = Rig::new(Model::Skl, engine);
        rig.walker.end_x = 40;
        rig.launch(take_turn).unwrap();
        assert_eq!(rig.dwords(BUFFER, 1), [140]);
    }
}

#[test]
fn an_endless_kernel_can_be_cancelled_and_the_context_goes_on() {
    for engine in ENGINES {
        let (mut rig, cancel) = (Rig::new(Model::Skl, engine), Cancel::new());
        rig.walker.end_x = 8;
        rig.prepare("again:\nnop\n(W) jmpi again").walk();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                cancel.cancel();
            });
            rig.submit_until(&cancel)
        });
        assert_eq!(outcome.unwrap_err().kind, FaultKind::Cancelled);
        rig.launch("mov (1|M0) r20.0<1>:d 3:d").unwrap();
        assert_eq!(first_saved(&mut rig), 3);
    }
}

#[test]
fn a_fault_names_its_place_and_stops_the_groups_that_wait() {
    let mut rig = Rig::new(Model::Skl, Engine::Interpret);
    rig.walker.end_x = 4;
    let text = "
        (W) cmp (1|M0) (ne)f0.0 r9.0<1>:d r0.1<0;1,0>:d 0:d
        again:
        (W&f0.0) jmpi again
        (W) wait n0.0<0;1,0>:ud";
    let fault = rig.launch(text).unwrap_err();
    assert!(matches!(fault.kind, FaultKind::Undefined(_)), "{fault}");
    assert_eq!((fault.instruction, fault.group), (Some(32), Some([0, 0, 0])));
}

#[test]
fn code_is_validated_when_it_is_loaded() {
    for engine in ENGINES {
        let fault = Rig::new(Model::Skl, engine).launch("nop\nmov (16|M0) r127.0<1>:d 0:d").unwrap_err();
        assert!(matches!(fault.kind, FaultKind::InvalidCode(_)) && fault.instruction == Some(16), "{fault}");
    }
}

#[test]
fn the_interpreter_starts_registers_and_local_memory_as_garbage() {
    for text in ["mov (1|M0) r20.0<1>:d r50.0<0;1,0>:d", "send (8|M0) r20:ud r2 @read.local"] {
        let mut rig = Rig::new(Model::Skl, Engine::Interpret);
        rig.launch(text).unwrap();
        assert_ne!(first_saved(&mut rig), 0);
    }
}

#[test]
fn an_address_in_no_buffer_fails_the_launch() {
    for engine in [Engine::Interpret, Engine::Jit, Engine::Avx2] {
        for message in ["read.stateless", "write.stateless", "read.a64"] {
            let fault = Rig::new(Model::Skl, engine).launch(&format!("send (8|M0) r20:ud r2 @{message}")).unwrap_err();
            assert_eq!(fault.kind, FaultKind::BadAddress(0), "{message} on {engine:?}");
        }
    }
}

#[test]
fn skew_takes_either_neighbour_of_the_exact_value() {
    for (math_skew, third) in [(MathSkew::Up, 0x3eaa_aaab), (MathSkew::Down, 0x3eaa_aaaa)] {
        let mut rig = Rig::with(Config { math_skew, ..Config::new(Model::Skl.default_part(), Engine::Jit) });
        rig.launch("mov (1|M0) r2.0<1>:f 3.0:f\nmath.inv (1|M0) r20.0<1>:f r2.0<0;1,0>:f").unwrap();
        assert_eq!(first_saved(&mut rig), third);
    }
}

/// The statistics of one launch with many groups: instructions, messages and cycles.
fn statistics(text: &str, groups: u32) -> [u64; 3] {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut rig =
        Rig::with(Config { stats: Some(file.path().into()), ..Config::new(Model::Skl.default_part(), Engine::Jit) });
    rig.walker.end_x = groups;
    rig.launch(text).unwrap();
    let line: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(file.path()).unwrap()).unwrap();
    ["instructions", "messages", "cycles"].map(|name| line[name].as_u64().unwrap())
}

#[test]
fn statistics_count_what_ran() {
    let ([instructions, messages, _], [more_instructions, more_messages, _]) =
        (statistics("", 3), statistics("nop\nsend (8|M0) r20:ud r2 @read", 3));
    assert_eq!((more_instructions - instructions, more_messages - messages), (6, 3));
}

#[test]
fn modelled_cycles_follow_dependencies_and_the_lines_touched() {
    let adds = |register: fn(u32) -> u32| {
        (0..40)
            .map(|step| format!("add (8|M0) r{0}.0<1>:f r{0}.0<8;8,1>:f 1.0:f\n", register(step)))
            .collect::<String>()
    };
    let ([.., chained], [.., apart]) = (statistics(&adds(|_| 30), 1), statistics(&adds(|step| 30 + step), 1));
    assert!(chained > apart + 200, "{chained} {apart}");

    let reads = |shift| {
        let addresses = format!("mov (8|M0) r3.0<1>:w 0x76543210:v\nshl (8|M0) r2.0<1>:d r3.0<8;8,1>:w {shift}:w\n");
        addresses + &(30..70).map(|register| format!("send (8|M0) r{register}:ud r2 @read\n")).collect::<String>()
    };
    let ([.., adjacent], [.., scattered]) = (statistics(&reads(2), 96), statistics(&reads(6), 96));
    assert!(scattered > 3 * adjacent, "{scattered} {adjacent}");
}
