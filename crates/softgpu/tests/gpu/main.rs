//! The software GPU through its public interface: real batches, states and instruction bytes.

mod cases;
mod commands;
mod launches;
mod messages;
mod rig;
