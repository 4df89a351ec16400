//! `cruller check`.

mod callers;
mod report;
mod sarif;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use cruller_debug::{Class, FailedLaunch, Finding, Options, Record};
use cruller_intel::Tool;

use crate::error::Result;
use crate::exec::Client;
use crate::output;
use crate::text::counted;
use crate::watch::exit_code;
use callers::Callers;

#[derive(clap::Args)]
pub struct Check {
    /// Also write the faults to a file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write the faults to a file, as SARIF for code review tools
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Do not report a class of fault
    #[arg(long, value_name = "CLASS", value_parser = PossibleValuesParser::new(Class::ALL.iter().map(|class| class.name())))]
    allow: Vec<String>,
    /// Also report the objects that are never released
    #[arg(long)]
    leaks: bool,
    /// Stop each launch that runs for longer, and show where it was
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    client: Client,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("it must be a number above 0")
}

/// What a run has shown so far.
#[derive(Default)]
struct Outcome {
    kernels: HashSet<String>,
    /// Each process of the program tells of a site once.
    sites: HashSet<String>,
    findings: Vec<Finding>,
    failures: Vec<FailedLaunch>,
    callers: Callers,
}

impl Outcome {
    fn add(&mut self, mut finding: Finding) {
        self.callers.locate(&mut finding);
        if self.sites.insert(finding.site()) {
            eprintln!("{}\n", report::render(&finding));
            self.findings.push(finding);
        }
    }

    fn summary(&self) -> String {
        let faults = counted(self.findings.len(), "fault", "faults");
        let checked = counted(self.kernels.len(), "kernel", "kernels");
        match (self.kernels.len(), self.findings.len()) {
            _ if !self.failures.is_empty() => {
                format!("checked {checked}, and found {faults}, but not every launch ran to its end")
            }
            (0, 0) => "the program launched no kernel on Cruller, so nothing was checked".into(),
            (0, _) => format!("found {faults}, but the program launched no kernel on Cruller, so none was checked"),
            _ => format!("checked {checked}, and found {faults}"),
        }
    }
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        self.client.check_outputs(&[&self.json, &self.sarif])?;
        let (mut outcome, options) = (Outcome::default(), Options { leaks: self.leaks, timeout: self.timeout });
        let status = self.client.watch(Tool::Check, options, |record| match record {
            Record::Checked { kernel } => drop(outcome.kernels.insert(kernel)),
            Record::Failed(failure) => outcome.failures.push(failure),
            Record::Finding(finding) if self.allow.iter().all(|class| class != finding.class.name()) => {
                outcome.add(finding);
            }
            _ => {}
        })?;
        eprintln!("cruller: {}", outcome.summary());
        let Outcome { kernels, findings, failures, .. } = outcome;
        if let Some(path) = &self.json {
            output::write_json(path, &serde_json::json!({ "faults": findings, "failed_launches": failures }))?;
        }
        if let Some(path) = &self.sarif {
            output::write_json(path, &sarif::log(&findings, &failures, kernels.len()))?;
        }
        let code = exit_code(status);
        // A program that failed before its first launch keeps its own status, which says more.
        let passes_unchecked = kernels.is_empty() && status.success();
        Ok(if findings.is_empty() && failures.is_empty() && !passes_unchecked { code } else { ExitCode::FAILURE })
    }
}
