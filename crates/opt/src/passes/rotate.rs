//! Moves a loop's test from its top to its bottom, with a copy in front. An iteration then takes one branch, and
//! what the body surely does can be hoisted.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Effect, Function, Loop};

use super::loop_form::{LoopForest, demote_across};
use crate::Env;
use crate::edit::{Copier, redirect};

/// The largest test that is worth having twice.
const MOST_INSTS: usize = 20;

/// Says whether any loop was rotated. Promotion must follow.
pub fn rotate_loops(func: &mut Function, _: &Env) -> bool {
    let Some(forest) = LoopForest::new(func) else { return false };
    let is_worthwhile = |&id: &Loop| {
        let header = forest.loops.all[id].header;
        let insts = &func[header].insts;
        forest.exit_side(func, id, header).is_some()
            && forest.exit_side(func, id, forest.latch(id)).is_none()
            && insts.len() <= MOST_INSTS
            && insts.iter().all(|&inst| matches!(func[inst].op.effect(), Effect::Pure | Effect::Read))
    };
    let chosen: Vec<Loop> = forest.loops.all.keys().filter(is_worthwhile).collect();
    if chosen.is_empty() {
        return false;
    }
    let mut regions = SecondaryMap::new();
    chosen.iter().for_each(|&id| regions[forest.loops.all[id].header] = Some(id));
    demote_across(func, &forest.cfg, &regions);
    let mut copier = Copier::default();
    for id in chosen {
        let header = forest.loops.all[id].header;
        copier.copy(func, None, &[header], |_| {});
        let guard = copier.blocks[header].take().expect("the header was copied");
        redirect(func, forest.preheader(id), header, guard);
        let hint = std::mem::take(&mut func[header].unroll);
        let exit_side = forest.exit_side(func, id, header).expect("the header leaves the loop");
        let body = func[header].terminator.edges()[1 - exit_side].to;
        func[body].unroll = hint;
    }
    true
}
