//! The turns that a group's threads take.
//!
//! The threads' frames form a ring. A thread runs until it ends, yields or meets a barrier. It then notes where to
//! resume and jumps to where the next thread left off, so a barrier is complete when the turn comes round again.
//! Only a kernel that also yields has to count arrivals.

use cranelift_entity::SecondaryMap;
use iced_x86::Code::*;
use iced_x86::Register::EAX;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::asm::{Label, Mem, emit};
use super::machine::Machine;
use super::registers::{Held, name};
use super::routines::*;
use crate::ssa::{Block, Op, Value};

/// Places where a thread may have resumed, the likeliest first.
type Resumptions = SmallVec<[Label; 3]>;

/// The next thread is mostly where this one was when its turn began. Testing for that beats an indirect jump.
pub struct Turns {
    traits: Traits,
    routines: Routines,
    /// For each barrier: where the thread resumes after it, and where it may have resumed before.
    stops: FxHashMap<Value, (Label, Resumptions)>,
    at_exit: SecondaryMap<Block, Resumptions>,
}

impl Turns {
    pub fn new(m: &mut Machine, traits: Traits, routines: Routines) -> Turns {
        let mut turns = Turns { traits, routines, stops: FxHashMap::default(), at_exit: SecondaryMap::new() };
        turns.at_exit[Block::SETUP].push(m.labels[Block::START]);
        // The second round sees the back edges.
        for (block, data) in [(); 2].into_iter().flat_map(|()| m.function.blocks.iter().skip(1)) {
            let mut reaching = Resumptions::new();
            for &label in data.predecessors.iter().rev().flat_map(|&from| &turns.at_exit[from]) {
                if reaching.len() < reaching.inline_size() && !reaching.contains(&label) {
                    reaching.push(label);
                }
            }
            for &value in m.schedule.values[block].iter().filter(|&&value| m.function[value].op == Op::Barrier) {
                let stop = turns.stops.entry(value).or_insert_with(|| (m.asm.label(), Resumptions::new()));
                stop.1 = std::mem::replace(&mut reaching, [stop.0].into_iter().collect());
            }
            turns.at_exit[block] = reaching;
        }
        turns
    }

    pub fn end_setup(&self, m: &mut Machine) {
        m.sweep();
        m.spill_all();
        next_frame(&mut m.asm, m.labels[Block::SETUP]);
        start_group(&mut m.asm, m.labels[Block::START], self.traits);
    }

    pub fn end_thread(&self, m: &mut Machine, block: Block) {
        let asm = &mut m.asm;
        if self.traits.takes_turns {
            resume_at(asm, self.routines.pass);
            emit!(asm, Dec_rm32, RUNNING);
            asm.branch(Je_rel32_64, self.routines.next_group);
            pass_turn(asm, self.at_exit[block].clone());
        } else {
            next_frame(asm, m.labels[Block::START]);
            asm.jump(self.routines.next_group);
        }
    }

    pub fn poll(&self, m: &mut Machine, pointer: Value) {
        emit!(m.asm, Cmp_rm32_imm8, Mem::at(m.register(pointer), 0), 0);
        m.asm.branch(Jne_rel32_64, self.routines.leave);
    }

    /// The registers go to their homes and come back, so that the loop is otherwise as if it never yielded.
    pub fn yield_at_times(&self, m: &mut Machine, cancelled: Value) {
        self.poll(m, cancelled);
        m.set_mode(self.traits.mode);
        let occupied = m.registers.occupied();
        let away =
            |(index, held): (_, Held)| (name(&m.asm, index, m.function[held.value].class), m.home(held.value), held);
        let held: Vec<_> = occupied.map(away).collect();
        let done = m.asm.label();
        let turn = m.asm.stub(move |asm| {
            let back = asm.label();
            asm.mov(PATIENCE, TURN);
            held.iter().filter(|(.., held)| held.dirty).for_each(|&(register, home, _)| asm.mov(home, register));
            resume_at(asm, back);
            pass_turn(asm, []);
            asm.bind(back);
            held.iter().for_each(|&(register, home, _)| asm.mov(register, home));
            asm.jump(done);
        });
        emit!(m.asm, Dec_rm32, PATIENCE);
        m.asm.branch(Je_rel32_64, turn);
        m.asm.bind(done);
    }

    fn give_turn(&self, m: &mut Machine, stop: Value) {
        m.set_mode(self.traits.mode);
        m.spill_all();
        let (back, before) = self.stops[&stop].clone();
        resume_at(&mut m.asm, back);
        pass_turn(&mut m.asm, before.into_iter().filter(|&label| label != back).chain([back]));
        m.asm.bind(back);
    }

    pub fn barrier(&self, m: &mut Machine, stop: Value) {
        if !self.traits.yields {
            return self.give_turn(m, stop);
        }
        emit!(m.asm, Inc_rm32, ARRIVED);
        m.asm.mov_through(EAX, AWAITED, BARRIERS);
        self.give_turn(m, stop);
        let (done, asm) = (m.asm.label(), &mut m.asm);
        asm.mov(EAX, BARRIERS);
        emit!(asm, Cmp_r32_rm32, EAX, AWAITED);
        asm.branch(Jne_rel32_64, done);
        asm.mov(EAX, ARRIVED);
        emit!(asm, Cmp_r32_rm32, EAX, RUNNING);
        asm.branch(Jb_rel32_64, self.routines.pass);
        asm.mov(ARRIVED, 0);
        emit!(asm, Inc_rm32, BARRIERS);
        asm.bind(done);
    }
}
