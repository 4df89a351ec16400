//! Checks that an access is inside its object, is aligned, and is allowed.

use cruller_ir::AccessKind;

use super::fault::Problem;
use super::objects::Object;
use super::probe::{Arrival, Run, each_lane, items, lanes_where, pointer};

/// Takes the lanes that are outside their object out of the run.
#[inline]
pub(super) fn check_run(at: &Arrival, run: &mut Run, align: u16) {
    let object = &at.launch.objects.all[run.object];
    let report = |lanes: u32, problem: fn(i64) -> Problem| {
        if let Some(lane) = each_lane(lanes).next() {
            at.report(problem(run.offsets[lane]), Some(run.object), run.first_item + lane as u16);
        }
    };
    let starts = (object.size + 1).saturating_sub(object.room_for(run.size, align).into());
    let inside = run.lanes & lanes_where(|lane| (run.offsets[lane] as u64) < starts);
    report(run.lanes & !inside, |offset| Problem::Outside { offset });
    match forbidden(object, run.kind) {
        Some(problem) => report(inside, problem),
        None => {
            let askew = lanes_where(|lane| run.offsets[lane] as u32 & u32::from(align - 1) != 0);
            report(inside & askew, |offset| Problem::Misaligned { offset });
        }
    }
    run.lanes = inside;
}

pub(super) fn check_subscript(at: &Arrival, length: u32) {
    for (lane, item) in items(at.probe) {
        let (root, index) = pointer(at.probe, lane);
        if !(0..length.into()).contains(&index) {
            let object = at.launch.objects.find(root, 0, 0).map(|(object, _)| object);
            at.report(Problem::Subscript { index }, object, item);
        }
    }
}

/// A vector that is wholly outside is left to the access of its lanes.
pub(super) fn check_vector(at: &Arrival, size: u32) {
    for (lane, item) in items(at.probe) {
        let (root, distance) = pointer(at.probe, lane);
        let Some((index, offset)) = at.launch.objects.find(root, distance, size) else { continue };
        let object = &at.launch.objects.all[index];
        if object.holds(offset, 1) && !object.holds(offset, size) {
            at.report(Problem::Outside { offset }, Some(index), item);
        }
    }
}

#[inline]
fn forbidden(object: &Object, kind: AccessKind) -> Option<fn(i64) -> Problem> {
    match () {
        () if kind.writes() && !object.writable => Some(|offset| Problem::ReadOnly { offset }),
        () if kind.reads() && !object.readable => Some(|offset| Problem::WriteOnly { offset }),
        () => None,
    }
}
