//! Variables outside functions, and their first contents.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Global, GlobalData, Linkage, Module, Relocation, Space, Type};
use spirv::{Decoration, LinkageType, Op};

use super::sections::{MOST_OPERANDS, Sections, storage_class};
use crate::binary::Id;
use crate::error::{Result, ensure};

/// SPIR-V's limit for a struct.
const MOST_MEMBERS: usize = 16_383;
/// A composite's operands start with its type and its id.
const MOST_ELEMENTS: usize = MOST_OPERANDS - 2;
/// Fewer zeroes than this at the end of a run are written out, so that a string stays one array.
const LONG_TAIL: usize = 64;

/// A constant with its type.
#[derive(Clone, Copy)]
struct Piece {
    ty: Id,
    value: Id,
}

/// The integer that a variable is an array of.
fn element(size: u32, align: u32) -> Type {
    if (size | align).is_multiple_of(4) { Type::I32 } else { Type::I8 }
}

/// The type of a variable whose contents have none.
pub fn storage(out: &mut Sections, size: u32, align: u32) -> Id {
    let element = element(size, align);
    let ty = out.scalar(element);
    out.array(ty, size / (element.bits() / 8))
}

/// Gives the id of each.
pub fn write_all(module: &Module, out: &mut Sections) -> Result<SecondaryMap<Global, Id>> {
    let mut ids = SecondaryMap::new();
    for global in targets_first(module)? {
        ids[global] = write(&module.globals[global], &ids, module, out);
    }
    Ok(ids)
}

/// A constant can only hold the address of an earlier variable.
fn targets_first(module: &Module) -> Result<Vec<Global>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        Open,
        Listed,
    }
    let (mut order, mut states) = (Vec::new(), SecondaryMap::with_default(State::Unseen));
    for root in module.globals.keys() {
        let mut path = vec![(root, 0)];
        while let Some((global, next)) = path.pop() {
            let (data, state) = (&module.globals[global], &mut states[global]);
            if *state == State::Listed {
                continue;
            }
            ensure!(next > 0 || *state == State::Unseen, "SPIR-V cannot make `{}` lead to its own address", data.name);
            *state = State::Open;
            match data.relocations.get(next) {
                Some(relocation) => path.extend([(global, next + 1), (relocation.target, 0)]),
                None => {
                    *state = State::Listed;
                    order.push(global);
                }
            }
        }
    }
    Ok(order)
}

fn write(data: &GlobalData, ids: &SecondaryMap<Global, Id>, module: &Module, out: &mut Sections) -> Id {
    let bytes = data.init.as_deref().filter(|_| data.space != Space::Local);
    let contents = bytes.map(|bytes| contents(data, bytes, ids, module, out));
    let ty = contents.map_or_else(|| storage(out, data.size, data.align), |piece| piece.ty);
    let operands: Vec<u32> =
        [storage_class(data.space) as u32].into_iter().chain(contents.map(|piece| piece.value)).collect();
    let pointer = out.pointer(data.space, ty);
    let id = out.new_value(Op::Variable, pointer, &operands);
    out.decorate(id, Decoration::Alignment, &[data.align]);
    if data.space == Space::Constant {
        out.decorate(id, Decoration::Constant, &[]);
    }
    match (&data.linkage, &data.init) {
        (_, None) => out.link(id, &data.name, LinkageType::Import),
        (Linkage::External, _) => out.link(id, &data.name, LinkageType::Export),
        _ => out.name(id, &data.name),
    }
    id
}

/// Runs of numbers and the pointers between them, in a packed struct if there are several.
fn contents(
    data: &GlobalData,
    bytes: &[u8],
    ids: &SecondaryMap<Global, Id>,
    module: &Module,
    out: &mut Sections,
) -> Piece {
    let mut relocations = data.relocations.clone();
    relocations.sort_by_key(|relocation| relocation.offset);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for relocation in relocations {
        pieces.extend(numbers(bytes, start..relocation.offset, data.align, out));
        pieces.push(address(relocation, ids, module, out));
        start = relocation.offset + out.size_type.bits() / 8;
    }
    pieces.extend(numbers(bytes, start..data.size, data.align, out));
    while pieces.len() > 1 {
        pieces = pieces.chunks(MOST_MEMBERS).map(|members| packed(members, out)).collect();
    }
    pieces.pop().unwrap_or_else(|| zeroes(0, 1, out))
}

fn packed(members: &[Piece], out: &mut Sections) -> Piece {
    let (types, values): (Vec<Id>, Vec<Id>) = members.iter().map(|piece| (piece.ty, piece.value)).unzip();
    let ty = out.new_type(Op::TypeStruct, &types);
    out.decorate(ty, Decoration::CPacked, &[]);
    Piece { ty, value: out.new_value(Op::ConstantComposite, ty, &values) }
}

/// Arrays for a range of a variable. Bytes past the end of `bytes` are zero.
fn numbers(bytes: &[u8], range: std::ops::Range<u32>, align: u32, out: &mut Sections) -> Vec<Piece> {
    let (size, element) = (range.len(), element(range.start | range.end, align));
    let width = element.bits() as usize / 8;
    let mut run: Vec<u8> = bytes.iter().skip(range.start as usize).take(size).copied().collect();
    let used = run.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1).next_multiple_of(width);
    run.resize(if size - used < LONG_TAIL { size } else { used }, 0);
    let mut pieces: Vec<Piece> = run.chunks(MOST_ELEMENTS * width).map(|chunk| array(chunk, element, out)).collect();
    if run.len() < size {
        pieces.push(zeroes((size - run.len()) as u32, width as u32, out));
    }
    pieces
}

fn array(bytes: &[u8], element: Type, out: &mut Sections) -> Piece {
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let elements: Vec<Id> =
        bytes.chunks(element.bits() as usize / 8).map(|bytes| out.constant(element, bits(bytes))).collect();
    let element = out.scalar(element);
    let ty = out.array(element, elements.len() as u32);
    Piece { ty, value: out.new_value(Op::ConstantComposite, ty, &elements) }
}

fn zeroes(size: u32, align: u32, out: &mut Sections) -> Piece {
    let ty = storage(out, size, align);
    Piece { ty, value: out.value(Op::ConstantNull, ty, &[]) }
}

/// A `constant` variable of this many zero bytes.
pub fn zero_source(out: &mut Sections, size: u32, align: u32) -> Id {
    let Piece { ty, value } = zeroes(size, 1, out);
    let pointer = out.pointer(Space::Constant, ty);
    let id = out.new_value(Op::Variable, pointer, &[storage_class(Space::Constant) as u32, value]);
    out.decorate(id, Decoration::Alignment, &[align]);
    out.decorate(id, Decoration::Constant, &[]);
    id
}

fn address(
    Relocation { target, addend, .. }: Relocation,
    ids: &SecondaryMap<Global, Id>,
    module: &Module,
    out: &mut Sections,
) -> Piece {
    let ty = out.scalar(Type::Ptr(module.globals[target].space));
    let mut value = out.value(Op::SpecConstantOp, ty, &[Op::Bitcast as u32, ids[target]]);
    if addend != 0 {
        let offset = out.constant(out.size_type, addend as u64);
        value = out.value(Op::SpecConstantOp, ty, &[Op::PtrAccessChain as u32, value, offset]);
    }
    Piece { ty, value }
}
