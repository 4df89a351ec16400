//! Finds how each private slot is used.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Cfg, Event, Function, InstData, Op, Slot, Target, Type, Value};

/// Where a pointer into a slot points. The offset is unknown if an index is.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: Slot,
    pub offset: Option<i64>,
}

#[derive(Clone, Default)]
pub struct Uses {
    /// Its address is used for something other than a plain load or store inside it.
    pub escapes: bool,
    /// The checker follows which of its bytes have values.
    pub is_watched: bool,
    /// The type of each access at an unknown offset.
    pub indexed: Vec<Type>,
    /// The offset and type of each scalar accessed at a known offset.
    pub scalars: Vec<(u32, Type)>,
}

pub struct SlotUses {
    pub places: SecondaryMap<Value, Option<Place>>,
    pub slots: SecondaryMap<Slot, Uses>,
}

/// The type and number of the values that a load or store moves.
pub fn moved(func: &Function, data: &InstData) -> (Type, u32) {
    match data.op {
        Op::Store(_) => (func.ty(data.args[1]), data.args.len() as u32 - 1),
        _ => (func.ty(data.result()), data.results().len() as u32),
    }
}

impl SlotUses {
    pub fn new(func: &Function, cfg: &Cfg, target: &Target) -> SlotUses {
        let mut uses = SlotUses { places: func.value_table(None), slots: SecondaryMap::new() };
        for &block in cfg.order() {
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                let understood = usize::from(uses.follow(func, data, target));
                data.args[understood..].iter().for_each(|&arg| uses.escape(arg));
            }
            func[block].terminator.uses().for_each(|value| uses.escape(value));
        }
        uses
    }

    fn escape(&mut self, value: Value) {
        if let Some(place) = self.places[value] {
            self.slots[place.slot].escapes = true;
        }
    }

    /// Whether the instruction's first operand is a slot's address, used in a way that can be followed.
    fn follow(&mut self, func: &Function, data: &InstData, target: &Target) -> bool {
        if let Op::SlotAddr(slot) = data.op {
            self.places[data.result()] = Some(Place { slot, offset: Some(0) });
        }
        let Some(place) = data.args.first().and_then(|&first| self.places[first]) else { return false };
        match data.op {
            Op::SpaceCast => self.places[data.result()] = Some(place),
            Op::PtrAdd => {
                let step = func.as_const(data.args[1]).map(|bits| target.size_type().signed(bits));
                let offset = place.offset.zip(step).map(|(offset, step)| offset.wrapping_add(step));
                self.places[data.result()] = Some(Place { offset, ..place });
            }
            Op::Load(access) | Op::Store(access) if !access.volatile => {
                let (ty, count) = moved(func, data);
                let (uses, size) = (&mut self.slots[place.slot], target.size_of(ty));
                let Some(offset) = place.offset else {
                    uses.indexed.push(ty);
                    return u32::from(access.align) >= size;
                };
                let last_start = i64::from(func.slots[place.slot].size) - i64::from(size * count);
                if !(0..=last_start).contains(&offset) {
                    return false;
                }
                uses.scalars.extend((0..count).map(|index| (offset as u32 + index * size, ty)));
            }
            Op::Watch(Event::Declare) => self.slots[place.slot].is_watched = true,
            // Promotion deletes the mark of an access that is sure to be inside.
            Op::Watch(Event::Access { size, .. }) => {
                self.slots[place.slot].is_watched = true;
                let last_start = i64::from(func.slots[place.slot].size) - i64::from(size);
                return place.offset.is_some_and(|offset| (0..=last_start).contains(&offset));
            }
            _ => return false,
        }
        true
    }
}
