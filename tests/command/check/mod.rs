//! `cruller check`, on the kernels beside this file. A comment marks each faulty line with its class and its object.

mod calls;
mod oclgrind;

use std::collections::BTreeSet;
use std::path::PathBuf;

use cruller_debug::{Class, Finding};
use cruller_testkit::paths::in_checkout;

use crate::sandbox::{Finished, Sandbox, finish};

fn beside(name: &str) -> PathBuf {
    in_checkout("tests/command/check").join(name)
}

/// A sandbox with the installed command, and `host`.
fn with_host() -> Sandbox {
    let here = Sandbox::with_driver();
    finish(here.command("cc").arg(beside("host.c")).args(["-lOpenCL", "-o", "host"])).succeeds();
    here
}

/// Runs `cruller check` with these words.
fn findings_of(here: &Sandbox, words: &[&str]) -> (Finished, Vec<Finding>) {
    let ran = finish(here.installed_cruller().args(["check", "--json", "out.json"]).args(words));
    assert!(ran.stderr.contains("cruller: checked") && !ran.stderr.contains("signal"), "{}", ran.stderr);
    (ran, faults(here))
}

fn faults(here: &Sandbox) -> Vec<Finding> {
    let mut json: serde_json::Value = serde_json::from_slice(&here.read("out.json")).unwrap();
    serde_json::from_value(json["faults"].take()).unwrap()
}

fn check(here: &Sandbox, model: &str, file: &str, options: &str) -> (Finished, Vec<Finding>) {
    findings_of(here, &["-m", model, "./host", beside(file).to_str().unwrap(), options])
}

/// The comments that follow code, with their lines.
fn marks(file: &str) -> BTreeSet<(u32, String)> {
    let mark = |(line, text): (u32, &str)| {
        let (code, mark) = text.split_once(" // ")?;
        (!code.trim().is_empty()).then(|| (line, mark.to_owned()))
    };
    (1..).zip(std::fs::read_to_string(beside(file)).unwrap().lines()).filter_map(mark).collect()
}

/// The findings are on the marked lines, all of them and no others.
#[track_caller]
fn assert_as_marked(file: &str, ran: &Finished, findings: &[Finding]) {
    let (source, marked) = (std::fs::read_to_string(beside(file)).unwrap(), marks(file));
    let mut found = BTreeSet::new();
    for finding in findings {
        let name = finding.name.as_deref().unwrap_or_default();
        for place in finding.parties.iter().flat_map(|party| &party.place) {
            assert_eq!(place.text.as_deref(), source.lines().nth(place.line as usize - 1));
            // A read that wins its race finds nothing written.
            if finding.class != Class::Uninitialised || !marked.contains(&(place.line, format!("race {name}"))) {
                found.insert((place.line, format!("{} {name}", finding.class.name()).trim_end().to_owned()));
            }
        }
    }
    let (missed, invented): (Vec<_>, Vec<_>) =
        (marked.difference(&found).collect(), found.difference(&marked).collect());
    assert!(
        missed.is_empty() && invented.is_empty(),
        "{file}: missed {missed:?}, invented {invented:?}\n{}",
        ran.stderr
    );
    assert_eq!(ran.code, Some((!marked.is_empty()).into()));
}

#[test]
fn exactly_the_marked_faults_are_found() {
    let here = with_host();
    for (model, options) in [("skl", ""), ("ivb", ""), ("bdw", "-cl-opt-disable")] {
        for file in ["bounds.cl", "races.cl", "correct.cl"] {
            let (ran, findings) = check(&here, model, file, options);
            assert_as_marked(file, &ran, &findings);
        }
    }
    let (_, races) = check(&here, "skl", "races.cl", "");
    let help = |kernel: &str| races.iter().find(|race| race.kernel.as_deref() == Some(kernel))?.help.clone();
    assert!(help("local_fence_for_global").unwrap().contains("lacks CLK_GLOBAL_MEM_FENCE"));
    assert_eq!(help("plain_increment"), None);
    let (ran, findings) = check(&here, "skl", "modern.cl", "-cl-std=CL3.0");
    assert_as_marked("modern.cl", &ran, &findings);
}

