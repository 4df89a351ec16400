//! `cruller check`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cruller_debug::{Class, Finding, Party, Record};
use cruller_intel::Tool;

use crate::error::Result;
use crate::exec::Client;
use crate::output;
use crate::text::{counted, printable};
use crate::watch::{exit_code, watch};

#[derive(clap::Args)]
pub struct Check {
    /// Also write the faults to a file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Do not report a class of fault
    #[arg(long, value_name = "CLASS", value_parser = Class::ALL.map(Class::name))]
    allow: Vec<String>,
    #[command(flatten)]
    client: Client,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        self.client.check_outputs(&[&self.json])?;
        let is_coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
        let (mut kernels, mut sites, mut findings) = (HashSet::new(), HashSet::new(), Vec::new());
        let mut failures = Vec::new();
        let status = watch(&self.client, Tool::Check, |record| match record {
            Record::Checked { kernel } => drop(kernels.insert(kernel)),
            Record::Failed(failure) => failures.push(failure),
            Record::Finding(finding) if self.allow.iter().any(|class| class == finding.class.name()) => {}
            // Each process of the program tells of a site once.
            Record::Finding(finding) if sites.insert(finding.site()) => {
                eprintln!("{}\n", renderer.render(&report(&finding)));
                findings.push(finding);
            }
            _ => {}
        })?;
        let (faults, checked) =
            (counted(findings.len(), "fault", "faults"), counted(kernels.len(), "kernel", "kernels"));
        match kernels.len() {
            _ if !failures.is_empty() => {
                eprintln!("cruller: checked {checked}, and found {faults}, but not every launch ran to its end");
            }
            0 => eprintln!("cruller: the program launched no kernel on Cruller, so nothing was checked"),
            _ => eprintln!("cruller: checked {checked}, and found {faults}"),
        }
        if let Some(path) = &self.json {
            output::write_json(path, &serde_json::json!({ "faults": findings, "failed_launches": failures }))?;
        }
        let code = exit_code(status);
        Ok(if findings.is_empty() && failures.is_empty() { code } else { ExitCode::FAILURE })
    }
}

fn report(finding: &Finding) -> Vec<Group<'static>> {
    let title = printable(&format!("in kernel `{}`: {}", finding.kernel, finding.message));
    let heading = Group::with_title(Level::ERROR.primary_title(title).id(finding.class.name()));
    let mut groups = vec![excerpt(heading, &finding.parties[0])];
    for other in &finding.parties[1..] {
        groups.push(match other.place {
            Some(_) => excerpt(Group::with_title(Level::NOTE.primary_title("the other work-item is here")), other),
            None => Group::with_title(Level::NOTE.primary_title(doing(other))),
        });
    }
    groups
}

fn doing(party: &Party) -> String {
    let item = party.work_item;
    let [global, local, group] = [item.global, item.local, item.group].map(|[x, y, z]| format!("({x}, {y}, {z})"));
    format!("work-item {global}, which is {local} of group {group}, {}", party.action)
}

/// Adds a party's line of source, with what the work-item does there.
fn excerpt(group: Group<'static>, party: &Party) -> Group<'static> {
    let note = Level::NOTE.message(doing(party));
    let Some(place) = &party.place else { return group.element(note) };
    let (path, line, column) = (printable(&place.file), place.line as usize, usize::from(place.column));
    let Some(text) = &place.text else {
        return group.element(Origin::path(path).line(line).char_column(column)).element(note);
    };
    let start = text.floor_char_boundary(column.saturating_sub(1));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = text[start..].len() - text[start..].trim_start_matches(is_word).len();
    let caret = AnnotationKind::Primary.span(start..text.ceil_char_boundary(start + word.max(1)));
    group.element(Snippet::source(format!("{text}\n")).path(path).line_start(line).annotation(caret)).element(note)
}
