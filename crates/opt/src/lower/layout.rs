//! Gives variables their places: in the program's data, in local memory, and in static private frames.

use cranelift_entity::SecondaryMap;
use cruller_ir::{FuncId, Function, Global, KernelInfo, Module, Op, ProgramData, Slot, Space, Target};

use crate::call_graph::{CallGraph, Functions, callees};
use crate::{Env, Error};

const MOST_DATA_BYTES: u32 = 1 << 26;
/// Far above any device's local or private memory. The device's own limits are checked at launch.
const MOST_KERNEL_BYTES: u32 = 1 << 26;

/// Hands out consecutive, aligned places.
struct Arena {
    end: u32,
    limit: u32,
    contents: String,
}

impl Arena {
    fn place(&mut self, size: u32, align: u32) -> Result<u32, Error> {
        // With whole words of 32 bits, any variable can be read by the widest accesses.
        let start = u64::from(self.end).next_multiple_of(align.max(4).into());
        let end = u32::try_from(start + u64::from(size).next_multiple_of(4)).ok().filter(|&end| end <= self.limit);
        self.end = end.ok_or_else(|| Error::TooMuchMemory(self.contents.clone(), self.limit))?;
        Ok(start as u32)
    }
}

fn addressed(func: &Function) -> impl Iterator<Item = Global> {
    func.all_insts().filter_map(|data| if let Op::GlobalAddr(global) = data.op { Some(global) } else { None })
}

pub struct DataLayout {
    pub offsets: SecondaryMap<Global, Option<u32>>,
    pub data: ProgramData,
}

impl DataLayout {
    /// Places the `constant` variables that are still used, and every `global` one.
    pub fn new(module: &Module, target: &Target) -> Result<DataLayout, Error> {
        let reached = CallGraph::new(&module.functions, module.kernels.iter().map(|kernel| kernel.function))?.order;
        let writable = module.globals.iter().filter(|(_, data)| data.space == Space::Global && data.init.is_some());
        let used = reached.iter().flat_map(|&id| addressed(&module.functions[id]));
        let mut pending: Vec<Global> = writable.map(|(global, _)| global).chain(used).collect();
        let mut arena = Arena { end: 0, limit: MOST_DATA_BYTES, contents: "program's variables".into() };
        let mut layout = DataLayout { offsets: SecondaryMap::new(), data: ProgramData::default() };
        while let Some(global) = pending.pop() {
            let data = &module.globals[global];
            if data.space != Space::Local && layout.offsets[global].is_none() {
                data.init.as_ref().ok_or_else(|| Error::Undefined(data.name.clone()))?;
                layout.offsets[global] = Some(arena.place(data.size, data.align)?);
                layout.data.writable_size += if data.space == Space::Global { data.size } else { 0 };
                pending.extend(data.relocations.iter().map(|relocation| relocation.target));
            }
        }
        for (name, global) in &module.host_names {
            let bytes = layout.offsets[*global].map(|start| start..start + module.globals[*global].size);
            layout.data.named.extend(bytes.map(|bytes| (name.clone(), bytes)));
        }
        layout.data.bytes = vec![0; arena.end as usize];
        layout.fill(module, target.pointer_bits as usize / 8);
        Ok(layout)
    }

    fn fill(&mut self, module: &Module, pointer_size: usize) {
        for (global, data) in &module.globals {
            let Some(offset) = self.offsets[global] else { continue };
            let place = &mut self.data.bytes[offset as usize..][..data.size as usize];
            place.iter_mut().zip(data.init.iter().flatten()).for_each(|(byte, &init)| *byte = init);
            for relocation in &data.relocations {
                let pointee = i64::from(self.offsets[relocation.target].unwrap_or(0)).wrapping_add(relocation.addend);
                if let Some(pointer) =
                    place.get_mut(relocation.offset as usize..relocation.offset as usize + pointer_size)
                {
                    pointer.copy_from_slice(&pointee.to_le_bytes()[..pointer_size]);
                    self.data.relocations.push(offset + relocation.offset);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct KernelLayout {
    pub locals: SecondaryMap<Global, Option<u32>>,
    pub slots: SecondaryMap<FuncId, SecondaryMap<Slot, u32>>,
}

impl KernelLayout {
    /// Nothing recurses, so a frame can start where the last of its callers' frames ends.
    pub fn new(functions: &Functions, env: &Env, info: &mut KernelInfo) -> Result<KernelLayout, Error> {
        let arena = |space| Arena {
            end: 0,
            limit: MOST_KERNEL_BYTES,
            contents: format!("{space} variables of `{}`", info.name),
        };
        let (mut local, mut private) = (arena(Space::Local), arena(Space::Private));
        let mut layout = KernelLayout { locals: SecondaryMap::new(), slots: SecondaryMap::new() };
        let mut frame_starts = SecondaryMap::<FuncId, u32>::new();
        for (id, func) in functions.iter().rev() {
            for global in addressed(func) {
                let data = &env.globals[global];
                if data.space == Space::Local && layout.locals[global].is_none() {
                    layout.locals[global] = Some(local.place(data.size, data.align)?);
                }
            }
            private.end = frame_starts[id];
            for (slot, data) in &func.slots {
                layout.slots[id][slot] = private.place(data.size, data.align)?;
            }
            callees(func).for_each(|callee| frame_starts[callee] = frame_starts[callee].max(private.end));
            info.private_size = info.private_size.max(private.end);
        }
        info.local_size = local.end;
        Ok(layout)
    }
}
