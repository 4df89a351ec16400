//! `cruller doctor`: why a GPU is missing or fails its self-test, what to do about it, and whether it keeps the rules.

mod bench;
mod findings;
mod probes;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use cruller_hw::{Part, errata};
use cruller_intel::{SelfTest, Settings};

use self::probes::PROBES;
use crate::error::Result;
use crate::{files, output};

#[derive(clap::Args)]
pub struct Doctor {
    /// Also probe each rule of the hardware that is in doubt, and write a report to send to Cruller's authors
    #[arg(long)]
    full: bool,
    /// Where the report goes
    #[arg(short, long, value_name = "FILE", default_value = "cruller-report.txt", requires = "full")]
    output: PathBuf,
    /// Run only this probe; may be repeated
    #[arg(long, value_name = "PROBE", requires = "full", value_parser = PossibleValuesParser::new(PROBES.iter().map(|probe| probe.name)))]
    only: Vec<String>,
    /// How long a probe may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "full")]
    timeout: u64,
    /// Be the process of one probe
    #[arg(long, hide = true, num_args = 2, value_names = ["PROBE", "NODE"], exclusive = true)]
    trial: Vec<String>,
}

/// Text that is printed as it grows, and kept in a file too, so that little is lost if the machine freezes.
struct Report<'a> {
    text: String,
    file: Option<&'a Path>,
}

impl Report<'_> {
    fn add(&mut self, text: &str) -> Result<()> {
        self.text += text;
        files::print(text.as_bytes())?;
        self.file.map_or(Ok(()), |file| output::write(file, self.text.clone().into_bytes()))
    }
}

impl Doctor {
    /// It succeeds if the settings make sense, some hardware works, and no probe fails.
    pub fn run(self) -> Result<ExitCode> {
        if let [probe, node] = &self.trial[..] {
            return trial::run_here(probe, Path::new(node));
        }
        let file = Some(&*self.output).filter(|file| self.full && !files::is_standard_stream(file));
        output::check(file.as_slice(), &[])?;
        let mut report = Report { text: String::new(), file };
        let settings = Settings::from_env();
        report.add(&findings::describe_machine(&settings))?;
        let found = cruller_intel::probe(SelfTest::Again);
        if found.is_empty() {
            report.add(findings::NO_NODE)?;
        }
        let mut healthy = settings.is_ok() && found.iter().any(|finding| finding.device.is_ok());
        for finding in &found {
            report.add(&findings::describe(finding))?;
            if let Some(identity) = finding.identity.as_ref().filter(|_| self.full) {
                healthy &= self.examine(&finding.node, &identity.part, &mut report)?;
            }
        }
        if let Some(file) = file {
            eprintln!("\nThis report is in {}. Please send it, whether the probes passed or not.", file.display());
        }
        Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Runs the probes on one GPU, and says whether all passed.
    fn examine(&self, node: &Path, part: &Part, report: &mut Report) -> Result<bool> {
        let errata = errata::ALL.iter().filter(|erratum| erratum.affects(part)).count();
        report.add(&format!("  Cruller knows {errata} errata of this GPU.\n\n"))?;
        let is_wanted = |name| self.only.is_empty() || self.only.iter().any(|wanted| wanted == name);
        let mut failures = 0;
        for probe in PROBES.iter().filter(|probe| is_wanted(probe.name)) {
            report.add(&format!("  {:<16}", probe.name))?;
            let outcome = (probe.applies)(part.model)
                .then(|| trial::run_in_child(probe, node, Duration::from_secs(self.timeout)));
            report.add(&match outcome {
                None => "skipped  this GPU lacks the feature\n".to_owned(),
                Some(Ok(())) => format!("passed   {}\n", probe.claim),
                Some(Err(complaint)) => {
                    failures += 1;
                    format!("FAILED   {}\n{:27}{complaint}\n", probe.claim, "")
                }
            })?;
        }
        Ok(failures == 0)
    }
}
