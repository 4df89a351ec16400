//! The words that spell an operation's data, in both directions.

use cranelift_entity::EntityRef;

use crate::{
    Access, AccessKind, AtomicOp, Event, Fence, FloatCond, ImageDim, ImageProperty, IntCond, Numbers, Op, Query, Scope,
    Space, Surface, SyncKind, TexelAccess, Type, Undefined, Use,
};

type Spelling<T, N> = (&'static str, fn(N) -> T);

const QUERIES_BY_DIMENSION: &[Spelling<Query, u8>] = &[
    ("local_id", Query::LocalId),
    ("group_id", Query::GroupId),
    ("local_size", Query::LocalSize),
    ("enqueued_local_size", Query::EnqueuedLocalSize),
    ("num_groups", Query::NumGroups),
    ("global_size", Query::GlobalSize),
    ("global_offset", Query::GlobalOffset),
];
const QUERIES_BY_ARG: &[Spelling<Query, u16>] =
    &[("arg_offset", Query::ArgOffset), ("sampler_bits", Query::SamplerBits)];
const PLAIN_QUERIES: &[(&str, Query)] = &[
    ("work_dim", Query::WorkDim),
    ("sub_group_local_id", Query::SubGroupLocalId),
    ("sub_group_max_size", Query::SubGroupMaxSize),
];
const PLAIN_SURFACES: &[(&str, Surface)] = &[
    ("pointer", Surface::Pointer),
    ("flat", Surface::Flat),
    ("data", Surface::Data),
    ("printf", Surface::Printf),
    ("local", Surface::Local),
    ("private", Surface::Private),
    ("probe", Surface::Probe),
];

fn word_of<T: PartialEq>(table: &[(&'static str, T)], item: &T) -> &'static str {
    table.iter().find(|(_, known)| known == item).map_or("?", |(word, _)| word)
}

fn item_of<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == word).map(|&(_, item)| item)
}

fn numbered<N: Copy + std::fmt::Display>(table: &[Spelling<Query, N>], query: Query, number: N) -> String {
    let word = table.iter().find(|(_, make)| make(number) == query).map_or("?", |(word, _)| word);
    format!("{word} {number}")
}

/// An entity from its name, such as `b3`.
pub fn entity<E: EntityRef>(word: &str, prefix: char) -> Option<E> {
    let number: u32 = word.strip_prefix(prefix)?.parse().ok()?;
    (number < 1 << 24).then(|| E::new(number as usize))
}

pub fn parse_type(word: &str) -> Option<Type> {
    match word.strip_prefix("ptr.") {
        Some(space) => Space::from_name(space).map(Type::Ptr),
        None => item_of(&[("f16", Type::F16), ("f32", Type::F32), ("f64", Type::F64)], word)
            .or_else(|| Type::int(word.strip_prefix('i')?.parse().ok()?)),
    }
}

fn surface_word(surface: Surface) -> String {
    match surface {
        Surface::Arg(index) => format!("arg{index}"),
        Surface::Array(index) => format!("array{index}"),
        _ => word_of(PLAIN_SURFACES, &surface).into(),
    }
}

fn parse_surface(word: &str) -> Option<Surface> {
    let number = |prefix| word.strip_prefix(prefix)?.parse().ok();
    item_of(PLAIN_SURFACES, word).or(number("arg").map(Surface::Arg)).or(number("array").map(Surface::Array))
}

fn access_words(access: Access) -> String {
    let surface = if access.surface == Surface::Pointer { String::new() } else { surface_word(access.surface) + " " };
    format!("{surface}align {}{}", access.align, if access.volatile { " volatile" } else { "" })
}

fn parse_access(words: &[&str]) -> Option<Access> {
    let (volatile, words) = words.strip_suffix(&["volatile"]).map_or((false, words), |rest| (true, rest));
    match words {
        ["align", align] => Some(Access { surface: Surface::Pointer, align: align.parse().ok()?, volatile }),
        [surface, "align", align] => {
            Some(Access { surface: parse_surface(surface)?, align: align.parse().ok()?, volatile })
        }
        _ => None,
    }
}

fn fence_words(fence: Fence) -> String {
    let memories = [(fence.local, " local"), (fence.global, " global"), (fence.image, " image")];
    memories.iter().filter(|(ordered, _)| *ordered).fold(fence.scope.to_string(), |words, (_, word)| words + word)
}

fn parse_fence(words: &[&str]) -> Option<Fence> {
    let [local, global, image] = ["local", "global", "image"].map(|memory| words.contains(&memory));
    Some(Fence { local, global, image, scope: Scope::from_name(words.first()?)? })
}

fn event_words(event: Event) -> String {
    match event {
        Event::Access { kind, size, align } => format!("{kind} {size} align {align}"),
        Event::Subscript { length } => format!("subscript {length}"),
        Event::Texel(TexelAccess { kind, coordinates, colour }) => format!("texel {kind} {colour} at {coordinates}"),
        Event::Sync(kind, fence) => format!("{kind} {}", fence_words(fence)),
        Event::Start => "start".into(),
        Event::Data(sameness) => format!("data {sameness}"),
        Event::Declare => "declare".into(),
        Event::Use(purpose) => format!("use {purpose}"),
        Event::Undefined(kind) => format!("undefined {kind}"),
        Event::GroupCopy => "group_copy".into(),
        Event::Loop => "loop".into(),
        Event::Taints { first, size } => format!("taints {first} {size}"),
        Event::AfterAtomic { acquires } => format!("after_atomic {acquires}"),
        Event::BeforeAtomic => "before_atomic".into(),
        Event::CopyEvent => "copy_event".into(),
        Event::Awaited => "awaited".into(),
        Event::Vector { size } => format!("vector {size}"),
    }
}

fn parse_event(words: &[&str]) -> Option<Event> {
    Some(match words {
        [kind, size, "align", align] => {
            Event::Access { kind: AccessKind::from_name(kind)?, size: size.parse().ok()?, align: align.parse().ok()? }
        }
        ["before_atomic"] => Event::BeforeAtomic,
        ["after_atomic", acquires] => Event::AfterAtomic { acquires: acquires.parse().ok()? },
        ["group_copy"] => Event::GroupCopy,
        ["declare"] => Event::Declare,
        ["use", purpose] => Event::Use(Use::from_name(purpose)?),
        ["undefined", kind] => Event::Undefined(Undefined::from_name(kind)?),
        ["subscript", length] => Event::Subscript { length: length.parse().ok()? },
        ["texel", kind, colour, "at", coordinates] => Event::Texel(TexelAccess {
            kind: AccessKind::from_name(kind)?,
            coordinates: Numbers::from_name(coordinates)?,
            colour: Numbers::from_name(colour)?,
        }),
        ["copy_event"] => Event::CopyEvent,
        ["awaited"] => Event::Awaited,
        ["vector", size] => Event::Vector { size: size.parse().ok()? },
        _ => Event::Sync(SyncKind::from_name(words.first()?)?, parse_fence(&words[1..])?),
    })
}

fn query_words(query: Query) -> String {
    use Query::*;
    match query {
        LocalId(d) | GroupId(d) | LocalSize(d) | EnqueuedLocalSize(d) | NumGroups(d) | GlobalSize(d)
        | GlobalOffset(d) => numbered(QUERIES_BY_DIMENSION, query, d),
        ArgOffset(index) | SamplerBits(index) => numbered(QUERIES_BY_ARG, query, index),
        Address(surface) => format!("address {}", surface_word(surface)),
        Image(index, property) => format!("image {index} {property}"),
        WorkDim | SubGroupLocalId | SubGroupMaxSize => word_of(PLAIN_QUERIES, &query).into(),
    }
}

fn parse_query(words: &[&str]) -> Option<Query> {
    match *words {
        ["address", surface] => parse_surface(surface).map(Query::Address),
        ["image", index, property] => Some(Query::Image(index.parse().ok()?, ImageProperty::from_name(property)?)),
        [word] => item_of(PLAIN_QUERIES, word),
        [word, number] => match item_of(QUERIES_BY_DIMENSION, word) {
            Some(make) => number.parse().ok().filter(|&dimension| dimension < 3).map(make),
            None => Some(item_of(QUERIES_BY_ARG, word)?(number.parse().ok()?)),
        },
        _ => None,
    }
}

/// What goes in the brackets after an operation's name.
pub fn data_words(op: Op) -> Option<String> {
    Some(match op {
        Op::ICmp(cond) => cond.to_string(),
        Op::FCmp(cond) => cond.to_string(),
        Op::InSpace(space) => space.to_string(),
        Op::SlotAddr(slot) => slot.to_string(),
        Op::GlobalAddr(global) => global.to_string(),
        Op::Query(query) => query_words(query),
        Op::ArgRead(index) => index.to_string(),
        Op::Load(access) | Op::Store(access) => access_words(access),
        Op::Atomic(update, access) => format!("{update} {}", access_words(access)),
        Op::Copy { size, align } | Op::Zero { size, align } => format!("{size} align {align}"),
        Op::Fence(fence) | Op::SubGroupBarrier(fence) | Op::Barrier(fence) => fence_words(fence),
        Op::ImageLoad(dim) | Op::ImageSample(dim) | Op::ImageStore(dim) => dim.to_string(),
        Op::ImageQuery(property) => property.to_string(),
        Op::Call(callee) => callee.to_string(),
        Op::Watch(event) => event_words(event),
        _ => return None,
    })
}

pub fn parse_op(name: &str, words: &[&str]) -> Option<Op> {
    match (name, words) {
        (_, []) => Op::from_name(name),
        ("icmp", [cond]) => IntCond::from_name(cond).map(Op::ICmp),
        ("fcmp", [cond]) => FloatCond::from_name(cond).map(Op::FCmp),
        ("in_space", [space]) => Space::from_name(space).map(Op::InSpace),
        ("slot_addr", [slot]) => entity(slot, 's').map(Op::SlotAddr),
        ("global_addr", [global]) => entity(global, 'g').map(Op::GlobalAddr),
        ("query", _) => parse_query(words).map(Op::Query),
        ("arg_read", [index]) => index.parse().ok().map(Op::ArgRead),
        ("load", _) => parse_access(words).map(Op::Load),
        ("store", _) => parse_access(words).map(Op::Store),
        ("atomic", [update, access @ ..]) => Some(Op::Atomic(AtomicOp::from_name(update)?, parse_access(access)?)),
        ("copy", [size, "align", align]) => Some(Op::Copy { size: size.parse().ok()?, align: align.parse().ok()? }),
        ("zero", [size, "align", align]) => Some(Op::Zero { size: size.parse().ok()?, align: align.parse().ok()? }),
        ("fence", _) => parse_fence(words).map(Op::Fence),
        ("sub_group_barrier", _) => parse_fence(words).map(Op::SubGroupBarrier),
        ("barrier", _) => parse_fence(words).map(Op::Barrier),
        ("image_load", [dim]) => ImageDim::from_name(dim).map(Op::ImageLoad),
        ("image_sample", [dim]) => ImageDim::from_name(dim).map(Op::ImageSample),
        ("image_store", [dim]) => ImageDim::from_name(dim).map(Op::ImageStore),
        ("image_query", [property]) => ImageProperty::from_name(property).map(Op::ImageQuery),
        ("watch", _) => parse_event(words).map(Op::Watch),
        ("call", [callee]) => entity(callee, 'f').map(Op::Call),
        _ => None,
    }
}
