//! A crate's tree of modules, and where a path that one of them mentions is defined.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use syn::Item;

use crate::module::Module;

/// Gives a file's text, if there is such a file.
pub type Sources<'a> = dyn Fn(&Path) -> Option<String> + 'a;

/// An index into a [`Tree`]. The crate's root comes first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleId(usize);

struct Node {
    file: PathBuf,
    parent: Option<ModuleId>,
    children: HashMap<String, ModuleId>,
    module: Module,
}

pub struct Tree(Vec<Node>);

/// An item of the crate, where it is defined.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition<'a> {
    pub file: &'a Path,
    pub name: &'a str,
}

enum Meaning<'a> {
    Module(ModuleId),
    Item(Definition<'a>),
}

/// The look-ups that are under way, since globs and aliases may lead back to where they began.
type Pending<'a> = HashSet<(ModuleId, &'a str)>;

impl Tree {
    pub fn load(root: &Path, sources: &Sources) -> Self {
        let mut tree = Self(Vec::new());
        let items = parse(root, &sources(root).unwrap());
        tree.add(root, root.parent().unwrap(), items, sources);
        tree
    }

    /// Adds a module whose children's files are in `folder`, and all that is below it.
    fn add(&mut self, file: &Path, folder: &Path, items: Vec<Item>, sources: &Sources) -> ModuleId {
        let id = ModuleId(self.0.len());
        let (module, children) = Module::read(items);
        self.0.push(Node { file: file.to_owned(), parent: None, children: HashMap::new(), module });
        for child in children {
            let name = child.ident.to_string();
            let folder = folder.join(&name);
            let (file, items) = match child.content {
                Some((_, items)) => (file.to_owned(), items),
                None => {
                    let places = [folder.with_extension("rs"), folder.join("mod.rs")];
                    let found = places.into_iter().find_map(|file| Some((sources(&file)?, file)));
                    // One that a `#[path]` puts outside the crate counts as an empty file.
                    let (text, file) = found.unwrap_or((String::new(), folder.clone()));
                    let items = parse(&file, &text);
                    (file, items)
                }
            };
            let child = self.add(&file, &folder, items, sources);
            self.0[child.0].parent = Some(id);
            self.0[id.0].children.insert(name, child);
        }
        id
    }

    pub fn modules(&self) -> impl Iterator<Item = (ModuleId, &Path, &Module)> {
        self.0.iter().enumerate().map(|(index, node)| (ModuleId(index), &*node.file, &node.module))
    }

    /// The items of this crate that `path` can mean in `scope`. There may be a type and a macro.
    pub fn resolve<'a>(&'a self, scope: ModuleId, path: &'a [String]) -> Vec<Definition<'a>> {
        let meanings = self.follow(scope, path, &mut Pending::new());
        let items = meanings.into_iter().filter_map(|meaning| match meaning {
            Meaning::Item(definition) => Some(definition),
            Meaning::Module(_) => None,
        });
        items.collect()
    }

    fn follow<'a>(&'a self, start: ModuleId, path: &'a [String], pending: &mut Pending<'a>) -> Vec<Meaning<'a>> {
        let mut scope = start;
        for (step, name) in path.iter().enumerate() {
            let mut meanings = self.look_up(scope, name, pending);
            // The module has no such name in its text, yet the code compiles: a macro defined it.
            if meanings.is_empty() && step > 0 && !self.0[scope.0].module.aliases.contains_key(name) {
                meanings.push(Meaning::Item(Definition { file: &self.0[scope.0].file, name }));
            }
            match meanings.iter().find(|meaning| matches!(meaning, Meaning::Module(_))) {
                Some(&Meaning::Module(inner)) if step + 1 < path.len() => scope = inner,
                _ => return meanings,
            }
        }
        Vec::new()
    }

    fn look_up<'a>(&'a self, scope: ModuleId, name: &'a str, pending: &mut Pending<'a>) -> Vec<Meaning<'a>> {
        let Node { file, parent, children, module } = &self.0[scope.0];
        let named_module = match name {
            "crate" => Some(ModuleId(0)),
            "self" => Some(scope),
            "super" => *parent,
            _ => children.get(name).copied(),
        };
        let mut meanings: Vec<_> = named_module.map(Meaning::Module).into_iter().collect();
        if module.defined.contains(name) {
            meanings.push(Meaning::Item(Definition { file, name }));
        }
        if !pending.insert((scope, name)) {
            return meanings;
        }
        for path in module.aliases.get(name).into_iter().flatten() {
            meanings.extend(self.follow(scope, path, pending));
        }
        if meanings.is_empty() && !module.aliases.contains_key(name) {
            for glob in &module.globs {
                for meaning in self.follow(scope, glob, pending) {
                    if let Meaning::Module(source) = meaning {
                        meanings.extend(self.look_up(source, name, pending));
                    }
                }
            }
        }
        pending.remove(&(scope, name));
        meanings
    }
}

fn parse(file: &Path, text: &str) -> Vec<Item> {
    syn::parse_file(text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}
