//! `cruller doctor --full`, on the virtual i915 device.

use cruller_testkit::Model;
use cruller_testkit::paths::built;

use crate::sandbox::{CRULLER, Finished, Sandbox, finish};

fn doctor(here: &Sandbox, model: &str, faults: &str, options: &str) -> Finished {
    let mut command = here.command(CRULLER);
    command.env("LD_PRELOAD", built("libcruller_vi915.so")).env("CRULLER_MODEL", model);
    command.env("CRULLER_I915_FAULTS", faults).env("CRULLER_CACHE_DIR", here.path("private-name"));
    finish(command.args(["doctor", "--full"]).args(options.split_whitespace()))
}

/// The probes with this verdict.
fn probes<'a>(report: &'a str, verdict: &str) -> Vec<&'a str> {
    let rows = report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|words| words.get(1) == Some(&verdict) && words[0] != "It").map(|words| words[0]).collect()
}

#[test]
fn every_model_passes_and_its_report_is_saved_without_paths() {
    for model in Model::ALL {
        let here = Sandbox::new();
        let ran = doctor(&here, model.name(), "errata=all", "");
        assert!(ran.code == Some(0) && probes(&ran.stdout, "passed").len() >= 12, "{}{}", ran.stdout, ran.stderr);
        assert_eq!(here.read("cruller-report.txt"), ran.stdout.as_bytes());
        assert!(!ran.stdout.contains("private-name"), "{}", ran.stdout);
    }
}

#[test]
fn each_probe_finds_its_defect() {
    let here = Sandbox::new();
    let healthy = doctor(&here, "kbl", "errata=all", "").succeeds();
    assert_eq!(probes(&healthy, "skipped"), [""; 0]);
    // That one hangs, and has a test of its own.
    for probe in probes(&healthy, "passed").into_iter().filter(|&probe| probe != "largest-group") {
        let ran = doctor(&here, "kbl", &format!("defect={probe}"), &format!("--only {probe}"));
        assert_eq!((ran.code, probes(&ran.stdout, "FAILED")), (Some(1), vec![probe]), "{}", ran.stdout);
        assert!(ran.stdout.contains("are wrong") || ran.stdout.contains("it counts"), "{}", ran.stdout);
    }
}

#[test]
fn a_probe_that_hangs_is_stopped_and_the_next_one_runs() {
    let options = "--only largest-group --only flat-addresses --timeout 3 -o -";
    let report = doctor(&Sandbox::new(), "glk", "defect=largest-group", options).stdout;
    assert!(report.contains("it hung"), "{report}");
    assert_eq!([probes(&report, "FAILED"), probes(&report, "passed")], [["largest-group"], ["flat-addresses"]]);
}
