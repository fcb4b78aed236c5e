//! Which table of options each operator has. The interpreter passes over one of another type.

use safecount_core::error::{Error, Result};

use super::flatbuffer::Table;

/// `kind` is the table's number in the schema's union, or 0 if there is none.
pub(super) fn check(operator: &str, kind: u8, options: Table) -> Result<()> {
    let Some(last) = options.last_field() else {
        return Ok(());
    };
    match known(operator) {
        Some((own, _)) if own != kind => Err(Error::invalid("its options are another operator's")),
        Some((_, fields)) if last < fields => Ok(()),
        _ => Err(Error::unsupported(format!(
            "its option number {last} is not known"
        ))),
    }
}

/// The table's number, and how many of its fields are read or concern only types.
fn known(operator: &str) -> Option<(u8, usize)> {
    Some(match operator {
        "CONV_2D" => (1, 7),
        "DEPTHWISE_CONV_2D" => (2, 7),
        "AVERAGE_POOL_2D" | "MAX_POOL_2D" => (5, 6),
        "FULLY_CONNECTED" => (8, 5),
        "SOFTMAX" => (9, 1),
        "CONCATENATION" => (10, 2),
        "ADD" => (11, 2),
        "RESHAPE" => (17, 1),
        "MUL" => (21, 1),
        "GATHER" => (23, 2),
        "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_PROD" => (27, 1),
        "SUB" => (28, 2),
        "DIV" => (29, 1),
        "SQUEEZE" => (30, 1),
        "STRIDED_SLICE" => (32, 6),
        "SPLIT" => (35, 1),
        "CAST" => (37, 2),
        "ARG_MAX" => (40, 1),
        "SHAPE" => (55, 1),
        "PACK" => (59, 2),
        "UNPACK" => (64, 2),
        "LEAKY_RELU" => (75, 1),
        "SPLIT_V" => (79, 1),
        "BATCH_MATMUL" => (101, 3),
        "GELU" => (116, 1),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A table in which only this field is set.
    fn table(field: usize) -> Vec<u8> {
        let mut words = [0_u16; 18];
        (words[0], words[2], words[4 + field], words[14]) = (28, 24, 4, 24);
        words.into_iter().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn options_are_the_operators_own_and_known() {
        let is_read =
            |name, kind, field| check(name, kind, Table::root(&table(field)).unwrap()).is_ok();
        assert!(is_read("SOFTMAX", 9, 0) && is_read("CONV_2D", 1, 6));
        assert!(!is_read("SOFTMAX", 9, 1) && !is_read("SOFTMAX", 75, 0) && !is_read("TANH", 9, 0));
    }
}
