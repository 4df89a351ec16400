//! Circles of imports between the files of a crate.
//!
//! A file imports the files that define the items it mentions, whatever re-exports the path goes
//! through. So a parent that only declares and re-exports its children imports nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use crate::tree::Tree;

/// For each file, the names that it takes from each other file.
type Imports<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, BTreeSet<&'a str>>>;

/// Files that all lead to each other, with the imports among them.
pub struct Circle<'a>(pub Imports<'a>);

pub fn find(tree: &Tree) -> Vec<Circle<'_>> {
    let imports = imports(tree);
    let reach: BTreeMap<_, _> = imports.keys().map(|&file| (file, reachable(&imports, file))).collect();
    let circle_of =
        |file| -> BTreeSet<&Path> { reach[file].iter().copied().filter(|other| reach[other].contains(file)).collect() };
    let circles: BTreeSet<_> = imports.keys().map(|&file| circle_of(file)).collect();

    let with_imports = |files: BTreeSet<&Path>| {
        let mut inside = imports.clone();
        inside.retain(|file, _| files.contains(file));
        inside.values_mut().for_each(|sources| sources.retain(|file, _| files.contains(file)));
        Circle(inside)
    };
    circles.into_iter().filter(|files| !files.is_empty()).map(with_imports).collect()
}

fn imports(tree: &Tree) -> Imports<'_> {
    let mut imports = Imports::new();
    for (scope, file, module) in tree.modules() {
        let sources = imports.entry(file).or_default();
        let definitions = module.mentions.iter().flat_map(|path| tree.resolve(scope, path));
        for definition in definitions.filter(|definition| definition.file != file) {
            sources.entry(definition.file).or_default().insert(definition.name);
        }
    }
    imports
}

/// The files that one import or more lead to.
fn reachable<'a>(imports: &Imports<'a>, start: &'a Path) -> BTreeSet<&'a Path> {
    let mut found = BTreeSet::new();
    let mut to_visit = vec![start];
    while let Some(file) = to_visit.pop() {
        to_visit.extend(imports[file].keys().filter(|&&source| found.insert(source)));
    }
    found
}

impl fmt::Display for Circle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let first = self.0.keys().next().unwrap();
        let folder = first.ancestors().find(|&folder| self.0.keys().all(|file| file.starts_with(folder))).unwrap();
        let short = |file: &Path| file.strip_prefix(folder).unwrap().display().to_string();

        writeln!(f, "{} files in {} import each other:", self.0.len(), folder.display())?;
        for (file, sources) in &self.0 {
            writeln!(f, "  {}", short(file))?;
            for (source, names) in sources {
                writeln!(f, "    from {}: {}", short(source), Vec::from_iter(names.clone()).join(", "))?;
            }
        }
        Ok(())
    }
}
