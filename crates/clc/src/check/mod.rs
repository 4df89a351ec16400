//! The rules of OpenCL C. The parser hands over each construct as it reads it, and gets back its checked tree.
//!
//! Nothing here reads tokens. A function that only asks about the program takes the [`Unit`](crate::ast::Unit). One
//! that adds to it, or reports, takes the [`Checker`](checker::Checker).

// What the rest share.
pub(crate) mod budget;
pub(crate) mod checker;
pub(crate) mod flow;
pub(crate) mod types;

// Expressions.
pub(crate) mod access;
pub(crate) mod call;
pub(crate) mod conversion;
pub(crate) mod intrinsic;
pub(crate) mod literal;
pub(crate) mod opaque;
pub(crate) mod operation;
mod overload;
pub(crate) mod value;
pub(crate) mod wide;

// Declarations.
pub(crate) mod attributes;
pub(crate) mod block;
pub(crate) mod capture;
pub(crate) mod declarator;
pub(crate) mod function;
pub(crate) mod initializer;
pub(crate) mod kernel;
pub(crate) mod predeclared;
pub(crate) mod record;
pub(crate) mod scope;
pub(crate) mod specifier;
pub(crate) mod variable;

// Statements.
pub(crate) mod label;
pub(crate) mod statement;
pub(crate) mod switch;