#[test]
fn everyday_bugs_are_found_and_their_twins_pass() {
    let here = with_host();
    for (model, options) in [("skl", "-cl-std=CL3.0"), ("bdw", "-cl-std=CL3.0 -cl-opt-disable")] {
        for file in ["everyday.cl", "images.cl"] {
            let (ran, findings) = check(&here, model, file, &format!("{options} -DBUG=1"));
            assert_as_marked(file, &ran, &findings);
            let (ran, _) = check(&here, model, file, &format!("{options} -DBUG=0"));
            ran.succeeds();
        }
    }
}

#[test]
fn a_program_from_a_binary_has_the_same_faults() {
    let here = with_host();
    let summary = |findings: Vec<Finding>| -> BTreeSet<_> {
        let certain = findings.into_iter().filter(|finding| finding.class != Class::Uninitialised);
        let lines = |finding: &Finding| -> BTreeSet<_> {
            finding.parties.iter().flat_map(|party| &party.place).map(|place| place.line).collect()
        };
        certain.map(|finding| (finding.class.name(), lines(&finding), finding.name)).collect()
    };
    for file in ["bounds.cl", "correct.cl"] {
        finish(here.installed_cruller().arg("build").arg(beside(file)).args(["-o", "k.bin"])).succeeds();
        let mut command = here.installed_cruller();
        finish(command.args(["check", "--json", "out.json", "./host"]).arg(beside(file)).env("BINARY", "k.bin"));
        let from_binary = summary(faults(&here));
        assert_eq!(from_binary, summary(check(&here, "skl", file, "").1));
    }
}

#[test]
fn the_waits_in_clangs_spirv_end_the_copies_that_they_name() {
    let here = Sandbox::with_driver();
    let source = "kernel void k(global int *data, int count) {
        local int a[16], b[16];
        event_t copies[] = {async_work_group_copy(a, data, 16, 0), async_work_group_copy(b, data, 16, 0)};
        wait_group_events(count, copies);
    }";
    here.write("k.cl", source);
    finish(here.command("clang-15").args("-c -emit-llvm -target spir64 -cl-std=CL1.2 k.cl".split(' '))).succeeds();
    finish(here.command("llvm-spirv-15").arg("k.bc")).succeeds();
    let classes = |count| -> Vec<Class> {
        let (_, findings) = findings_of(&here, &["bin/cruller", "run", "k.spv", "zeros=16", count, "--local", "16"]);
        findings.iter().map(|finding| finding.class).collect()
    };
    assert_eq!((classes("1"), classes("2")), (vec![Class::Barrier], vec![]));
}

#[test]
fn a_launch_that_does_not_end_is_stopped_in_its_loop() {
    let here = Sandbox::with_driver();
    let source = "kernel void spin(global int *x) {
        int at = get_global_id(0) == 37;
        while (at != 64)
            at += 2;
        x[get_global_id(0)] = at;
    }";
    here.write("k.cl", source);
    let (ran, findings) = findings_of(&here, &["--timeout", "0.1", "bin/cruller", "run", "k.cl", "zeros=64"]);
    let [Finding { class: Class::Timeout, parties, .. }] = &findings[..] else { panic!("{}", ran.stderr) };
    assert_eq!((parties[0].place.as_ref().unwrap().line, parties[0].work_item.unwrap().global), (3, [37, 0, 0]));
    ran.fails_with("stopped after 100ms");
    findings_of(&here, &["--timeout", "600", "bin/cruller", "run", "k.cl", "zeros=32"]).0.succeeds();
}

