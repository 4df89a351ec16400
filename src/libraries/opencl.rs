//! `libcruller.so` under a program's name, since `cargo install` installs nothing else. build.rs links it as a library.

#![no_main]

extern crate cruller;

mod refusal;
