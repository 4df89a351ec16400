//! A finding as the terminal shows it.

use std::io::IsTerminal;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cruller_debug::{Finding, Party, Place};

use crate::text::printable;

pub fn render(finding: &Finding) -> String {
    let is_coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    let heading = Group::with_title(Level::ERROR.primary_title(printable(&title(finding))).id(finding.class.name()));
    let mut first = excerpt(heading, &finding.parties[0]);
    if let Some(help) = &finding.help {
        first = first.element(Level::HELP.message(printable(help)));
    }
    let groups: Vec<Group> = std::iter::once(first).chain(finding.parties[1..].iter().map(other_party)).collect();
    let log = finding.log.iter().flat_map(|log| log.lines()).map(|line| format!("\n    {}", printable(line)));
    renderer.render(&groups) + &log.collect::<String>()
}

pub fn title(finding: &Finding) -> String {
    match &finding.kernel {
        Some(kernel) => format!("in kernel `{kernel}`: {}", finding.message),
        None => finding.message.clone(),
    }
}

/// What a party does, as a clause.
pub fn doing(party: &Party) -> String {
    let Some(item) = party.work_item else { return party.action.clone() };
    let [global, local, group] = [item.global, item.local, item.group].map(|[x, y, z]| format!("({x}, {y}, {z})"));
    format!("work-item {global}, which is {local} of group {group}, {}", party.action)
}

fn other_party(party: &Party) -> Group<'static> {
    let note = |title: &str| Group::with_title(Level::NOTE.primary_title(printable(title)));
    match (party.work_item, &party.place) {
        (Some(_), Some(_)) => excerpt(note("the other work-item is here"), party),
        (Some(_), None) => note(&doing(party)),
        (None, _) => excerpt(note(&party.action), party),
    }
}

/// Adds a party's line of source, with what a work-item does there.
fn excerpt(mut group: Group<'static>, party: &Party) -> Group<'static> {
    if let Some(place) = &party.place {
        group = with_source(group, place);
    } else if let Some(frame) = party.stack.first() {
        let caller = format!("the caller is at {:#x} in {}", frame.address, printable(&frame.module));
        group = group.element(Level::NOTE.message(caller + "; with -g, and addr2line installed, its line is shown"));
    }
    if party.work_item.is_some() { group.element(Level::NOTE.message(doing(party))) } else { group }
}

fn with_source(group: Group<'static>, place: &Place) -> Group<'static> {
    let (path, line, column) = (printable(&place.file), place.line as usize, usize::from(place.column));
    let Some(text) = &place.text else { return group.element(Origin::path(path).line(line).char_column(column)) };
    let start = text.floor_char_boundary(column.saturating_sub(1));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = text[start..].len() - text[start..].trim_start_matches(is_word).len();
    let caret = AnnotationKind::Primary.span(start..text.ceil_char_boundary(start + word.max(1)));
    group.element(Snippet::source(format!("{text}\n")).path(path).line_start(line).annotation(caret))
}
