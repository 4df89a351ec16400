//! Tests on modules from Clang, on assembled modules, and on malformed ones.

mod assembled;
mod clang;
mod dpcpp;
mod malformed;
mod tools;
