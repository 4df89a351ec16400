//! The text form, which prints and parses back.
//!
//! ```text
//! global g0 table constant 8 4 = 0100000002000000
//!
//! fn f0 clamp -> i32 {
//!     slot s0 16 4
//! b0(v0: ptr.global, v1: i32):
//!     v2, v3: i32 = load[align 8] v0
//!     v4: i1 = icmp[lt_s] v2, v1
//!     branch v4, b1(v3), b1(0:i32)
//! b1(v5: i32):
//!     return v5
//! }
//! ```
//!
//! A global gives its space, size, alignment and bytes; a slot its size and alignment. An operation's data is in
//! brackets. A constant carries its type, and a float may be written by its bits: `0x7fc00000:f32`.

mod parse;
mod print;
mod words;

pub use parse::ParseError;
