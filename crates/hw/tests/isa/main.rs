//! The encoder, decoder, assembler and printer, against each other and against Intel's `iga64`.

mod iga;
mod programs;
mod random_bytes;
mod text;
