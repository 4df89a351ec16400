//! Drops what passes have left unused, so that copying and tables cost no more than the code's size.

use cranelift_entity::PrimaryMap;
use cruller_ir::{Cfg, Function, Op};

use crate::Env;
use crate::edit::Copier;

pub fn compact(func: &mut Function, _: &Env) {
    let mut fresh = Function::declare(&func.name, func.linkage.clone(), func.params.clone(), func.results.clone());
    fresh.inline = func.inline;
    let mut slots = vec![None; func.slots.len()];
    let mut kept = PrimaryMap::new();
    // Constants and parameters are values too.
    fresh.reserve(func.size() + func.size() / 2);
    fresh.blocks.reserve(func.blocks.len());
    let mut copier = Copier { values: func.value_table(None), ..Copier::default() };
    copier.copy(&mut fresh, Some(func), Cfg::new(func).order(), |data| {
        if let Op::SlotAddr(slot) = &mut data.op {
            *slot = *slots[slot.as_u32() as usize].get_or_insert_with(|| kept.push(func.slots[*slot].clone()));
        }
    });
    fresh.slots = kept;
    *func = fresh;
}
