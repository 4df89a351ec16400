//! A fault in words, with its places in the source.

use cruller_ir::{AccessKind, Event, Loc, Numbers, Undefined, Use};

use super::fault::{Fault, Origin, Problem};
use super::launch::Launch;
use super::objects::{Object, TEXEL_BYTES};
use super::stamp::{Actor, Domain, MOST_ITEMS};
use crate::{Class, Finding, Party, Place, WorkItem};

/// The noun and the verb for what happens at a site.
fn words(event: Event) -> (&'static str, &'static str) {
    match event {
        Event::Access { kind, .. } => match kind {
            AccessKind::Read => ("read", "reads"),
            AccessKind::Write | AccessKind::CopyWrite => ("write", "writes"),
            AccessKind::AsyncRead => ("asynchronous read", "copies from it for its group"),
            AccessKind::AsyncWrite => ("asynchronous write", "copies to it for its group"),
            AccessKind::AtomicRead => ("atomic read", "reads atomically"),
            AccessKind::AtomicWrite => ("atomic write", "writes atomically"),
            AccessKind::AtomicUpdate => ("atomic update", "updates atomically"),
        },
        Event::Texel(access) if access.kind.writes() => ("write", "writes"),
        Event::Texel(_) => ("read", "reads"),
        Event::Vector { .. } => ("vector", "uses part of it"),
        Event::Subscript { .. } => ("index", "indexes"),
        Event::Sync(..) => ("barrier", "waits"),
        Event::Use(_) => ("use", "uses it"),
        Event::Undefined(_) => ("division", "divides"),
        Event::GroupCopy => ("asynchronous copy", "asks for the copy"),
        Event::Loop => ("loop", "is still in this loop"),
        Event::Start => ("end", "leaves the kernel without reaching it"),
        _ => ("step", "is here"),
    }
}

fn use_words(purpose: Use) -> &'static str {
    match purpose {
        Use::Branch => "decides a branch",
        Use::Address => "decides an address",
        Use::Operand => "is shared through an atomic or a work-group function",
        Use::Texel => "is written to an image",
        Use::Printed => "is printed",
    }
}

