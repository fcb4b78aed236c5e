//! Reads what Keras saves: `.h5`, `.keras` and SavedModel.
//!
//! All three describe the layers in the same JSON, and differ in where they keep the weights.

mod activations;
mod bare;
mod bias;
mod call;
mod config;
mod hdf5;
mod json;
mod kind;
mod layers;
mod legacy;
mod lower;
mod native;
mod operations;
mod saved_model;
mod spatial;

use safecount_core::error::{Error, Result};

use super::archive::Archive;
use super::{Hints, Imported};
use call::Source;
use config::Model;
use hdf5::Hdf5;
pub(super) use saved_model::read as read_saved_model;

const WEIGHTS: &str = "model.weights.h5";

/// A whole model from `model.save`, or the weights from `model.save_weights`.
pub(super) fn read_hdf5(bytes: &[u8], hints: &Hints) -> Result<Imported> {
    let file = Hdf5::open(bytes.into())?;
    let mut imported = from_hdf5(&file, hints)?;
    let layers = file.names("", "layer_names")?;
    imported.pass_over(file.top_names()?.iter().filter(|it| !layers.contains(it)));
    Ok(imported)
}

fn from_hdf5(file: &Hdf5, hints: &Hints) -> Result<Imported> {
    let version = file.text("", "keras_version")?;
    if let Some(0 | 1) = version.as_deref().and_then(call::major) {
        let cause = "Keras 1 is not supported; load the model in Keras 2, and save it again";
        return Err(Error::unsupported(cause));
    }
    let Some(text) = file.text("", "model_config")? else {
        let layers = match file.names("", "layer_names")? {
            names if names.is_empty() => native::list(file)?,
            names => legacy::list(file, "", &names)?,
        };
        return bare::read("Keras weights", file, layers, hints);
    };
    let config = json::parse(text.as_bytes()).map_err(|error| error.at("model_config"))?;
    let Some(mut model) = Model::parse(&config)? else {
        let names = file.names(legacy::ROOT, "layer_names")?;
        let layers = legacy::list(file, legacy::ROOT, &names)?;
        return bare::read("Keras HDF5", file, layers, hints);
    };
    legacy::attach(file, &mut model);
    let source = Source {
        format: "Keras HDF5",
        size: file.size(),
        version,
        backend: file.text("", "backend")?,
        fetch: &|builder, path| file.tensor(builder, path),
    };
    lower::import(&model, &source, hints)
}

pub(super) fn read_zip(bytes: &[u8], hints: &Hints) -> Result<Imported> {
    let mut archive = Archive::open(bytes)?;
    let mut imported = from_zip(&mut archive, hints)?;
    imported.pass_over(archive.names());
    Ok(imported)
}

fn from_zip(archive: &mut Archive, hints: &Hints) -> Result<Imported> {
    let mut member = |name| json::parse(&archive.read(name)?).map_err(|error| error.at(name));
    let (config, metadata) = (member("config.json")?, member("metadata.json")?);
    let file = Hdf5::open(archive.read(WEIGHTS)?).map_err(|error| error.at(WEIGHTS))?;
    let Some(mut model) = Model::parse(&config)? else {
        return bare::read("Keras archive", &file, native::list(&file)?, hints);
    };
    let version = metadata["keras_version"].as_str();
    let is_keras_2 = version.and_then(call::major) == Some(2);
    native::attach(&file, &mut model, is_keras_2).map_err(|error| error.at(WEIGHTS))?;
    let source = Source {
        format: "Keras archive",
        size: file.size(),
        version: version.map(String::from),
        backend: None,
        fetch: &|builder, path| file.tensor(builder, path),
    };
    lower::import(&model, &source, hints)
}
