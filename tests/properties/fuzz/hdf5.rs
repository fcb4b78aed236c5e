//! Findings in the crate that reads HDF5, in files with only a root group.

use super::{KERAS, Parcel, refused};

const NOWHERE: u64 = u64::MAX;
/// The superblock's size, after which the root's header comes.
const ROOT: u64 = 96;

fn longs(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

/// A file whose root has one header message, with `rest` at the address `ROOT + 24 + message.len()`.
fn file(kind: u16, message: &[u8], rest: &[u8]) -> Parcel {
    let (size, total) = (message.len() as u64, (message.len() + rest.len()) as u64);
    let parts = [
        &b"\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08\0\x04\0\x10\0\0\0\0\0"[..],
        &longs(&[0, NOWHERE, ROOT + 24 + total, NOWHERE, 0, ROOT, 0, 0, 0]),
        b"\x01\0\x01\0\x01\0\0\0",
        &longs(&[size + 8, u64::from(kind) | size << 16]),
        message,
        rest,
    ];
    Parcel::default().with("model", parts.concat())
}

/// The message of an attribute named `a` that lists `count` values.
fn attribute(datatype: &[u8], count: u64, data: &[u8]) -> Vec<u8> {
    let sizes = 1 | 2 << 16 | (datatype.len() as u64) << 32 | 16 << 48;
    let (start, space) = (longs(&[sizes, b'a'.into()]), longs(&[0x0101, count]));
    [&start, datatype, &space, data].concat()
}

const LIST_OF: &[u8] = b"\x19\0\0\0\x10\0\0\0";
const TEXT_OF: &[u8] = b"\x19\x01\0\0\x10\0\0\0";
const BYTE: &[u8] = b"\x10\0\0\0\x01\0\0\0\0\0\x08\0\0\0\0\0";

#[test]
fn a_type_may_nest_as_deep_as_it_fits() {
    let datatype = [&LIST_OF.repeat(8000), BYTE].concat();
    let parcel = file(12, &attribute(&datatype, 0, &[]), &[]);
    refused(&KERAS, &parcel, "HDF5");
}

#[test]
fn one_text_is_not_copied_without_end() {
    let (count, length) = (4000, 1 << 20);
    let datatype = [TEXT_OF, BYTE].concat();
    let heap = ROOT + 24 + attribute(&datatype, count, &[]).len() as u64 + 16 * count;
    let reference = longs(&[length | heap << 32, 1 << 32]);
    let message = attribute(&datatype, count, &reference.repeat(count as usize));
    let start = [&b"GCOL\x01\0\0\0"[..], &longs(&[32 + length, 1, length])].concat();
    let heap = [start, vec![b'x'; length as usize]].concat();
    refused(&KERAS, &file(12, &message, &heap), "too often");
}

#[test]
fn a_tree_whose_branches_meet_is_not_walked_without_end() {
    let (heap, first) = (ROOT + 40, ROOT + 80);
    let mut rest = [&b"HEAP\0\0\0\0"[..], &longs(&[8, NOWHERE, heap + 32, 0])].concat();
    for level in (0..=60).rev() {
        let next = heap + rest.len() as u64 + 64;
        rest.extend([*b"TREE", [0, level, if level == 0 { 0 } else { 2 }, 0]].concat());
        rest.extend(longs(&[NOWHERE, NOWHERE, 0, next, 0, next, 0]));
    }
    refused(
        &KERAS,
        &file(17, &longs(&[first, heap]), &rest),
        "too often",
    );
}
