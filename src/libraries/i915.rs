//! `libcruller_vi915.so` under a program's name, like its neighbour.

#![no_main]

extern crate cruller_vi915;

mod refusal;
