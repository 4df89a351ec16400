//! What the code of every function refers to.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{FuncId, Global, Module, Target};

use super::handles::Handles;
use crate::binary::Id;

pub struct Symbols<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub handles: Handles,
    pub functions: PrimaryMap<FuncId, Id>,
    pub variables: SecondaryMap<Global, Id>,
    /// In the module's order.
    pub files: Vec<Id>,
}
