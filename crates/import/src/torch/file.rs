//! The two containers that `torch.save` writes: a pickle, and the storages that it refers to.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};

use crate::archive::Archive;
use crate::pickle::{Array, Element, Pickle, Value};

/// The first pickle of a file from before version 1.6 holds this number.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

/// Of a storage. Any number of tensors may look up the same one.
const MAX_KEY: usize = 256;

pub(crate) struct File {
    pickle: Pickle,
    storages: HashMap<String, Vec<u8>>,
    is_big_endian: bool,
}

/// The folder in which a zip archive from PyTorch keeps everything, with its slash.
pub(super) fn folder(archive: &Archive) -> Result<String> {
    let mut folders = archive.names().iter().filter_map(|it| it.split_once('/'));
    match folders.find(|it| it.1 == "data.pkl") {
        Some((folder, _)) => Ok(format!("{folder}/")),
        None => Err(Error::invalid("the archive holds no data.pkl")),
    }
}

impl File {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(b"PK") {
            return Self::unzipped(bytes);
        }
        let mut archive = Archive::open(bytes)?;
        let folder = folder(&archive)?;
        Self::zipped(&mut archive, &folder, "data")
    }

    /// Reads `record.pkl`, whose storages are in `record/`.
    pub(super) fn zipped(archive: &mut Archive, folder: &str, record: &str) -> Result<Self> {
        let pickle = Pickle::read(&mut &*archive.read(&format!("{folder}{record}.pkl"))?)?;
        let prefix = format!("{folder}{record}/");
        let mut storages = HashMap::new();
        for name in archive.names().to_vec() {
            if let Some(key) = name.strip_prefix(&prefix) {
                storages.insert(key.into(), archive.read(&name)?);
            }
        }
        let order = format!("{folder}byteorder");
        Ok(Self {
            pickle,
            storages,
            is_big_endian: archive.has(&order) && archive.read(&order)? == b"big",
        })
    }

    /// The old container, or a plain pickle of NumPy arrays.
    fn unzipped(bytes: &[u8]) -> Result<Self> {
        let mut storages = HashMap::new();
        let pickle = match is_legacy(bytes) {
            true => legacy(bytes, &mut storages)?,
            false => Pickle::read(&mut { bytes })?,
        };
        let is_embedded = |it: Value| it.global() == Some("torch.storage._load_from_bytes");
        if pickle.values().any(is_embedded) {
            let cause = "these tensors were saved with pickle.dump; save them with torch.save";
            return Err(Error::unsupported(cause));
        }
        Ok(Self {
            pickle,
            storages,
            is_big_endian: false,
        })
    }

    pub(crate) fn root(&self) -> Value<'_> {
        self.pickle.root()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.pickle.values()
    }

    /// The tensor, parameter or NumPy array that `value` is, if it is one.
    pub(crate) fn tensor<'a>(&'a self, value: Value<'a>) -> Result<Option<Array<'a>>> {
        let name = |it: Value<'a>| it.class()?.strip_prefix("torch._utils._rebuild_");
        let inner = match name(value) {
            Some("parameter" | "parameter_with_state") => value.argument(0).unwrap_or(value),
            _ => value,
        };
        match name(inner) {
            Some("tensor" | "tensor_v2") => self.view(|at| inner.argument(at)).map(Some),
            Some("qtensor") => Err(super::quantised()),
            Some(other) => Err(Error::unsupported(format!(
                "only plain dense tensors are read, and this is a `{other}`"
            ))),
            // A tensor with attributes of its own.
            None if inner.class() == Some("torch._tensor._rebuild_from_type_v2") => {
                self.view(|at| inner.argument(2)?.item(at)).map(Some)
            }
            None => Ok(inner.array()),
        }
    }

    fn view<'a>(&'a self, argument: impl Fn(usize) -> Option<Value<'a>>) -> Result<Array<'a>> {
        let damaged = || Error::invalid("the tensor is damaged");
        let reference = argument(0).and_then(Value::persistent);
        let reference = reference.ok_or_else(damaged)?;
        let (key, element) = storage(reference)?;
        if argument(6).is_some_and(|flags| flags.entries().len() > 0) {
            return Err(Error::unsupported("the tensor is a negated view"));
        }
        let layout = || {
            // Before version 0.4, a storage could itself be a view: (key, offset, size).
            let outer = reference.item(5).and_then(|it| it.item(1)?.size());
            let offset = argument(1)?.size()?.checked_add(outer.unwrap_or(0))?;
            let start = offset.checked_mul(element.size())?;
            let bytes = self.storages.get(key)?.get(start..)?;
            Some((bytes, argument(2)?.sizes()?, argument(3)?.sizes()?))
        };
        let (bytes, shape, strides) = layout().ok_or_else(damaged)?;
        Ok(Array::new(bytes, element, shape, Some(strides))?.big_endian(self.is_big_endian))
    }
}

fn is_legacy(bytes: &[u8]) -> bool {
    // From protocol 4 on, a frame's header comes first.
    let holds_magic = |at| {
        bytes
            .get(at..)
            .is_some_and(|it: &[u8]| it.starts_with(LEGACY_MAGIC))
    };
    holds_magic(2) || holds_magic(11)
}

/// Three pickles of header, the content, the storages' keys, and then each storage after its length.
fn legacy(mut rest: &[u8], storages: &mut HashMap<String, Vec<u8>>) -> Result<Pickle> {
    for _ in 0..3 {
        Pickle::read(&mut rest)?;
    }
    let (content, keys) = (Pickle::read(&mut rest)?, Pickle::read(&mut rest)?);
    let references = content.values().filter_map(Value::persistent);
    let references = references.filter(|it| it.item(0).and_then(Value::text) == Some("storage"));
    let elements: HashMap<_, _> = references.map(storage).collect::<Result<_>>()?;
    for key in keys.root().items().into_iter().flatten() {
        let mut next = || {
            let count = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
            let size = elements.get(key.text()?)?.size();
            let bytes = rest.split_off(..usize::try_from(count).ok()?.checked_mul(size)?)?;
            Some((key.text()?, bytes))
        };
        let damaged = || Error::invalid("the tensors' data is truncated or damaged");
        let (key, bytes) = next().ok_or_else(damaged)?;
        storages.insert(key.into(), bytes.into());
    }
    Ok(content)
}

/// Reads ("storage", class, key, device, length). The device makes no difference.
fn storage(reference: Value<'_>) -> Result<(&str, Element)> {
    let class = reference.item(1).and_then(Value::global);
    let key = reference.item(2).and_then(Value::text);
    let Some((class, key)) = class.zip(key.filter(|it| it.len() <= MAX_KEY)) else {
        return Err(Error::invalid("the reference to a storage is damaged"));
    };
    let element = match class.rsplit('.').next().unwrap_or(class) {
        "HalfStorage" => Element::Half,
        "BFloat16Storage" => Element::BrainHalf,
        "FloatStorage" => Element::Single,
        "DoubleStorage" => Element::Double,
        "LongStorage" => Element::Signed(8),
        "IntStorage" => Element::Signed(4),
        "ShortStorage" => Element::Signed(2),
        "CharStorage" => Element::Signed(1),
        "ByteStorage" | "BoolStorage" => Element::Unsigned(1),
        name if name.starts_with('Q') => return Err(super::quantised()),
        _ => return Err(Error::unsupported(format!("`{class}` is not read"))),
    };
    Ok((key, element))
}
