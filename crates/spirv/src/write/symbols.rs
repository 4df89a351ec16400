//! What the code of every function refers to.

use cruller_ir::{Module, Target};

use super::handles::Handles;
use crate::binary::Id;

pub struct Symbols<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub handles: Handles,
    /// Each list is in the module's order.
    pub functions: Vec<Id>,
    pub variables: Vec<Id>,
    pub files: Vec<Id>,
}
