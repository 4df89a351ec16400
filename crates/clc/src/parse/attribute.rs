//! `__attribute__((…))`.

use cruller_ir::{Inline, Unroll};

use super::Parser;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::lint::Lint;
use crate::symbol::sym;
use crate::types::{Qualified, Type, is_vector_width, scalar_size};

/// What `aligned` means without a number: the alignment of the widest vector.
const WIDEST_ALIGNMENT: u32 = 128;
const LARGEST_ALIGNMENT: u64 = 1 << 28;

/// The attributes that Clang knows and that change no result: hints, checks, calling conventions and other targets' own.
const IGNORED: &str = "align_value alloc_align alloc_size amdgpu_flat_work_group_size amdgpu_num_sgpr amdgpu_num_vgpr \
    amdgpu_waves_per_eu analyzer_noreturn annotate artificial assume assume_aligned availability btf_decl_tag \
    btf_type_tag cdecl cold common const convergent deprecated diagnose_as_builtin diagnose_if \
    disable_sanitizer_instrumentation disable_tail_calls endian enum_extensibility error fallthrough fastcall \
    flag_enum flatten format format_arg gnu_inline hot internal_linkage launch_bounds leaf loader_uninitialized malloc \
    max_work_group_size may_alias maybe_unused min_vector_width minsize musttail no_builtin no_instrument_function \
    no_profile_instrument_function no_sanitize no_sanitize_address no_sanitize_memory no_sanitize_thread \
    no_speculative_load_hardening no_split_stack no_stack_protector no_thread_safety_analysis nocommon nodebug noderef \
    noduplicate noescape nomerge nonnull nosvm not_tail_called nothrow optnone preserve_all preserve_most pure \
    regcall retain returns_nonnull section selectany sentinel speculative_load_hardening stdcall target unavailable \
    uninitialized unused used vectorcall visibility warn_unused warn_unused_result warning weak weak_import";

/// Those that would change a result, and so cannot be ignored.
const UNSUPPORTED: &str = "address_space alias cleanup constructor destructor enable_if matrix_type mode \
    opencl_constant opencl_generic opencl_global opencl_local opencl_private transparent_union weakref";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attribute {
    Aligned,
    Packed,
    Overloadable,
    NoReturn,
    Inline(Inline),
    VectorLanes,
    VectorBytes,
    WorkGroupSize,
    WorkGroupSizeHint,
    VectorTypeHint,
    SubGroupSize,
    UnrollHint,
    Ignored,
}

fn attribute_named(name: &str) -> Option<Attribute> {
    Some(match name.trim_matches('_') {
        "aligned" => Attribute::Aligned,
        "packed" => Attribute::Packed,
        "overloadable" => Attribute::Overloadable,
        "noreturn" => Attribute::NoReturn,
        "always_inline" => Attribute::Inline(Inline::Always),
        "noinline" => Attribute::Inline(Inline::Never),
        "ext_vector_type" => Attribute::VectorLanes,
        "vector_size" => Attribute::VectorBytes,
        "reqd_work_group_size" => Attribute::WorkGroupSize,
        "work_group_size_hint" => Attribute::WorkGroupSizeHint,
        "vec_type_hint" => Attribute::VectorTypeHint,
        "intel_reqd_sub_group_size" => Attribute::SubGroupSize,
        "opencl_unroll_hint" => Attribute::UnrollHint,
        name => IGNORED.split_whitespace().any(|ignored| ignored == name).then_some(Attribute::Ignored)?,
    })
}

pub(crate) fn is_known_attribute(name: &str) -> bool {
    attribute_named(name).is_some()
}

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub(super) align: Option<u32>,
    pub(super) packed: bool,
    pub(super) overloadable: bool,
    pub(super) never_returns: bool,
    pub(super) inline: Inline,
    pub(super) unroll: Unroll,
    rare: Option<Box<RareAttributes>>,
}

#[derive(Clone, Default)]
struct RareAttributes {
    /// `ext_vector_type` or `vector_size`, and its operand.
    vector: Option<(Token, Attribute, u32)>,
    kernel: KernelAttributes,
}

#[derive(Clone, Default)]
pub(super) struct KernelAttributes {
    pub(super) work_group_size: Option<[u32; 3]>,
    pub(super) sub_group_size: Option<u32>,
    /// Each as `CL_KERNEL_ATTRIBUTES` spells it.
    pub(super) spellings: Vec<String>,
}

impl Attributes {
    pub(super) fn kernel(&self) -> Option<&KernelAttributes> {
        self.rare.as_ref().map(|rare| &rare.kernel).filter(|kernel| !kernel.spellings.is_empty())
    }
}

impl Parser<'_, '_> {
    pub(super) fn at_attribute(&self) -> bool {
        matches!(self.peek().symbol, sym::ATTRIBUTE | sym::ATTRIBUTE_)
    }

