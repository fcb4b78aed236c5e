//! Findings in pickles and in the formats made of them.

use super::{PICKLE, Parcel, fixture, refused};

fn plain(parts: &[&[u8]]) -> Parcel {
    Parcel::default().with("model", parts.concat())
}

/// A TorchScript module whose `forward(self, x)` has this body.
fn script(body: &str) -> Parcel {
    let heading = "class M(Module):\n  def forward(self: __torch__.M, x: Tensor) -> Tensor:\n";
    Parcel::default()
        .with("model!m/data.pkl", b"\x80\x02c__torch__\nM\n)\x81}b.")
        .with("model!m/constants.pkl", b"\x80\x02).")
        .with("model!m/code/__torch__.py", [heading, body].concat())
        .with("description", "network: {input_shape: [1, 1000]}")
}

#[test]
fn a_sequence_may_hold_itself() {
    let start = b"\x80\x02ctorch.nn.modules.container\nSequential\n)\x81q\x00}\x8c\x08_modules}(";
    let children = b"\x8c\x08abcdefghh\x00".repeat(1000);
    refused(&PICKLE, &plain(&[start, &children, b"usb."]), "no layers");
}

#[test]
fn code_is_not_followed_far_past_the_budget() {
    let unused = "    y = torch.conv1d(x, CONSTANTS.c0, None, 1, 2000000)\n".repeat(200);
    let body = format!("{unused}    return y\n");
    let kernel =
        b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n((\x8c\x07storagectorch\nFloatStorage\n\
        \x8c\x010tQK\0K\x01K\x01K\x02\x87K\0K\0K\0\x87tR\x85.";
    let parcel = script(&body)
        .with("model!m/constants.pkl", kernel)
        .with("model!m/constants/0", [0; 4]);
    refused(&PICKLE, &parcel, "too large");
}

#[test]
fn code_is_measured_before_it_is_split_into_lines() {
    refused(&PICKLE, &script(&"x\n".repeat(1 << 22)), "8 MiB");
}

#[test]
fn a_storage_has_a_short_key() {
    let start = b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nFloatStorage\nX\0\x10\0\0";
    let parcel = plain(&[start, &[b'k'; 4096], b"tQtR."]);
    refused(&PICKLE, &parcel, "reference to a storage is damaged");
}

#[test]
fn the_settings_of_an_archive_are_small() {
    let space = [&b"\x80\x02("[..], &vec![b'N'; 1 << 18], b"d."].concat();
    let parcel = fixture("sb3/ppo.zip").with("model!data!observation_space", space);
    refused(&PICKLE, &parcel, "more than 262144 operations");
    let mut parcel = fixture("sb3/ppo.zip");
    parcel.0.retain(|name, _| !name.starts_with("model!data"));
    let data = format!("{{\"a\": [{}0]}}", "{\"\":0},".repeat(1 << 17));
    refused(&PICKLE, &parcel.with("model!data", data), "values");
}

#[test]
fn a_header_is_measured_before_it_is_parsed() {
    let size = 9_u64 << 20;
    let header = [&b"{}"[..], &vec![b' '; size as usize]].concat();
    refused(
        &PICKLE,
        &plain(&[&size.to_le_bytes(), &header]),
        "header holds more than 8 MiB",
    );
}
