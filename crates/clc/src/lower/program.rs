//! What the functions of one module share while they are lowered.

use cruller_ir::{Module, Target};

use super::builtin::Builtins;
use super::declarations::Declarations;
use super::location::Locator;
use super::recursion::CallGraph;
use crate::diagnostic::Result;
use crate::limits;
use crate::session::Session;

pub(super) struct Program<'p, 'a> {
    pub(super) session: &'p mut Session<'a>,
    pub(super) declarations: Declarations,
    pub(super) builtins: Builtins<'a>,
    pub(super) calls: CallGraph,
    pub(super) locator: Locator,
    /// What the finished functions have left of [`limits::INSTRUCTIONS`].
    pub(super) room: usize,
}

impl<'p, 'a> Program<'p, 'a> {
    pub(super) fn new(session: &'p mut Session<'a>, module: Module) -> Self {
        Program {
            builtins: Builtins::new(session.options, session.target),
            session,
            declarations: Declarations::new(module),
            calls: CallGraph::default(),
            locator: Locator::new(),
            room: limits::INSTRUCTIONS,
        }
    }

    pub(super) fn finish(self) -> Result<Module> {
        let mut module = self.declarations.module;
        self.calls.report_recursion(self.session, &module);
        if self.session.target.has(Target::SOURCES) {
            module.lines = self.locator.source_lines(&self.session.sources);
        }
        self.session.diagnostics.status_since(0)?;
        Ok(module)
    }
}
