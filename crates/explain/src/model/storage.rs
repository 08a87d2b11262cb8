//! A [`Model`] to and from its file.

use std::io::{self, Write};
use std::path::Path;

use super::blind::Blind;
use super::classifier::Classifier;
use super::familiar::Familiar;
use super::format::{
    self, Fault, Header, ModelFile, SEEN_PREFIX, StoredCoding, StoredEncoder, StoredPattern,
};
use super::methods::Codebook;
use super::settings::{CodingSettings, MethodName};
use super::trained::Model;
use crate::output::{Kind, write_file};
use crate::{Error, Unusable};

/// The model's name in a run's folder.
pub(crate) const MODEL_FILE: &str = "model.safetensors";
/// Twice a model of 200,000 concepts and 1,000 classes.
const MAX_BYTES: u64 = 4 << 30;

impl Model {
    /// Opens a `model.safetensors`, or the run folder that holds one.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = if path.is_dir() { &path.join(MODEL_FILE) } else { path };
        if path.metadata().map_err(Error::reading(path))?.len() > MAX_BYTES {
            return Err(Error::file(path, Fault::Damaged("it is past the limit of 4 GiB".into())));
        }
        let file = ModelFile::parse(&std::fs::read(path).map_err(Error::reading(path))?);
        file.and_then(|file| Self::from_file(&file).map_err(Fault::Damaged))
            .map_err(|fault| Error::file(path, fault))
    }

    /// Reads what [`write`](Self::write) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        ModelFile::parse(bytes)
            .and_then(|file| Self::from_file(&file).map_err(Fault::Damaged))
            .map_err(|fault| Unusable::ModelBytes(fault.to_string()).into())
    }

    /// Writes a `model.safetensors`, whole or not at all, and over no file but another model.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        write_file(path, Kind::Model, |file| self.write(file))
    }

    /// Writes the contents of a `model.safetensors`.
    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        self.to_file().write(file)
    }

    /// A hash of its file, which tells it from any other model.
    pub fn hash(&self) -> String {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        // A hasher takes all that it is given.
        let _ = self.write(&mut hasher);
        format!("{:016x}", hasher.digest())
    }

    fn from_file(file: &ModelFile) -> Result<Self, String> {
        let Header { encoder, concepts, classes, coding, seen, .. } = &file.header;
        let load = |settings, prefix: &str| {
            let codebook = Codebook::load(file, settings)?;
            let weights = file
                .tensor(&format!("{prefix}weights"), (codebook.atoms().nrows(), classes.len()))?;
            let bias = file.tensor(&format!("{prefix}bias"), classes.len())?;
            Ok::<_, String>((codebook, Classifier { weights, bias }))
        };
        let settings = coding.settings()?;
        let ((codebook, classifier), for_embeddings) = if settings.method == MethodName::Seen {
            let grounded = CodingSettings { method: MethodName::Grounded, ..settings };
            (load(settings, SEEN_PREFIX)?, Some(load(grounded, "")?))
        } else {
            (load(settings, "")?, None)
        };

        let mut model = Self {
            encoder: encoder.as_ref().map(StoredEncoder::identity).transpose()?,
            concepts: concepts.clone(),
            patterns: Vec::new(),
            classes: classes.clone(),
            codebook,
            classifier,
            for_embeddings,
            familiar: Familiar::load(file)?,
            blind: Blind::load(file)?,
            white: file.header.white,
            small_side: file.header.small_side,
            hold_back: file.header.hold_back.clone(),
        };
        let patterns = seen.iter().filter(|_| model.sees()).flat_map(|seen| &seen.patterns);
        model.set_patterns(
            patterns.map(|stored| stored.pattern(classes.len())).collect::<Result<_, _>>()?,
        );
        Ok(model)
    }

    fn to_file(&self) -> ModelFile {
        let mut file = ModelFile::new(Header {
            format_version: if self.sees() || self.blind.is_some() || self.white.is_some() {
                format::VERSION
            } else {
                1
            },
            encoder: self.encoder.as_ref().map(StoredEncoder::of),
            dimensions: self.dimensions(),
            concepts: self.words().to_vec(),
            classes: self.classes.clone(),
            coding: StoredCoding::of(self.codebook.settings),
            grounding: None,
            familiar: None,
            seen: None,
            white: self.white,
            small_side: self.small_side,
            hold_back: self.hold_back.clone(),
            novelty: None,
            blind: None,
        });
        let seen = self.sees().then_some((SEEN_PREFIX, (&self.codebook, &self.classifier)));
        for (prefix, (codebook, classifier)) in
            seen.into_iter().chain([("", self.for_embeddings())])
        {
            codebook.store(&mut file);
            file.put(&format!("{prefix}weights"), classifier.weights.view());
            file.put(&format!("{prefix}bias"), classifier.bias.view());
        }
        if let Some(seen) = &mut file.header.seen {
            seen.patterns = self.patterns.iter().map(StoredPattern::of).collect();
        }
        self.familiar.iter().for_each(|familiar| familiar.store(&mut file));
        self.blind.iter().for_each(|blind| blind.store(&mut file));
        file
    }
}
