//! Faults of the host's, in the cases of `calls.c`.

use std::collections::BTreeSet;

use cruller_debug::{Class, Finding};

use super::{beside, findings_of, marks};
use crate::sandbox::{Sandbox, finish};

fn with_calls(options: &[&str]) -> Sandbox {
    let here = Sandbox::with_driver();
    finish(here.command("cc").arg(beside("calls.c")).args(options).args(["-lOpenCL", "-o", "calls"])).succeeds();
    here
}

fn line(finding: &Finding) -> u32 {
    finding.parties[0].place.as_ref().unwrap_or_else(|| panic!("no place in {finding:?}")).line
}

#[test]
fn each_bug_is_reported_at_its_line_with_its_reason_and_no_twin_is() {
    let here = with_calls(&["-g"]);
    let (ran, findings) = findings_of(&here, &["./calls", "bug"]);
    let marks = marks("calls.c");
    for (at, mark) in &marks {
        let (class, words) = mark.split_once(' ').unwrap();
        let tells = |finding: &Finding| {
            let texts = [Some(&finding.message), finding.help.as_ref(), finding.log.as_ref()];
            finding.class.name() == class && texts.into_iter().flatten().any(|text| text.contains(words))
        };
        assert!(findings.iter().any(|it| line(it) == *at && tells(it)), "line {at}: {mark}\n{}", ran.stderr);
    }
    assert_eq!((findings.len(), ran.code), (marks.len(), Some(1)), "{}", ran.stderr);
    let (ran, findings) = findings_of(&here, &["./calls", "mended"]);
    assert!(findings.is_empty() && ran.code == Some(0), "{}", ran.stderr);
}

#[test]
fn a_wait_that_a_user_event_holds_up_is_stopped() {
    let here = with_calls(&["-g"]);
    let (ran, findings) = findings_of(&here, &["--timeout", "1", "./calls", "bug", "user_event_set_too_late"]);
    assert_eq!(findings[0].class, Class::Timeout, "{}", ran.stderr);
    assert!(findings[0].parties[0].place.as_ref().unwrap().text.as_ref().unwrap().contains("&gate"), "{}", ran.stderr);
    findings_of(&here, &["--timeout", "600", "./calls", "mended", "user_event_set_too_late"]).0.succeeds();
}

#[test]
fn leaks_are_listed_on_request() {
    let here = with_calls(&["-g", "-no-pie"]);
    let (ran, findings) = findings_of(&here, &["--leaks", "./calls", "mended", "times_without_profiling"]);
    let leaked: BTreeSet<_> = findings.iter().map(|it| (it.class, it.name.as_deref().unwrap())).collect();
    assert_eq!(leaked, [(Class::Leak, "event"), (Class::Leak, "queue")].into(), "{}", ran.stderr);
    assert!(ran.stderr.contains("| ") && ran.stderr.contains("timed = clCreateCommandQueue("), "{}", ran.stderr);
}

#[test]
fn without_debugging_information_the_caller_is_an_address() {
    let (ran, findings) = findings_of(&with_calls(&[]), &["./calls", "bug", "misspelt_kernel"]);
    assert!(findings[0].parties[0].stack[0].module.ends_with("/calls"), "{findings:?}");
    assert!(ran.stderr.contains("the caller is at 0x"), "{}", ran.stderr);
}

#[test]
fn sarif_has_each_fault_with_its_place() {
    let here = Sandbox::with_driver();
    here.write("my k.cl", "kernel void k(global int *x) {\n    /* é */ x[1] = 0;\n}");
    findings_of(&here, &["--sarif", "out.sarif", "bin/cruller", "run", "my k.cl", "zeros=1"]);
    let log: serde_json::Value = serde_json::from_slice(&here.read("out.sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&log["version"], &result["ruleId"]), (&"2.1.0".into(), &"out-of-bounds".into()));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20k.cl");
    assert_eq!(place["region"], serde_json::json!({ "startLine": 2, "startColumn": 18 }));
}

#[test]
fn a_trace_has_each_command_on_its_queue() {
    let here = with_calls(&[]);
    for tool in ["exec", "check", "profile"] {
        let words = [tool, "--trace", "trace.json", "./calls", "mended", "read_on_another_queue"];
        finish(here.installed_cruller().args(words)).succeeds();
        let trace: serde_json::Value = serde_json::from_slice(&here.read("trace.json")).unwrap();
        let slices: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X").collect();
        let places: Vec<_> =
            slices.iter().map(|it| (it["name"].as_str().unwrap(), it["tid"].as_u64().unwrap())).collect();
        assert_eq!(places, [("launch of `scale`", 1), ("launch of `scale`", 1), ("read", 2)], "{tool}");
        let time = |index: usize, field: &str| slices[index][field].as_f64().unwrap();
        assert!(time(1, "dur") > 0.0 && time(1, "ts") + time(1, "dur") <= time(2, "ts"), "{trace}");
    }
}
