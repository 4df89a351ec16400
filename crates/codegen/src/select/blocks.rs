//! Uniform loads of consecutive bytes, which one message can serve: a block read, or a read of one dword by each lane.

use cruller_hw::isa::GRF_BYTES;
use cruller_hw::message::OWORD_BYTES;
use cruller_ir::{Effect, Function, InstData, Op, Surface, Value};
use smallvec::SmallVec;

use super::values::Values;

const LARGEST_BLOCK_BYTES: u32 = 4 * GRF_BYTES;

/// How many instructions ahead the rest of a block is looked for.
const REACH: usize = 96;

pub fn is_block_size(bytes: u32) -> bool {
    bytes.is_power_of_two() && (OWORD_BYTES..=LARGEST_BLOCK_BYTES).contains(&bytes)
}

/// Whether these bytes are a dword for each lane of a message.
pub fn fills_lanes(bytes: u32) -> bool {
    bytes == GRF_BYTES || bytes == 2 * GRF_BYTES
}

/// Where a load starts: its surface, what its address is computed from, and the constant that is added.
type Start = (Surface, Option<Value>, u64);

fn start(func: &Function, load: &InstData) -> Option<Start> {
    let Op::Load(access) = load.op else { return None };
    let (base, offset) = func.base_and_offset(load.args[0]);
    (!access.volatile && access.align >= 4).then_some((access.surface, base, offset))
}

fn bytes(func: &Function, load: &InstData) -> u32 {
    load.results().len() as u32 * func.ty(load.result()).bits() / 8
}

/// The values of this load and of those after it that continue it, as many as make a whole block.
pub fn block_from(values: &Values, first: &InstData, is_whole: fn(u32) -> bool) -> SmallVec<[Value; 16]> {
    let func = values.func();
    let mut loaded: SmallVec<[Value; 16]> = first.results().collect();
    let Some((surface, base, offset)) = start(func, first) else { return loaded };
    let (mut total, mut count) = (bytes(func, first), loaded.len());
    let ahead = values.upcoming().iter().take(REACH).map(|&inst| &func[inst]);
    for next in ahead.take_while(|next| next.op.effect() != Effect::Write) {
        let continues = start(func, next) == Some((surface, base, offset + u64::from(total)));
        if continues && func.ty(next.result()) == func.ty(first.result()) && !values.is_placed(next.result()) {
            total += bytes(func, next);
            loaded.extend(next.results());
            if is_whole(total) {
                count = loaded.len();
            }
        }
    }
    loaded.truncate(count);
    loaded
}
