//! A message's payload and response.

use cruller_eu::thread::REG_BYTES;
use cruller_hw::message::{Bti, Lengths, Message, Simd};

use crate::ssa::Value;
use crate::translate::cells::{Cell, Slice};
use crate::translate::chunk::Chunk;
use crate::translate::footprint::payload_register;
use crate::translate::memory::Memory;
use crate::translate::operands::Operands;

pub struct Request<'a, 'b> {
    pub ops: &'a mut Operands<'b>,
    pub memory: &'a mut Memory,
    pub message: Message,
    pub lengths: Lengths,
    /// As in [`Forms`](crate::images::Forms).
    pub all_memory: &'a [Bti],
}

impl Request<'_, '_> {
    pub fn chunks(&self, simd: Simd) -> impl Iterator<Item = Chunk> + use<> {
        Chunk::all(self.ops.inst, self.ops.inst.lanes().min(simd.lanes()), self.ops.b.target.lanes)
    }

    /// The scalar mask of whether any lane is active. That is enough for a message that has no lanes of its own.
    pub fn sent(&mut self) -> Value {
        let chunks = self.ops.chunks();
        let active = |chunk: Chunk| {
            let (active, present) = (self.ops.active(chunk), self.ops.b.mask_of(chunk.lanes()));
            self.ops.b.and(active, present)
        };
        let masks: Vec<Value> = chunks.map(active).collect();
        self.ops.b.any(&masks)
    }

    /// The cell so many bytes into the payload.
    pub fn cell(&self, byte: usize) -> Cell {
        payload_register(self.ops.inst, Some(self.lengths), (byte / REG_BYTES) as u32) + byte % REG_BYTES
    }

    pub fn header(&mut self, dword: u32) -> Value {
        self.ops.read(Slice::dwords(self.cell(4 * dword as usize), 1))
    }

    /// One dword for each lane, from a part of the payload in which a lane has `dwords` of them.
    pub fn payload(&mut self, register: u32, dwords: usize, dword: usize, chunk: Chunk) -> Value {
        let first = register as usize * REG_BYTES + 4 * (chunk.first * dwords + dword);
        self.elements(first, [4 * dwords, 4], chunk)
    }

    /// Elements from so many bytes into the payload, of this stride and size.
    pub fn elements(&mut self, first: usize, [stride, size]: [usize; 2], chunk: Chunk) -> Value {
        let cell = |lane: usize| self.cell(first + lane * stride);
        let slice = Slice::new(cell(0), stride, size, chunk.count, chunk.lane);
        if cell(chunk.count - 1) + size == slice.end() {
            return self.ops.read(slice);
        }
        // They run from one part of a split payload into the other.
        let elements = chunk.each(|lane| cell(lane - chunk.first));
        self.ops.read_elements(elements, size)
    }

    /// Writes elements from so many bytes into the response, of this stride and size.
    pub fn respond(&mut self, first: usize, [stride, size]: [usize; 2], chunk: Chunk, value: Value, mask: Value) {
        if let Some(start) = self.ops.inst.dst.place.as_grf() {
            let slice = Slice::new(start.address() as Cell + first, stride, size, chunk.count, chunk.lane);
            self.ops.stage_slice(slice, value, mask);
        }
    }
}
