//! The built-in library: finds the overloads of a name, and gives the body of one.

mod index;
mod primitive;
mod template;
#[cfg(test)]
mod tests;

use cruller_ir::{BuiltinKey, Pointee, Scalar, SourceType, Space, Target};
use smallvec::SmallVec;

use index::Row;
pub(crate) use primitive::Primitive;
use template::Bindings;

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
    row: Row,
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

/// The overloads of `name` that `target` offers. Empty if it is no built-in.
pub(crate) fn overloads(name: &str, target: &Target) -> Vec<Overload> {
    let Some((name, rows)) = Row::named(name) else { return Vec::new() };
    let lacking = Lacking::new(target);
    let mut overloads: Vec<Overload> = rows.map(|row| Overload::new(name, row, target)).collect();
    overloads.retain(|overload| lacking.feature(overload).is_none());
    overloads
}

/// The overload with exactly this name and these parameters.
pub(crate) fn find(key: &BuiltinKey, target: &Target) -> Option<Overload> {
    overloads(&key.name, target).into_iter().find(|overload| overload.params[..] == key.params[..])
}

/// The extension or feature that the built-in `name` needs and `target` lacks.
pub(crate) fn missing_feature(name: &str, target: &Target) -> Option<&'static str> {
    let (name, rows) = Row::named(name)?;
    let lacking = Lacking::new(target);
    let features: Option<Vec<_>> = rows.map(|row| lacking.feature(&Overload::new(name, row, target))).collect();
    features?.first().copied()
}

/// If `name` is an atomic function, the extension that has it on 64 bits.
pub(crate) fn extension_for_64_bits(name: &str) -> Option<&'static str> {
    let operation = ["atom_", "atomic_", "__sync_"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let is_extended = matches!(operation, "min" | "max" | "and" | "or" | "xor");
    Some(if is_extended { "cl_khr_int64_extended_atomics" } else { "cl_khr_int64_base_atomics" })
}

/// The features that a target lacks, looked up once for all the overloads of a name.
struct Lacking<'a> {
    target: &'a Target,
    half: Option<&'static str>,
    double: Option<&'static str>,
    generic: Option<&'static str>,
}

impl Lacking<'_> {
    fn new(target: &Target) -> Lacking<'_> {
        let [half, double, generic] = ["cl_khr_fp16", "cl_khr_fp64", "__opencl_c_generic_address_space"]
            .map(|feature| (!target.has(feature)).then_some(feature));
        Lacking { target, half, double, generic }
    }

    /// One that `overload` needs.
    fn feature(&self, overload: &Overload) -> Option<&'static str> {
        let needs = overload.row.template().needs;
        if !needs.is_empty() && !needs.iter().any(|feature| self.target.has(feature)) {
            return Some(needs[0]);
        }
        if let Some(SourceType::Pointer(_, Pointee::Number(held, 1) | Pointee::Atomic(held))) = overload.params.first()
            && held.ty().bits() == 64
            && let Some(extension) = extension_for_64_bits(overload.name)
            && !self.target.has(extension)
        {
            return Some(extension);
        }
        overload.params.iter().chain([&overload.result]).find_map(|ty| match ty {
            SourceType::Number(Scalar::Half, _) => self.half,
            SourceType::Number(Scalar::Double, _) => self.double,
            SourceType::Pointer(_, Pointee::Number(Scalar::Double, _)) if self.double.is_some() => self.double,
            SourceType::Pointer(Space::Generic, _) => self.generic,
            _ => None,
        })
    }
}

impl Overload {
    fn new(name: &'static str, row: Row, target: &Target) -> Overload {
        let mut types = row.types(target);
        let result = types.next().unwrap_or(SourceType::Void);
        Overload { name, params: types.collect(), result, row }
    }

    pub(crate) fn key(&self) -> BuiltinKey {
        BuiltinKey { name: self.name.to_owned(), params: self.params.to_vec() }
    }

    pub(crate) fn body(&self, target: &Target, flags: Flags) -> Body {
        if let Some(scalar) = self.row.scalar() {
            return Body::Lanes(Overload::new(scalar.name(), scalar, target));
        }
        let template = self.row.template();
        let widest = target.sub_group_sizes.iter().max().unwrap_or(&1).to_string();
        let digit = |set| if set { "1" } else { "0" };
        let mut bindings = Bindings(vec![
            ("N", ""),
            ("relaxed", digit(flags.relaxed_math)),
            ("finite", digit(flags.finite_math)),
            ("rounded", digit(flags.correctly_rounded)),
            ("widest", &widest),
        ]);
        bindings.0.extend(Bindings::new(template.header, self.row.combination()).0);
        let text = bindings.substitute(template.text);
        match text.strip_suffix(';').and_then(|declaration| declaration.split_once(") = ")) {
            Some((_, words)) => Body::Primitive(Primitive::parse(words, &self.params, self.result)),
            None => Body::Source(text),
        }
    }
}
