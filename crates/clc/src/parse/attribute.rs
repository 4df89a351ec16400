//! `__attribute__((…))`.

use cruller_ir::Unroll;

use super::expression::integer_constant;
use super::parser::Parser;
use super::tokens::Tokens;
use crate::attribute::{self, Attribute};
use crate::check::attributes::{Attributes, KernelAttributes};
use crate::diagnostic::Result;
use crate::lexer::Kind;
use crate::lint::Lint;
use crate::symbol::sym;
use crate::types::WIDEST_ALIGNMENT;

const LARGEST_ALIGNMENT: u32 = 1 << 28;

pub(super) fn at_attribute(tokens: &Tokens) -> bool {
    tokens.at(sym::ATTRIBUTE) || tokens.at(sym::ATTRIBUTE_)
}

/// attributes: (`__attribute__` `(` `(` attribute,* `)` `)`)*
#[inline]
pub(super) fn attributes(parser: &mut Parser, out: &mut Attributes) -> Result<()> {
    while at_attribute(&parser.tokens) {
        parser.tokens.take();
        parser.parenthesized(|parser| parser.parenthesized(|parser| attribute_list(parser, out)))?;
    }
    Ok(())
}

fn attribute_list(parser: &mut Parser, out: &mut Attributes) -> Result<()> {
    loop {
        if parser.tokens.peek().kind == Kind::Name {
            attribute(parser, out)?;
        }
        if !parser.tokens.eat(sym::COMMA) {
            return Ok(());
        }
    }
}

/// attribute: name (`(` operands `)`)?
fn attribute(parser: &mut Parser, out: &mut Attributes) -> Result<()> {
    let name = parser.tokens.take();
    let text = parser.checker.text(name.symbol);
    let bare = text.trim_matches('_');
    let attribute = match attribute::named(bare) {
        Some(attribute) => attribute,
        None if attribute::is_unsupported(bare) => {
            return Err(parser.error(name.loc, format!("Cruller does not support the attribute `{bare}`")));
        }
        None => {
            parser.checker.warning(Lint::UnknownAttribute, name.loc, format!("unknown attribute `{text}` is ignored"));
            Attribute::Ignored
        }
    };
    let has_operands = parser.tokens.at(sym::LPAREN);
    match attribute {
        Attribute::Aligned if has_operands => out.align_to(parser.parenthesized(alignment)?),
        Attribute::Aligned => out.align_to(WIDEST_ALIGNMENT),
        Attribute::Packed => out.packed = true,
        Attribute::Overloadable => out.overloadable = true,
        Attribute::NoReturn => out.never_returns = true,
        Attribute::Inline(inline) => out.inline = inline,
        Attribute::UnrollHint if has_operands => out.unroll = Unroll::By(parser.parenthesized(positive)?),
        Attribute::UnrollHint => out.unroll = Unroll::Full,
        Attribute::VectorLanes | Attribute::VectorBytes => {
            out.ask_for_vector(attribute, parser.parenthesized(positive)?, name.loc);
        }
        Attribute::Ignored if has_operands => parser.tokens.skip_parenthesized(parser.checker.session)?,
        Attribute::Ignored => {}
        Attribute::WorkGroupSize
        | Attribute::WorkGroupSizeHint
        | Attribute::VectorTypeHint
        | Attribute::SubGroupSize => {
            let kernel = out.kernel_mut();
            let operands = parser.parenthesized(|parser| kernel_operands(parser, attribute, kernel))?;
            kernel.spellings.push(format!("{}({operands})", parser.checker.text(name.symbol).trim_matches('_')));
        }
    }
    Ok(())
}

/// Reads the operands of one of a kernel's attributes, and returns their spelling.
fn kernel_operands(parser: &mut Parser, attribute: Attribute, kernel: &mut KernelAttributes) -> Result<String> {
    if attribute == Attribute::VectorTypeHint {
        let ty = parser.type_name()?.ty;
        return Ok(parser.checker.show(ty));
    }
    let x = positive(parser)?;
    if attribute == Attribute::SubGroupSize {
        kernel.sub_group_size = Some(x);
        return Ok(x.to_string());
    }
    let mut next = || parser.expect(sym::COMMA).and_then(|()| positive(parser));
    let (y, z) = (next()?, next()?);
    if attribute == Attribute::WorkGroupSize {
        kernel.work_group_size = Some([x, y, z]);
    }
    Ok(format!("{x},{y},{z}"))
}

fn positive(parser: &mut Parser) -> Result<u32> {
    let loc = parser.tokens.loc();
    let value = u32::try_from(integer_constant(parser)?).ok().filter(|&value| value > 0);
    value.ok_or_else(|| parser.error(loc, "expected a positive 32-bit integer"))
}

/// alignment: constant | type
pub(super) fn alignment(parser: &mut Parser) -> Result<u32> {
    if parser.at_type() {
        let ty = parser.type_name()?;
        return Ok(parser.checker.unit.types.align(ty));
    }
    let (loc, align) = (parser.tokens.loc(), positive(parser)?);
    if !align.is_power_of_two() || align > LARGEST_ALIGNMENT {
        return Err(parser.error(loc, format!("an alignment must be a power of two, up to {LARGEST_ALIGNMENT}")));
    }
    Ok(align)
}
