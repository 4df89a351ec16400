//! Batches and states, on both engines. A body is the commands, the states, and a body of [`instructions`].

use cruller_hw::cmd::*;
use cruller_hw::mmio::Register;
use cruller_hw::{Gen, Model};
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::rig::{self, BUFFER, DESCRIPTOR};
use super::{instructions, machine};
use crate::{Header, Target, mutations};

pub const BATCH: Target = Target { name: "batch", seeds, mutation, run };

const COMMAND_BYTES: usize = 0x180;
const STATE_BYTES: usize = 0x540;

fn split(body: &[u8]) -> Option<(&[u8; COMMAND_BYTES], &[u8; STATE_BYTES], &[u8])> {
    let (commands, rest) = body.split_first_chunk()?;
    rest.split_first_chunk().map(|(states, kernel)| (commands, states, kernel))
}

/// Some of the commands that a plain launch lacks.
fn other_commands(generation: Gen, choice: usize) -> Vec<u8> {
    let (address, register) = (u64::from(BUFFER), Register::DISPATCH_DIMENSIONS[0]);
    let mut batch = Vec::new();
    match choice % 5 {
        0 => {
            StateBaseAddress { set_surface: true, set_dynamic: true, ..Default::default() }.emit(generation, &mut batch)
        }
        1 => {
            LoadRegisterMem { register, address, global_gtt: false }.emit(generation, &mut batch);
            StoreRegisterMem { register, address, ..Default::default() }.emit(generation, &mut batch);
            batch.extend([0x0d00_0003, 0x0800_8001, 0x0800_8400, 0x1010_0000, 0x1800_0031]);
        }
        2 => {
            StoreDataImm { address, value: 1, global_gtt: false }.emit(generation, &mut batch);
            PipeControl { post_sync: PostSync::Value, address, ..Default::default() }.emit(generation, &mut batch);
        }
        3 => {
            Predicate::default().emit(generation, &mut batch);
            let address = u64::from(rig::BATCH) + COMMAND_BYTES as u64 - 4;
            BatchBufferStart { address, second_level: true, ..Default::default() }.emit(generation, &mut batch);
        }
        _ if generation.has_copy_command() => {
            CopyMemMem { source: address, destination: address + 4 }.emit(generation, &mut batch);
            SemaphoreWait { address, ..Default::default() }.emit(generation, &mut batch);
            Atomic { address, operation: 5, ..Default::default() }.emit(generation, &mut batch);
        }
        _ => {}
    }
    batch.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn seed(index: usize, model: Model, code: &[u8]) -> Vec<u8> {
    let (header, kernel) = (Header::new(model, 0), instructions::body_of(code));
    let mut memory = instructions::memory(header, &kernel);
    let mut commands = other_commands(model.generation(), index);
    commands.extend(&memory.at(rig::BATCH)[..COMMAND_BYTES - 4 - commands.len()]);
    commands.extend(BATCH_BUFFER_END.to_le_bytes());
    header.join(&[&commands, &memory.at(DESCRIPTOR)[..STATE_BYTES], &kernel].concat())
}

/// Only kernels that send messages look at the states.
fn seeds(sparseness: usize) -> Vec<Vec<u8>> {
    let cases = machine::cases().into_iter().filter(|case| case.text.contains("send")).step_by(sparseness);
    cases.enumerate().map(|(index, case)| seed(index, case.model, &case.code)).collect()
}

fn mutation(header: Header, body: &mut Vec<u8>, donor: &[u8], random: &mut SmallRng) {
    body.resize(body.len().max(COMMAND_BYTES + STATE_BYTES), 0);
    let (donated, _, donated_kernel) = split(donor).unwrap_or((&[0; _], &[0; _], &[]));
    match random.random_range(0..10) {
        0 | 1 => {
            let mut kernel = body.split_off(COMMAND_BYTES + STATE_BYTES);
            instructions::mutation(header, &mut kernel, donated_kernel, random);
            body.extend(kernel);
        }
        2 => {
            let mut commands = body[..COMMAND_BYTES].as_chunks::<4>().0.to_vec();
            mutations::shuffle(&mut commands, donated.as_chunks().0, random);
            commands.resize(COMMAND_BYTES / 4, [0; 4]);
            body[..COMMAND_BYTES].copy_from_slice(commands.as_flattened());
        }
        _ => change_dword(body[..COMMAND_BYTES + STATE_BYTES].as_chunks_mut().0, random),
    }
}

/// Most of the dwords lie between states, so it picks one near a dword that is set.
fn change_dword(dwords: &mut [[u8; 4]], random: &mut SmallRng) {
    let set: Vec<_> = (0..dwords.len()).filter(|&at| dwords[at] != [0; 4]).collect();
    let at = set.choose(random).unwrap_or(&0) + if random.random() { 0 } else { random.random_range(0..6) };
    mutations::dword(&mut dwords[at % dwords.len()], random);
}

fn run(header: Header, body: &[u8]) -> bool {
    let Some((commands, states, kernel)) = split(body) else { return false };
    let mut memory = instructions::memory(header, kernel);
    memory.at(rig::BATCH)[..COMMAND_BYTES].copy_from_slice(commands);
    memory.at(DESCRIPTOR)[..STATE_BYTES].copy_from_slice(states);
    memory.run(header)
}
