//! The IR module that is being made, with what its functions' bodies add to it as they need it.

use cruller_ir::{BlockStub, BuiltinKey, FuncId, Function, Linkage, Module, Target, Type};
use rustc_hash::FxHashMap;

use crate::binary::{Id, Words};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Output {
    pub module: Module,
    builtins: FxHashMap<BuiltinKey, FuncId>,
    /// For each function that is enqueued as a block, the stub that gives its number.
    block_stubs: FxHashMap<Id, FuncId>,
    /// The strings that name files, with their places in the module's list.
    files: FxHashMap<Id, u16>,
}

impl Output {
    /// The declaration of a built-in.
    pub fn builtin(&mut self, key: BuiltinKey, params: Vec<Type>, results: &[Type]) -> FuncId {
        *self.builtins.entry(key).or_insert_with_key(|key| {
            let linkage = Linkage::Builtin(key.clone());
            self.module.functions.push(Function::declare(&key.name, linkage, params, results.to_vec()))
        })
    }

    /// The stub that gives the number of the block `function`. `describe` is only asked the first time.
    pub fn block_stub(&mut self, function: Id, describe: impl FnOnce() -> Result<BlockStub>) -> Result<FuncId> {
        if let Some(&known) = self.block_stubs.get(&function) {
            return Ok(known);
        }
        let (stub, marker) = (describe()?, self.builtin(BlockStub::marker(), vec![Type::I32; 2], &[]));
        let stub = stub.add_to(&mut self.module, marker);
        self.block_stubs.insert(function, stub);
        Ok(stub)
    }

    pub fn has_blocks(&self) -> bool {
        !self.block_stubs.is_empty()
    }

    /// The index of the file that the string `id` names, unless there are too many files.
    pub fn file(&mut self, id: Id, mut name: Words) -> Result<Option<u16>> {
        if let Some(&known) = self.files.get(&id) {
            return Ok(Some(known));
        }
        let Ok(file) = u16::try_from(self.files.len()) else { return Ok(None) };
        self.module.files.push(name.string()?);
        self.files.insert(id, file);
        Ok(Some(file))
    }

    pub fn verify(&self, function: &Function, target: &Target) -> Result<()> {
        cruller_ir::verify(function, &self.module.functions, target)
            .map_err(|fault| Error(format!("invalid code {fault}")))
    }
}
