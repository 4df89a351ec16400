//! The faults that Oclgrind reports.

use std::path::Path;

use cruller_debug::Class;

use crate::sandbox::{Sandbox, finish};

/// By the first words that a report's first line has.
const CLASSES: [(&str, Class); 11] = [
    ("read-only buffer", Class::ReadOnly),
    ("write-only buffer", Class::WriteOnly),
    ("not aligned", Class::Misaligned),
    ("Invalid read of size", Class::OutOfBounds),
    ("Invalid write of size", Class::OutOfBounds),
    ("exceeds static array size", Class::OutOfBounds),
    ("data race", Class::Race),
    ("divergence detected (barrier)", Class::Barrier),
    ("divergence detected (async copy)", Class::Barrier),
    ("without waiting for events", Class::Barrier),
    ("ninitialized", Class::Uninitialised),
];

#[derive(Debug)]
pub struct Fault {
    pub kernel: String,
    pub class: Class,
    pub lines: Vec<u32>,
}

/// Runs the sandbox's `host` on a file, with some more `checks`.
pub fn faults(here: &Sandbox, file: &Path, checks: &[&str]) -> Vec<Fault> {
    let options = ["--max-errors", "100000", "--num-threads", "1", "--log", "log"];
    finish(here.command("oclgrind").args(options).args(checks).arg("./host").arg(file).arg("-DBUG=1")).succeeds();
    let mut faults: Vec<Fault> = Vec::new();
    for line in String::from_utf8(here.read("log")).unwrap().lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with('\t') {
            let class = CLASSES.iter().find(|(words, _)| line.contains(words)).unwrap_or_else(|| panic!("{line}")).1;
            // It fills unset variables with a pattern, so an address made from one is first found to be out of bounds.
            faults.pop_if(|last| last.class == Class::OutOfBounds && line.starts_with("Uninitialized address"));
            faults.push(Fault { kernel: String::new(), class, lines: Vec::new() });
        } else if let Some(kernel) = line.trim().strip_prefix("Kernel:") {
            faults.last_mut().unwrap().kernel = kernel.trim().to_owned();
        } else if let Some(rest) = line.trim().strip_prefix("At line ") {
            let number: u32 = rest.split(' ').next().unwrap().parse().unwrap();
            faults.last_mut().unwrap().lines.extend((number != 0).then_some(number));
        } else if line.trim().starts_with("wait_group_events") || line.trim() == "}" {
            // It blames a copy's faults on the wait, or on the kernel's end if there is none. We blame the copy's line.
            faults.last_mut().unwrap().lines.pop();
        }
    }
    // What a racing read gives is uninitialised too, depending on the order of the work-items.
    let has_cause = |kernel: &str| faults.iter().any(|it| it.kernel == kernel && it.class != Class::Uninitialised);
    let follows: Vec<bool> =
        faults.iter().map(|it| it.class == Class::Uninitialised && has_cause(&it.kernel)).collect();
    faults.into_iter().zip(follows).filter(|(_, follows)| !follows).map(|(fault, _)| fault).collect()
}
