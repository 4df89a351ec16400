//! From Gen code to SSA, by running the thread symbolically.
//!
//! | part | the state that it owns |
//! |---|---|
//! | `state`, `registers`, `parking` | the thread at one point of the program |
//! | `operands` | one instruction's view of that, and the writes that it has staged |
//! | `alu` | none: it makes results from sources |
//! | `memory` | the layout, open windows and held stores |
//! | `indirect` | what each indirect operand has been found to reach |
//! | `joins` | the edges that wait for a block, and what loops carry |
//!
//! `walk` takes them through the program.

mod alu;
mod arithmetic;
mod branches;
mod carrier;
mod cells;
mod chunk;
mod fallback;
mod footprint;
mod graph;
mod indirect;
mod joins;
mod liveness;
mod memory;
mod messages;
mod operands;
mod parking;
mod registers;
mod start;
mod state;
mod steps;
mod walk;

pub use walk::translate;
