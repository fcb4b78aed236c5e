use super::*;

fn read(mut bytes: &[u8]) -> Result<Pickle> {
    Pickle::read(&mut bytes)
}

#[test]
fn integers_of_every_width_keep_their_sign() {
    let bytes = b"\x80\x02(K\xffM\x00\x01J\xfe\xff\xff\xff\x8a\x02\x00\x80\x8a\x00\
                  \x8a\x09\0\0\0\0\0\0\0\0\x01t.";
    let pickle = read(bytes).unwrap();
    let numbers: Vec<_> = pickle.root().items().unwrap().map(Value::int).collect();
    assert_eq!(numbers[..5], [255, 256, -2, -32768, 0].map(Some));
    assert_eq!(numbers[5], None);
}

#[test]
fn a_call_is_only_recorded() {
    let pickle = read(b"\x80\x02cbuiltins\nprint\n\x8c\x02hi\x85R.").unwrap();
    assert_eq!(pickle.root().class(), Some("builtins.print"));
    assert_eq!(pickle.root().argument(0).unwrap().text(), Some("hi"));
}

#[test]
fn deep_nesting_needs_no_stack() {
    let bytes = [&b"\x80\x02N"[..], &[0x85; 300_000], b"."].concat();
    assert_eq!(read(&bytes).unwrap().values().count(), 300_001);
}

#[test]
fn a_length_beyond_the_file_is_an_error() {
    let error = read(b"\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.").err();
    assert!(error.unwrap().to_string().contains("ends early"));
}

#[test]
fn one_text_cannot_be_copied_without_end() {
    let start = b"\x80\x02c_codecs\nencode\nq\x00X\x00\x10\x00\x00";
    let calls = b"h\x00h\x01R".repeat(100);
    let bytes = [&start[..], &[b'x'; 4096], b"\x85q\x01", &calls, b"."].concat();
    assert!(read(&bytes).err().unwrap().to_string().contains("expands"));
}

#[test]
fn arrays_follow_their_order_and_byte_order() {
    // numpy.array([[1, 2], [3, -4]], ">i2", order="F") in protocol 5.
    let bytes = b"\x80\x05cnumpy._core.numeric\n_frombuffer\n(C\x08\0\x01\0\x03\0\x02\xff\xfc\
                  cnumpy\ndtype\n\x8c\x02i2\x85RK\x03\x8c\x01>\x86bK\x02K\x02\x86\x8c\x01FtR.";
    let pickle = read(bytes).unwrap();
    let array = pickle.root().array().unwrap();
    assert_eq!(array.values(), [1.0, 2.0, 3.0, -4.0]);
}

#[test]
fn a_view_stays_inside_its_storage() {
    let fits = |size, stride| {
        Array::new(&[0; 16], Element::Single, vec![size], Some(vec![stride])).is_ok()
    };
    assert!(fits(2, 3) && fits(9, 0));
    assert!(!fits(2, 4) && !fits(3, usize::MAX) && !fits(1 << 30, 0));
}