    /// attributes: (`__attribute__` `(` `(` attribute,* `)` `)`)*
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        while self.at_attribute() {
            self.take();
            self.parenthesized(|parser| parser.parenthesized(|parser| parser.attribute_list(attributes)))?;
        }
        Ok(())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Result<()> {
        loop {
            if self.peek().kind == Kind::Name {
                self.attribute(attributes)?;
            }
            if !self.eat(sym::COMMA) {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let name = self.take();
        let text = self.text(name.symbol).trim_matches('_');
        if UNSUPPORTED.split(' ').any(|known| known == text) {
            return Err(self.error(name.loc, format!("Cruller does not support the attribute `{text}`")));
        }
        let attribute = attribute_named(self.text(name.symbol)).unwrap_or_else(|| {
            self.warning(
                Lint::UnknownAttribute,
                name.loc,
                format!("unknown attribute `{}` is ignored", self.text(name.symbol)),
            );
            Attribute::Ignored
        });
        let has_operands = self.at(sym::LPAREN);
        match attribute {
            Attribute::Aligned => {
                let align = if has_operands { self.parenthesized(Self::alignment)? } else { WIDEST_ALIGNMENT };
                attributes.align = attributes.align.max(Some(align));
            }
            Attribute::Packed => attributes.packed = true,
            Attribute::Overloadable => attributes.overloadable = true,
            Attribute::NoReturn => attributes.never_returns = true,
            Attribute::Inline(inline) => attributes.inline = inline,
            Attribute::UnrollHint if has_operands => {
                attributes.unroll = Unroll::By(self.parenthesized(Self::positive)?)
            }
            Attribute::UnrollHint => attributes.unroll = Unroll::Full,
            Attribute::VectorLanes | Attribute::VectorBytes => {
                attributes.rare.get_or_insert_default().vector =
                    Some((name, attribute, self.parenthesized(Self::positive)?));
            }
            Attribute::Ignored if has_operands => self.skip_parenthesized()?,
            Attribute::Ignored => {}
            _ => {
                let kernel = &mut attributes.rare.get_or_insert_default().kernel;
                let operands = self.parenthesized(|parser| parser.kernel_attribute(attribute, kernel))?;
                kernel.spellings.push(format!("{}({operands})", self.text(name.symbol).trim_matches('_')));
            }
        }
        Ok(())
    }

    /// Reads the operands, and returns their spelling.
    fn kernel_attribute(&mut self, attribute: Attribute, kernel: &mut KernelAttributes) -> Result<String> {
        if attribute == Attribute::VectorTypeHint {
            let ty = self.type_name()?.ty;
            return Ok(self.show(ty));
        }
        let x = self.positive()?;
        if attribute == Attribute::SubGroupSize {
            kernel.sub_group_size = Some(x);
            return Ok(x.to_string());
        }
        let mut next = || self.expect(sym::COMMA).and_then(|()| self.positive());
        let (y, z) = (next()?, next()?);
        if attribute == Attribute::WorkGroupSize {
            kernel.work_group_size = Some([x, y, z]);
        }
        Ok(format!("{x},{y},{z}"))
    }

    fn positive(&mut self) -> Result<u32> {
        let loc = self.peek().loc;
        let value = u32::try_from(self.integer_constant()?).ok().filter(|&value| value > 0);
        value.ok_or_else(|| self.error(loc, "expected a positive 32-bit integer"))
    }

    /// A number of bytes, or a type whose alignment is meant.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        if self.at_type() {
            let ty = self.type_name()?;
            return Ok(self.unit.types.align(ty));
        }
        let (loc, align) = (self.peek().loc, self.positive()?);
        if !align.is_power_of_two() || u64::from(align) > LARGEST_ALIGNMENT {
            return Err(self.error(loc, format!("an alignment must be a power of two, up to {LARGEST_ALIGNMENT}")));
        }
        Ok(align)
    }

    /// Makes `base` a vector if the attributes ask for one.
    pub(super) fn apply_vector_attribute(&mut self, base: Qualified, attributes: &mut Attributes) -> Result<Qualified> {
        let Some((name, attribute, operand)) = attributes.rare.as_mut().and_then(|rare| rare.vector.take()) else {
            return Ok(base);
        };
        let scalar = base.ty.scalar().filter(|_| base.ty != Type::BOOL);
        let scalar =
            scalar.ok_or_else(|| self.error(name.loc, format!("there are no vectors of `{}`", self.show(base.ty))))?;
        let unit = if attribute == Attribute::VectorBytes { scalar_size(scalar) } else { 1 };
        if operand % unit != 0 || !is_vector_width((operand / unit).into()) {
            return Err(self.error(name.loc, "a vector has 2, 3, 4, 8 or 16 components"));
        }
        Ok(Type::Number(scalar, (operand / unit) as u8).with(base.qualifiers))
    }
}
