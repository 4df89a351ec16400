//! The table of a module's functions.

use std::rc::Rc;

use cruller_ir::FuncId;
use rustc_hash::FxHashMap;

use super::ty::Ty;
use crate::binary::Id;
use crate::error::{Error, Result, ensure};

/// An aggregate parameter is passed as a private pointer to a copy. An aggregate result is returned as its scalars.
#[derive(Clone)]
pub struct Signature {
    pub function: FuncId,
    pub parameters: Rc<[Parameter]>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Ty,
    /// For a pointer that is only a way to pass what it points to, the type of that.
    pub by_value: Option<Ty>,
}

#[derive(Default)]
pub struct Signatures(FxHashMap<Id, Signature>);

impl Signatures {
    pub fn define(&mut self, id: Id, signature: Signature) -> Result<()> {
        ensure!(self.0.insert(id, signature).is_none(), "%{id} is defined twice");
        Ok(())
    }

    pub fn get(&self, id: Id) -> Result<&Signature> {
        self.0.get(&id).ok_or_else(|| Error(format!("%{id} is not a function")))
    }
}