/// The identifier that starts at a place.
fn word_at(place: &Place) -> Option<String> {
    let rest = place.text.as_ref()?.get(usize::from(place.column).checked_sub(1)?..)?;
    Some(rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect())
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn tuple<T: ToString>(parts: [T; 3], separator: &str) -> String {
    parts.map(|part| part.to_string()).join(separator)
}

/// The coordinates of an index into a box, with x the fastest.
fn unflatten(mut index: usize, size: [usize; 3]) -> [usize; 3] {
    size.map(|side| {
        let coordinate = index % side;
        index /= side;
        coordinate
    })
}

impl Object {
    fn title(&self) -> String {
        if self.name.is_empty() {
            format!("an unnamed {}", self.kind)
        } else {
            format!("{} `{}`", self.kind, self.name)
        }
    }

    fn spot(&self, offset: i64) -> String {
        if self.history.is_some_and(|history| history.domain == Domain::Image) {
            let texel = unflatten(offset as usize / TEXEL_BYTES as usize, self.texels);
            return format!("({}) of {}", tuple(texel, ", "), self.title());
        }
        format!("offset {offset} of {}", self.title())
    }
}

pub(super) fn describe(launch: &Launch, fault: &Fault) -> Finding {
    let object = fault.object.map(|index| &launch.objects.all[index]);
    let (class, message) = message(launch, fault, object);
    let (name, origin) = match fault.origin {
        Some(origin) => trace_origin(launch, origin).unzip(),
        None => (object.map(|object| object.name.clone()), None),
    };
    let actors = std::iter::once(fault.actor).chain(fault.other).map(|actor| party(launch, actor));
    Finding {
        class,
        kernel: Some(launch.subject.info().name.clone()),
        name: name.filter(|name| !name.is_empty()),
        message,
        help: help(launch, fault).map(str::to_owned),
        log: None,
        parties: actors.chain(origin).collect(),
    }
}

/// The name of the variable or argument that an uninitialised value is from, and the place. A shuffle from a lane
/// that is not running brings any bits at all, which may be no site.
fn trace_origin(launch: &Launch, Origin { site, source }: Origin) -> Option<(String, Party)> {
    let site = launch.sites.get(site as usize)?;
    let (place, object) = (place(launch, site.loc), source.map(|source| &launch.objects.all[source.object]));
    let name = object.map(|object| object.name.clone()).or_else(|| word_at(place.as_ref()?)).unwrap_or_default();
    let action = match (site.event, source.zip(object)) {
        (Event::Declare, _) if name.is_empty() => {
            "it comes from a variable or a result that is given no value".to_owned()
        }
        (Event::Declare, _) => format!("it comes from `{name}`, which is declared with no value"),
        (_, Some((source, object))) => {
            let reader = tuple(party(launch, source.actor).work_item?.global, ", ");
            format!(
                "it comes from {}, which has no value when work-item ({reader}) reads it",
                object.spot(source.offset)
            )
        }
        _ => return None,
    };
    Some((name, Party { work_item: None, action, place, stack: Vec::new() }))
}

fn message(launch: &Launch, fault: &Fault, object: Option<&Object>) -> (Class, String) {
    let event = launch.site(fault.actor.site).event;
    let noun = words(event).0;
    let (access, limit) = match event {
        Event::Access { size, align, .. } => {
            let size = object.map_or(size, |object| object.room_for(size, align));
            (format!("{noun} of {}", bytes(size.into())), align.into())
        }
        Event::Vector { size } => (format!("{noun} of {}", bytes(size.into())), 0),
        Event::Subscript { length } => (noun.to_owned(), length),
        _ => (noun.to_owned(), 0),
    };
    let title = object.map_or("memory".into(), Object::title);
    let spot = |offset| object.map(|object| object.spot(offset)).unwrap_or_default();
    let (size, texels) = object.map_or((0, [0; 3]), |object| (object.size, object.texels));
    match fault.problem {
        Problem::Outside { .. } if size == 0 => (Class::OutOfBounds, format!("{access} through {title}")),
        Problem::Outside { offset } => {
            (Class::OutOfBounds, format!("{access} at {}, which has {}", spot(offset), bytes(size)))
        }
        Problem::Nowhere { address } => {
            (Class::OutOfBounds, format!("{access} at address {address:#x}, which is in no buffer or variable"))
        }
        Problem::Subscript { index } => {
            (Class::OutOfBounds, format!("index {index} is outside an array of {limit} elements in {title}"))
        }
        Problem::Texel { at } => {
            let (at, size) = (tuple(at, ", "), tuple(texels, "x"));
            (Class::OutOfBounds, format!("{access} at ({at}) of {title}, whose size is {size}"))
        }
        Problem::WrongColour => match object.map(|image| image.colour) {
            Some(Numbers::Integers) => (Class::Image, format!("{noun} of floats, but {title} holds integers")),
            _ => (Class::Image, format!("{noun} of integers, but {title} holds floats or normalised values")),
        },
        Problem::WrongSampler(clash) => (Class::Image, format!("{title} is read {clash}")),
        Problem::UnsetImage => (Class::Uninitialised, format!("read of {title}, which has never been written")),
        Problem::Misaligned { offset } => {
            (Class::Misaligned, format!("{access} at {}, where its type needs a multiple of {limit}", spot(offset)))
        }
        Problem::ReadOnly { offset } => (Class::ReadOnly, format!("{access} at {}, which is read-only", spot(offset))),
        Problem::WriteOnly { offset } => {
            (Class::WriteOnly, format!("{access} at {}, which is write-only", spot(offset)))
        }
        Problem::Unset(purpose) => (Class::Uninitialised, format!("an uninitialised value {}", use_words(purpose))),
        Problem::UnsetAtomic => (Class::Uninitialised, format!("{noun} of an uninitialised value")),
        Problem::UnsetResult { offset } => {
            (Class::Uninitialised, format!("an uninitialised value is stored at {}", spot(offset)))
        }
        Problem::UnsetCopy { offset } => (
            Class::Uninitialised,
            format!("an uninitialised value is copied to {}, and the host reads it", spot(offset)),
        ),
        Problem::Undefined(Undefined::DivisionByZero) => (Class::Arithmetic, "integer division by zero".into()),
        Problem::Undefined(Undefined::DivisionOverflow) => {
            (Class::Arithmetic, "the most negative integer is divided by -1".into())
        }
        Problem::CopiesDiffer => {
            (Class::Barrier, "the work-items give an asynchronous copy different arguments".into())
        }
        Problem::PartialCopy { arrived, items } => {
            (Class::Barrier, format!("only {arrived} of the group's {items} work-items ask for an asynchronous copy"))
        }
        Problem::CopyNotAwaited => (Class::Barrier, "the group ends without waiting for an asynchronous copy".into()),
        Problem::Timeout(limit) => (Class::Timeout, format!("the launch has not ended after {limit:?}")),
        Problem::Race { offset, .. } => {
            let other = fault.other.unwrap_or(fault.actor);
            let rival = words(launch.site(other.site).event).0;
            let apart = if other.stamp.group == fault.actor.stamp.group { "" } else { ", between work-groups" };
            (Class::Race, format!("data race of {noun} and {rival} at {}{apart}", spot(offset)))
        }
        Problem::Barrier { arrived, items } => {
            (Class::Barrier, format!("divergent barrier: only {arrived} of the group's {items} work-items reach it"))
        }
    }
}

/// What to do, where the cause is not plain from the two places.
fn help(launch: &Launch, fault: &Fault) -> Option<&'static str> {
    let is_copy = |actor: &Actor| usize::from(actor.stamp.item) >= MOST_ITEMS;
    Some(match fault.problem {
        Problem::Race { .. } if fault.other?.stamp.group != fault.actor.stamp.group => {
            "no barrier orders two work-groups: use atomics, or a second launch"
        }
        Problem::Race { .. } if is_copy(&fault.other?) => "first pass the copy's event to wait_group_events",
        Problem::Race { unfenced: Some(Domain::Local), .. } => "the barrier between the two lacks CLK_LOCAL_MEM_FENCE",
        Problem::Race { unfenced: Some(_), .. } => "the barrier between the two lacks CLK_GLOBAL_MEM_FENCE",
        Problem::WrongColour => match launch.objects.all[fault.object?].colour {
            Numbers::Integers => "use the function that ends in `i` or `ui`, or a CL_UNORM_ channel type",
            Numbers::Floats => "use the function that ends in `f`, or an integer channel type",
        },
        _ => return None,
    })
}

fn party(launch: &Launch, Actor { site, stamp }: Actor) -> Party {
    let (range, site) = (&launch.range, launch.site(site));
    let group = unflatten(stamp.group as usize, launch.group_counts());
    let local = unflatten(usize::from(stamp.item) % MOST_ITEMS, launch.group_size(group));
    let global = std::array::from_fn(|axis| range.offset[axis] + group[axis] * range.local[axis] + local[axis]);
    let work_item = Some(WorkItem { global, local, group });
    Party { work_item, action: words(site.event).1.to_owned(), place: place(launch, site.loc), stack: Vec::new() }
}

fn place(launch: &Launch, Loc { line, column, file }: Loc) -> Option<Place> {
    let executable = &launch.subject.executable;
    let name = executable.files.get(usize::from(file)).filter(|_| line != 0)?;
    Some(Place { file: name.clone(), line, column, text: executable.text_of(file, line).map(str::to_owned) })
}
