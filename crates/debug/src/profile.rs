//! Records where a launch's modelled cycles went.

use std::hash::{DefaultHasher, Hash, Hasher};

use cruller_hw::Model;
use cruller_hw::abi::{self, Binding};
use cruller_hw::message::{Access, Bti, Message};
use cruller_runtime::device::{Failure, NdRange};
use cruller_softgpu::{InstructionTiming, Timing};

use crate::{Cost, Journal, Listing, Memory, Record, SourceFile, Subject, Timed, Traffic, list};

/// `walkers` are the pieces of one launch of `code`, which is the subject's.
pub fn record_timings(
    subject: &Subject,
    journal: &Journal,
    model: Model,
    code: &abi::Kernel,
    range: &NdRange,
    walkers: &[Timing],
) -> Result<(), Failure> {
    let mut hasher = DefaultHasher::new();
    (model, &subject.info().name, &code.code).hash(&mut hasher);
    code.lines.iter().for_each(|at| (at.line, subject.executable.text_of(at.file, at.line)).hash(&mut hasher));
    let id = hasher.finish();
    journal.append_once(id.to_string(), || Record::Listing(listing(subject, id, model, code)))?;

    let mut timed = Timed {
        id,
        cycles: walkers.iter().map(|walker| walker.cycles).sum(),
        threads: walkers.iter().map(|walker| walker.threads).sum(),
        groups: walkers.iter().map(|walker| walker.groups).sum(),
        followed_groups: walkers.iter().map(|walker| walker.followed_groups).sum(),
        work_items: range.global.iter().map(|&items| items as u64).product::<u64>()
            / u64::from(subject.info().lanes_of_item()),
        busy: Default::default(),
        costs: walkers.iter().flat_map(|walker| &walker.instructions).map(|timing| cost(code, timing)).collect(),
    };
    for walker in walkers {
        for &(unit, share) in &walker.utilisation {
            *timed.busy.entry(unit.to_owned()).or_default() += share * walker.cycles as f64;
        }
    }
    journal.append(&Record::Timed(timed))
}

fn listing(subject: &Subject, id: u64, model: Model, code: &abi::Kernel) -> Listing {
    let (instructions, _) = list(model, code).expect("the code has just run");
    let file = |(index, name): (u16, &String)| {
        let is_used = code.lines.iter().any(|at| at.file == index);
        let lines = subject.executable.lines.iter().filter(|line| is_used && line.file == index);
        SourceFile { name: name.clone(), lines: lines.map(|line| (line.line, line.text.clone())).collect() }
    };
    Listing {
        id,
        kernel: subject.info().name.clone(),
        model: model.to_string(),
        simd_width: code.simd_width,
        spill_bytes: code.scratch_bytes,
        private_bytes: code.private_bytes / code.simd_width,
        files: (0..=u16::MAX).zip(&subject.executable.files).map(file).collect(),
        instructions,
    }
}

fn cost(code: &abi::Kernel, timing: &InstructionTiming) -> Cost {
    let &InstructionTiming { offset, runs, lanes, cycles, message, bytes } = timing;
    let traffic = message.and_then(|message| destination(code, message)).map(|(memory, access)| {
        let unless = |other| if access == Some(other) { 0 } else { bytes };
        (memory, Traffic { read: unless(Access::Write), written: unless(Access::Read) })
    });
    Cost { offset, runs, lanes, cycles, traffic }
}

/// The memory that a message reaches, and its direction unless it has both.
fn destination(code: &abi::Kernel, message: Message) -> Option<(Memory, Option<Access>)> {
    let (space, access) = match message {
        Message::Untyped { space, access, .. }
        | Message::Scattered { space, access, .. }
        | Message::Block { space, access, .. } => (space, Some(access)),
        Message::Atomic { space, .. } => (space, None),
        Message::Scratch { access, .. } => return Some((Memory::Spill, Some(access))),
        Message::Typed { access, .. } | Message::MediaBlock { access, .. } => {
            return Some((Memory::Image, Some(access)));
        }
        Message::Sample { .. } => return Some((Memory::Image, Some(Access::Read))),
        _ => return None,
    };
    let memory = match space.bti() {
        Bti::LOCAL => Memory::Local,
        Bti(index) if code.bindings.get(usize::from(index)) == Some(&Binding::Private) => Memory::Private,
        _ => Memory::Global,
    };
    Some((memory, access))
}
