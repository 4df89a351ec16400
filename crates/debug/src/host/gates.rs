//! The user events that commands wait for. A program that waits for such a command before it sets the event hangs.

use std::sync::Arc;
use std::time::Duration;

use cruller_runtime::Event;

use super::command::Node;
use super::past::Past;
use crate::{Class, Finding};

pub(super) struct Gate {
    pub event: Arc<Event>,
    waiter: Arc<Node>,
}

impl Gate {
    pub fn finding(&self, limit: Duration) -> Finding {
        let title = &self.waiter.title;
        let message = format!("the program has waited {limit:?} for the {title}, whose user event is still not set");
        let finding = Finding::of_host(Class::Timeout, title, message, vec![self.waiter.party()]);
        finding.with_help("call clSetUserEventStatus before the wait")
    }
}

#[derive(Default)]
pub(super) struct Gates(Vec<Gate>);

impl Gates {
    pub fn add(&mut self, wait_list: &[Arc<Event>], waiter: &Arc<Node>) {
        let events = wait_list.iter().filter(|event| event.queue().is_none());
        self.0.extend(events.map(|event| Gate { event: event.clone(), waiter: waiter.clone() }));
    }

    /// Removes the gates of some commands, and gives those that are still shut.
    pub fn take(&mut self, past: &Past) -> Vec<Gate> {
        let theirs = self.0.extract_if(.., |gate| past.has(gate.waiter.ticket));
        theirs.filter(|gate| !gate.event.status().is_over()).collect()
    }
}
