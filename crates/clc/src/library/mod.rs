//! The built-in library: finds the overloads of a name, and gives the body of one.

use cruller_ir::{Builder, BuiltinKey, SourceType, Target, Value, Values};
use smallvec::SmallVec;

/// The build options that choose between forms of a built-in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    /// `-cl-unsafe-math-optimizations`, which `-cl-fast-relaxed-math` implies.
    pub(crate) relaxed_math: bool,
    /// `-cl-finite-math-only`, which `-cl-fast-relaxed-math` implies.
    pub(crate) finite_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub(crate) correctly_rounded: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Overload {
    pub(crate) name: &'static str,
    pub(crate) params: SmallVec<[SourceType; 6]>,
    pub(crate) result: SourceType,
}

pub(crate) enum Body {
    /// One function definition, with the overload's name and parameters. It may call any built-in, and use directives
    /// and predefined macros. It is OpenCL C 3.0 with all of the target's features, and must not be contracted.
    Source(String),
    /// This scalar overload, once for each lane of the result. A scalar argument goes to every lane.
    Lanes(Overload),
    /// Instructions to emit in place of the call.
    Primitive(Primitive),
}

pub(crate) struct Primitive;

impl Primitive {
    /// `args` and the result are flattened as [`SourceType::flatten`] says. Adds no block.
    pub(crate) fn emit(&self, _builder: &mut Builder, _target: &Target, _args: &[Value]) -> Values {
        Values::new()
    }
}

/// The overloads of `name` that `target` offers. Empty if it is no built-in.
pub(crate) fn overloads(_name: &str, _target: &Target) -> Vec<Overload> {
    Vec::new()
}

/// The overload with exactly this name and these parameters.
pub(crate) fn find(key: &BuiltinKey, target: &Target) -> Option<Overload> {
    overloads(&key.name, target).into_iter().find(|overload| overload.params[..] == key.params[..])
}

/// The extension or feature that the built-in `name` needs and `target` lacks.
pub(crate) fn missing_feature(_name: &str, _target: &Target) -> Option<&'static str> {
    None
}

impl Overload {
    pub(crate) fn key(&self) -> BuiltinKey {
        BuiltinKey { name: self.name.to_owned(), params: self.params.to_vec() }
    }

    pub(crate) fn body(&self, _target: &Target, _flags: Flags) -> Body {
        Body::Primitive(Primitive)
    }
}
