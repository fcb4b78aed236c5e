//! Decodes protobuf, after counting what the result would hold: two bytes of a file can stand for
//! a message that takes hundreds in memory.

use prost::Message;
use prost::encoding::decode_varint;
use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;

/// Of messages and strings. Integers in a packed list count as a sixteenth each.
const PARTS: Limit = Limit::new("the graph has", 1 << 20, "parts");
const NAME: Limit = Limit::new("a name has", 4096, "bytes");

/// By number, the fields of a message that can repeat, or that lead to some that can.
pub(super) type Layout = &'static [(u64, Field)];

pub(super) enum Field {
    Message(Layout),
    Integers,
    Text,
    /// Text that is looked up again and again, and so must be short.
    Name,
}

/// `damaged` words the error for bytes that are no such message.
pub(super) fn decode<M: Message + Default>(
    bytes: &[u8],
    layout: Layout,
    damaged: impl FnOnce(prost::DecodeError) -> Error,
) -> Result<M> {
    count(bytes, layout, &mut (16 * PARTS.most))?;
    M::decode(bytes).map_err(damaged)
}

/// Damage ends the count, as it ends the decoding.
fn count(mut bytes: &[u8], layout: Layout, left: &mut usize) -> Result<()> {
    while let Some((number, content)) = next(&mut bytes) {
        let cost = match layout.iter().find(|it| it.0 == number).map(|it| &it.1) {
            None => 0,
            Some(Field::Message(inner)) => count(content, inner, left).map(|()| 16)?,
            Some(Field::Integers) => content.iter().filter(|&&byte| byte < 0x80).count(),
            Some(Field::Name) => NAME.check(content.len()).map(|()| 16)?,
            Some(Field::Text) => 16,
        };
        *left = left.checked_sub(cost).ok_or(PARTS.excess())?;
    }
    Ok(())
}

/// A field's number and content. The start and the end of a group are fields without content.
fn next<'a>(bytes: &mut &'a [u8]) -> Option<(u64, &'a [u8])> {
    let key = decode_varint(bytes).ok()?;
    let length = match key & 7 {
        0 => 1 + bytes.iter().position(|&byte| byte < 0x80)?,
        1 => 8,
        2 => decode_varint(bytes).ok()?.try_into().ok()?,
        3 | 4 => 0,
        5 => 4,
        _ => return None,
    };
    Some((key >> 3, bytes.split_off(..length)?))
}