#[test]
fn every_fault_that_oclgrind_finds_is_found() {
    let (here, mut kernels) = (with_host(), BTreeSet::new());
    let all = &["--check-api", "--data-races", "--uninitialized"][..];
    for (file, checks) in [("bounds.cl", &[][..]), ("races.cl", all), ("everyday.cl", all)] {
        let (_, ours) = check(&here, "skl", file, "-DBUG=1");
        for theirs in oclgrind::faults(&here, &beside(file), checks) {
            let agrees = |finding: &&Finding| {
                let mut places = finding.parties.iter().flat_map(|party| &party.place);
                (finding.kernel.as_ref(), finding.class) == (Some(&theirs.kernel), theirs.class)
                    && (theirs.lines.is_empty() || places.any(|place| theirs.lines.contains(&place.line)))
            };
            assert!(ours.iter().any(|finding| agrees(&finding)), "{file}: missed {theirs:?}");
            kernels.extend((!theirs.lines.is_empty()).then_some(theirs.kernel));
        }
    }
    assert!(kernels.len() >= 50, "Oclgrind places faults in only {} kernels", kernels.len());
}

const SHIFT: &str = "kernel void shift(global int *out) {
    out[get_global_id(0) + get_global_id(1) * 8 + 1] = 1; // \x1b[2J
}";

#[test]
fn a_site_is_shown_once_with_its_first_work_item() {
    let here = Sandbox::with_driver();
    here.write("k.cl", SHIFT);
    let twice = "for _ in 1 2; do bin/cruller run k.cl zeros=20 --global 8x4 --local 4x2; done";
    // The interpreter checks as the JIT does.
    for engine in ["jit", "interpret"] {
        let ran =
            finish(here.installed_cruller().args(["check", "--", "sh", "-c", twice]).env("CRULLER_ENGINE", engine));
        for part in [
            "error[out-of-bounds]: in kernel `shift`: write of 4 bytes at offset 80 of global buffer `out`, which has 80",
            "--> k.cl:2:",
            "2 |     out[get_global_id(0) + ",
            "work-item (3, 2, 0), which is (3, 0, 0) of group (0, 1, 0), writes",
            "cruller: checked 1 kernel, and found 1 fault",
        ] {
            assert_eq!(ran.stderr.matches(part).count(), 1, "`{part}` in {}", ran.stderr);
        }
        assert!(ran.code == Some(1) && !ran.stderr.contains('\x1b'), "{}", ran.stderr);
    }
}

#[test]
fn without_a_fault_the_status_is_the_programs() {
    let here = Sandbox::with_driver();
    here.write("k.cl", SHIFT);
    let check = |script: &str| finish(here.installed_cruller().args(["check", "sh", "-c", script]));
    let ran = check("bin/cruller run k.cl out=-:3 --global 2; exit 7");
    assert_eq!((ran.code, ran.stdout.split_whitespace().collect::<String>()), (Some(7), "011".into()));
    assert_eq!(ran.stderr, "cruller: checked 1 kernel, and found 0 faults\n");
    let allowed = "check --allow out-of-bounds bin/cruller run k.cl zeros=1 --global 2";
    finish(here.installed_cruller().args(allowed.split(' '))).succeeds();
    check("true").fails_with("nothing was checked");
    let ran = check("kill -KILL $$");
    assert!(ran.code == Some(137) && ran.stderr.contains("nothing was checked"), "{}", ran.stderr);
    finish(here.installed_cruller().args(["check", "./nothing"])).fails_with("cannot run ./nothing");
}

#[test]
fn a_failed_launch_fails_run_and_check_even_if_the_program_ignores_it() {
    let here = Sandbox::with_driver();
    here.write("k.cl", "kernel void k(global int *x) { *x = 1; }");
    // Each launch fails, since its statistics cannot be written.
    let failing = |words: &[&str]| finish(here.installed_cruller().env("CRULLER_STATS", "k.cl/x").args(words));
    failing(&["run", "k.cl", "-m", "skl", "out=x.npy"]).fails_with("`k` failed");
    assert!(!here.path("x.npy").exists());
    let careless = "bin/cruller run k.cl zeros=1 2> /dev/null; true";
    failing(&["check", "--json", "out.json", "sh", "-c", careless]).fails_with("a launch of `k` failed: cannot write");
    let json: serde_json::Value = serde_json::from_slice(&here.read("out.json")).unwrap();
    assert_eq!(json["failed_launches"][0]["kernel"], "k");
}
