//! Random messages. Each thread writes only its own part of the output and of local memory.

use cruller_hw::isa::GenType::*;
use cruller_hw::isa::*;
use cruller_hw::message::{Access, AtomicOp, Bti, Channels, Element, Message, Simd, Space};
use rand::Rng;

use super::generate::{BASES, Generator, LANE_IDS, PAYLOAD, POOL, STORED_BYTES, TEMPORARY, dword};
use super::machine::{INPUT, INPUT_ADDRESS, LOCAL_BYTES, OUTPUT, grf, vector};

impl Generator {
    /// Addresses that are multiples of `step` below `limit`, from `base` on: consecutive, alike or random.
    fn addresses(&mut self, size: ExecSize, step: u32, limit: u32, base: Src) -> Vec<Inst> {
        let (to, own) = (Dst::new(grf(PAYLOAD, 0), UD), vector(PAYLOAD, UD));
        let register = self.random.random_range(POOL.start..POOL.end - 1);
        let (source, spacing) = match self.random.random_range(0..5) {
            0 => (vector(register, UD), step),
            1 => (dword(grf(register, 4)), step),
            _ => (vector(LANE_IDS.start, UD), step * self.pick(&[1, 1, 1, 2, 16])),
        };
        let mut code = vec![Inst::binary(Op::Shl, size, to, source, spacing.ilog2())];
        if self.chance(30) {
            code.push(Inst::binary(Op::Add, size, to, own, step * self.random.random_range(0..40)));
        }
        code.extend([Inst::binary(Op::And, size, to, own, limit - 1), Inst::binary(Op::Add, size, to, own, base)]);
        code
    }

    pub fn message(&mut self, all_of_local: bool) -> Option<Vec<Inst>> {
        let lanes = self.pick(&[1, 8, 16, 16]).min(self.lanes);
        let (simd, size, header) = (Simd::holding(lanes), self.size(lanes), false);
        let outside = self.pick(&[0_i32, 0, -64, 256]).into();
        let (bti, limit, base, access) = match self.random.random_range(0..5) {
            _ if all_of_local => (Bti::LOCAL, LOCAL_BYTES * self.pick(&[1, 2]), outside, Access::Read),
            0 => (INPUT, 512, outside, Access::Read),
            1 | 2 => (Bti::LOCAL, 512, dword(grf(BASES, 4)), self.pick(&[Access::Read, Access::Write])),
            _ => (OUTPUT, STORED_BYTES, dword(grf(BASES, 0)), self.pick(&[Access::Read, Access::Write])),
        };
        let stateless = bti == INPUT && self.chance(50);
        let space = if stateless { Space::GLOBAL } else { Space::Surface(bti) };
        let (bytes, count) = (self.pick(&[1, 2, 4]), self.pick(&[1, 1, 2, 3, 4_u32]));
        let (op, returns) = (self.pick(&AtomicOp::ALL[..15]), self.chance(50));
        let (message, step) = match self.random.random_range(0..4) {
            0 if access == Access::Write => (Message::Atomic { space, simd, op, wide: false, returns, header }, 4),
            1 => (Message::Scattered { access, space, simd, element: Element::Bytes(bytes), header }, bytes.into()),
            _ => (
                Message::Untyped { access, space, simd, channels: Channels::first(count), header },
                4 * count.next_power_of_two(),
            ),
        };
        let mut code = self.addresses(size, step, limit, base);
        if stateless {
            code.extend((0..simd.regs(4)).map(|part| Self::copy(TEMPORARY + part, PAYLOAD + part)));
            code.push(
                Inst::mov(ExecSize::Simd1, Dst::new(grf(TEMPORARY + 2, 0), Q), INPUT_ADDRESS as i64).with_no_mask(),
            );
            for part in 0..simd.regs(4) {
                let (to, base) = (Dst::new(grf(PAYLOAD + 2 * part, 0), Q), Src::scalar(grf(TEMPORARY + 2, 0), Q));
                let half = |inst: Inst| inst.with_channel_offset(8 * part as u8);
                code.push(half(Inst::mov(size.min(ExecSize::Simd8), to, vector(TEMPORARY + part, D))));
                code.push(half(Inst::binary(
                    Op::Add,
                    size.min(ExecSize::Simd8),
                    to,
                    vector(PAYLOAD + 2 * part, Q),
                    base,
                )));
            }
        }
        let data = self.random.random_range(POOL.start..=POOL.end - 8);
        code.extend(
            (0..message.data_regs()).map(|part| Self::copy(PAYLOAD + message.address_regs() + part, data + part)),
        );
        let mut send = self.send(message, lanes, data, PAYLOAD)?;
        if let (Message::Scattered { access: Access::Read, .. }, 1 | 2) = (message, bytes) {
            // The rest of each dword is undefined.
            code.extend([
                send,
                Inst::binary(Op::And, size, Dst::new(grf(data, 0), UD), vector(data, UD), (1_u32 << (8 * bytes)) - 1),
            ]);
        } else {
            send = if self.chance(20) { self.predicated(send) } else { send };
            code.push(send);
        }
        let no_mask = lanes == 1 && self.chance(70);
        Some(code.into_iter().map(|inst| Inst { no_mask: inst.no_mask || no_mask, ..inst }).collect())
    }
}
