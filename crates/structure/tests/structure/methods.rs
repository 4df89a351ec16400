//! Types with so many methods that any line may touch any field.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use crate::tree::{Definition, Tree};

pub const MOST_METHODS: usize = 60;

#[derive(Default)]
struct Methods<'a> {
    count: usize,
    of_one_statement: usize,
    files: BTreeSet<&'a Path>,
}

impl Methods<'_> {
    /// A flat table, such as a builder with a method for each operation, is read a row at a time.
    /// It stands in one file, and four of its rows in five are a single statement.
    fn are_a_flat_table(&self) -> bool {
        self.files.len() == 1 && self.of_one_statement * 5 >= self.count * 4
    }
}

pub struct HugeType<'a> {
    pub definition: Definition<'a>,
    methods: Methods<'a>,
}

pub fn huge_types(tree: &Tree) -> Vec<HugeType<'_>> {
    let mut types = BTreeMap::<_, Methods>::new();
    for (scope, file, module) in tree.modules() {
        for method in &module.methods {
            let Some(owner) = tree.resolve(scope, &method.owner).pop() else { continue };
            let methods = types.entry(owner).or_default();
            methods.count += 1;
            methods.files.insert(file);
            if method.statements == 1 {
                methods.of_one_statement += 1;
            }
        }
    }
    types.retain(|_, methods| methods.count > MOST_METHODS && !methods.are_a_flat_table());
    types.into_iter().map(|(definition, methods)| HugeType { definition, methods }).collect()
}

impl fmt::Display for HugeType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { definition: Definition { name, file }, methods } = self;
        let Methods { count, of_one_statement, files } = methods;
        write!(f, "`{name}` of {} has {count} methods in {} files", file.display(), files.len())?;
        writeln!(f, " ({of_one_statement} of one statement); the most is {MOST_METHODS}")
    }
}
