//! Source text as a tree whose every node can be cut back, so that a failing kernel can be shrunk.

use std::fmt;

#[derive(Clone, Debug)]
pub struct Node {
    /// Each `@` stands for the next child.
    text: String,
    children: Vec<Node>,
    /// The simplest text that may stand here. Nodes that share it can stand for each other.
    least: String,
}

impl Node {
    pub fn new(least: impl Into<String>, text: impl Into<String>, children: Vec<Node>) -> Node {
        Node { text: text.into(), children, least: least.into() }
    }

    pub fn statement(text: impl Into<String>, children: Vec<Node>) -> Node {
        Node::new(";", text, children)
    }

    /// Statements, one a line.
    pub fn block(statements: Vec<Node>) -> Node {
        Node::statement(vec!["@"; statements.len()].join("\n"), statements)
    }

    fn at(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }

    /// Cuts back each node, largest first, for as long as `still_fails` holds.
    pub fn shrink(&mut self, mut still_fails: impl FnMut(&Node) -> bool) {
        let mut paths: Vec<Vec<usize>> = (0..self.children.len()).map(|index| vec![index]).collect();
        while let Some(path) = paths.pop() {
            let old = self.at(&path).clone();
            let least = Some(Node::new(&old.least, &old.least, Vec::new())).filter(|least| least.text != old.text);
            let mut simpler =
                least.into_iter().chain(old.children.iter().filter(|child| child.least == old.least).cloned());
            let shrank = simpler.any(|candidate| {
                *self.at(&path) = candidate;
                still_fails(self)
            });
            if shrank {
                paths.push(path);
            } else {
                paths.extend((0..old.children.len()).map(|index| [&path[..], &[index]].concat()));
                *self.at(&path) = old;
            }
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut children = self.children.iter();
        self.text.split('@').try_for_each(|piece| {
            f.write_str(piece)?;
            children.next().map_or(Ok(()), |child| child.fmt(f))
        })
    }
}
