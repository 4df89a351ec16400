//! The opening of the render node through which batches go.
//!
//! After three resets Linux lets an open node make no more contexts (`client_mark_guilty` in `intel_reset.c`). So
//! objects belong for good to the first opening, and batches move on to a new one, where each object gets a second handle.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::Context;
use super::node::{Node, is_ban};

pub(super) struct Client {
    path: PathBuf,
    first: Arc<Node>,
    node: Arc<Node>,
    /// Made on first use and after a reset.
    context: Option<Arc<Context>>,
    /// Once batches have moved on: the handle here for each handle of the first opening.
    aliases: Option<HashMap<u32, u32>>,
}

impl Client {
    pub fn new(path: &Path, node: Arc<Node>) -> Client {
        Client { path: path.to_owned(), first: node.clone(), node, context: None, aliases: None }
    }

    pub fn context(&mut self) -> io::Result<Arc<Context>> {
        if let Some(context) = self.context.as_ref().filter(|context| !context.is_retired()) {
            return Ok(context.clone());
        }
        let context = match Context::new(&self.node) {
            Err(error) if is_ban(&error) => {
                (self.node, self.aliases) = (Arc::new(Node::open(&self.path)?), Some(HashMap::new()));
                Context::new(&self.node)
            }
            made => made,
        };
        Ok(self.context.insert(Arc::new(context?)).clone())
    }

    /// What the current context calls the object that the first opening calls `number`.
    pub fn handle(&mut self, number: u32, user_pages: Option<&Range<usize>>) -> io::Result<u32> {
        let Some(aliases) = &mut self.aliases else { return Ok(number) };
        if let Some(&alias) = aliases.get(&number) {
            return Ok(alias);
        }
        let alias = match user_pages {
            // These cannot be exported.
            Some(pages) => self.node.wrap_pages(pages.start, pages.len())?,
            None => self.node.import(self.first.export(number)?.as_fd())?,
        };
        aliases.insert(number, alias);
        Ok(alias)
    }

    /// Closes the second handle of an object whose first is being closed.
    pub fn forget(&mut self, number: u32) {
        if let Some(alias) = self.aliases.as_mut().and_then(|aliases| aliases.remove(&number)) {
            self.node.close(alias);
        }
    }
}
