//! Every released Rust name with its signature. If this file stops compiling, so do users' programs.
//! A release adds its new names here, and no line is ever changed.
#![allow(clippy::type_complexity, clippy::extra_unused_lifetimes, dead_code)]

use std::fmt::{Debug, Display};
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each item has the type after it.
macro_rules! signatures {
    ($($item:expr => $type:ty;)*) => { $(let _: $type = $item;)* };
}

/// Each type has these public fields.
macro_rules! fields {
    ($($owner:ty { $($field:ident: $type:ty),* })*) => {
        $(let _ = |value: $owner| { $(let _: $type = value.$field;)* };)*
    };
}

/// Each type has the traits before it, and may cross threads.
macro_rules! traits {
    ($([$($bound:tt)*] $($type:ty),*;)*) => {$({
        fn has<T: Send + Sync + $($bound)*>() {}
        $(has::<$type>();)*
    })*};
}

/// Each enum matches these patterns.
macro_rules! variants {
    ($($type:ty: $pattern:pat,)*) => { $(let _ = |value: $type| matches!(value, $pattern);)* };
}

fn explain<'a>() {
    use std::collections::BTreeMap;
    use std::io::{self, Write};
    use std::sync::Arc;

    use ::explain::*;
    use image_sets::Picture;
    type R<T> = Result<T, Error>;
    signatures! {
        run => fn(Config, &Context) -> R<Run>;
        code_arrays => fn(&Path, &Path, (Rule, usize, Option<f64>), &Path, &Context) -> R<()>;
        read_texts => fn(&Path) -> R<Vec<String>>;
        save_embeddings => fn(ArrayView2<f32>, &Path) -> R<()>;
        reproduce_accuracy => fn(&Config, usize, &Path, &Context) -> R<PathBuf>;
        reproduce_recovery => fn(&RecoveryConfig, &Path, &Context) -> R<PathBuf>;
        check_writable => fn(&Path) -> R<()>;
        printable => fn(&str) -> String;
        save_table => fn(&[Explanation], &Path) -> R<()>;
        write_table => fn(&[Explanation], &mut dyn Write) -> io::Result<()>;
        Config::locate => fn(&Path, &Context) -> R<PathBuf>;
        Config::load => fn(&Path, &[String]) -> R<Config>;
        Config::for_images => fn(&Path, &[String], &Context) -> R<Config>;
        Rule::pursuit => fn(Rule, usize, Option<f64>) -> ip_omp::Pursuit;
        Context::new => fn(&'a str, clip_embed::Hub) -> Context;
        Context::new => fn(PathBuf, Hub) -> Context;
        Context::from_variables => fn(fn(&'static str) -> Option<std::ffi::OsString>) -> Context;
        Context::on_event => fn(Context, Box<dyn Fn(Event) + Send + Sync>) -> Context;
        Context::on_question => fn(Context, Box<dyn Fn(&str) -> bool + Send + Sync>) -> Context;
        Context::stop_on => fn(Context, Arc<std::sync::atomic::AtomicBool>) -> Context;
        Context::cache_usage => fn(&Context) -> R<CacheUsage>;
        Context::clear_cache => fn(&Context) -> R<()>;
        Embedder::new => fn(&EncoderConfig, &Context) -> R<Embedder>;
        Embedder::uncached => fn(&EncoderConfig, &Context) -> R<Embedder>;
        Embedder::with_context => fn(&Embedder, &Context) -> Embedder;
        Embedder::settings => fn(&Embedder) -> &EncoderConfig;
        Embedder::identity => fn(&Embedder) -> String;
        Embedder::pictures => fn(&Embedder, &[Picture]) -> R<Array2<f32>>;
        Embedder::texts => fn(&Embedder, &[String]) -> R<Array2<f32>>;
        Embedder::readable_pictures => fn(&Embedder, &[Picture]) -> R<EmbeddedPictures>;
        Explanation::to_svg => fn(&Explanation, Option<&Picture>) -> String;
        Listing::read => fn(&Config, &Context) -> R<Listing>;
        Listing::encoder => fn(&Listing) -> &EncoderConfig;
        Listing::pictures => fn(&Listing) -> &[Picture];
        Listing::save_embedded =>
            fn(&Listing, &Embedder, Array2<f32>, &[(usize, String)], &Path, &Context) -> R<PathBuf>;
        Inspector::open => fn(&Path, u16, Option<&str>, &Context) -> R<Inspector>;
        Inspector::address => fn(&Inspector) -> std::net::SocketAddr;
        Inspector::serve => fn(Inspector) -> R<()>;
        Model::classes => fn(&Model) -> &[String];
        Model::concepts => fn(&Model) -> &[String];
        Model::dimensions => fn(&Model) -> usize;
        Model::explain => fn(&Model, ArrayView2<f32>, &Context) -> R<Vec<Explanation>>;
        Model::probabilities => fn(&Model, ArrayView2<f32>, &Context) -> R<Array2<f32>>;
        Model::load => fn(&Path) -> R<Model>;
        Model::save => fn(&Model, &Path) -> R<()>;
        Model::from_bytes => fn(&[u8]) -> R<Model>;
        Model::write => fn(&Model, &mut dyn Write) -> io::Result<()>;
        Model::fit => fn(
            (ArrayView2<f32>, &[usize], &[String]), (&[String], ArrayView2<f32>), &Config, &Context,
        ) -> R<Model>;
        Model::trained_with => fn(Model, &Embedder) -> Model;
        Run::metrics => fn(&Run) -> &Metrics;
        Run::model => fn(&Run) -> &Model;
        Run::explanation => fn(&Run, usize) -> Option<Explanation>;
        Run::summary => fn(&Run) -> String;
        Run::check_folder => fn(&Path) -> R<()>;
        Run::save => fn(&Run, &Path) -> R<PathBuf>;
        Predictor::new => fn(Model, Option<&str>, &Context) -> R<Predictor>;
        Predictor::embedder => fn(&Predictor) -> &Embedder;
        Predictor::explain => fn(&Predictor, &[Picture]) -> R<Vec<R<Explanation>>>;
        RecoveryConfig::load => fn(Option<&Path>) -> R<RecoveryConfig>;
        Review::new => fn(&Config, &Context) -> R<Review>;
        Review::save => fn(&Review, &Path) -> R<[PathBuf; 2]>;
        Figures::new => fn(&Path, &Context) -> Figures;
        Figures::save => fn(&mut Figures, &Picture, &Explanation) -> R<()>;
        Error::Config => fn(String) -> Error;
        Error::Data => fn(String) -> Error;
        Error::Encoder => fn(clip_embed::Error) -> Error;
        Error::Images => fn(image_sets::Error) -> Error;
        Error::Concepts => fn(concept_dict::Error) -> Error;
        Error::Coding => fn(ip_omp::Error) -> Error;
        [Error::Stopped, Error::File { path: PathBuf::new(), problem: String::new() }] => [Error; 2];
        [Event::Note(""), Event::Warning("")] => [Event; 2];
    }
    let _ = |event| match event {
        Event::Progress { stage, done, total, unit, .. } => (stage, done, total, unit),
        _ => ("", 0_u64, 0_u64, Unit::Items),
    };
    variants! { Rule: Rule::IpOmp | Rule::Omp | Rule::Mp, Unit: Unit::Bytes, }
    fields! {
        EncoderConfig { model: String, revision: Option<String>, precision: Precision, backend: Backend }
        EmbeddedPictures { rows: Array2<f32>, unreadable: Vec<(usize, image_sets::Error)> }
        CacheUsage { folder: PathBuf, entries: u64, bytes: u64, dataset_bytes: u64 }
        RecoveryConfig { seed: u64, trials: usize, mp: bool }
        Explanation {
            image: String, label: Option<String>, prediction: String, probability: f32, logit: f32,
            bias: f32, unexplained: f32, unfamiliar: Option<bool>, concepts: Vec<ConceptContribution>
        }
        ConceptContribution { text: String, coefficient: f32, weight: f32, contribution: f32, bits: f32 }
        MethodScore { accuracy: f64, concept_precision: Option<f64> }
        SkippedImage { image: String, problem: String }
        ConceptAnchor { text: String, degrees: f32, images: Vec<String> }
        Metrics {
            accuracy: f64, balanced_accuracy: f64, mean_concepts: f64, linear_probe_accuracy: Option<f64>,
            zero_shot_accuracy: Option<f64>, random_dictionary_accuracy: Option<f64>,
            concept_precision: Option<f64>, top_deletion: f64, random_deletion: f64,
            calibration_error: f64, unexplained: f64, train_images: usize, test_images: usize,
            baseline_images: Option<usize>, linear_probe_images: Option<usize>, unfamiliar: f64,
            skipped: Vec<SkippedImage>, warnings: Vec<String>, seconds: BTreeMap<&'static str, f64>,
            methods: BTreeMap<&'static str, MethodScore>, anchors: Vec<ConceptAnchor>
        }
    }
    traits! {
        [Sized] Run, Predictor, Listing, Inspector, EmbeddedPictures, Figures;
        [Display] Explanation, Review;
        [Debug + Clone + PartialEq] Model, CacheUsage;
        [Debug + Clone + PartialEq + Serialize] Metrics, MethodScore, SkippedImage;
        [Debug + Clone + PartialEq + Serialize + DeserializeOwned]
            Config, EncoderConfig, Explanation, ConceptContribution, ConceptAnchor;
        [Default] Config, EncoderConfig, Metrics;
        [Debug + Clone + DeserializeOwned] RecoveryConfig;
        [Debug + Copy + Eq + Serialize + DeserializeOwned + clap::ValueEnum] Rule;
        [Debug + Copy] Event, Unit;
        [Eq] Unit, CacheUsage;
        [Clone + image_sets::Watcher] Context;
        [Clone + concept_dict::TextEmbedder<Error = Error>] Embedder;
        [std::error::Error + From<clip_embed::Error> + From<image_sets::Error>] Error;
        [From<concept_dict::Error> + From<ip_omp::Error>] Error;
    }
}

fn clip_embed<'a>() {
    use ::clip_embed::*;
    type R<T> = Result<T, Error>;
    let (path, text) = (PathBuf::new, String::new);
    signatures! {
        [DEFAULT_MODEL, DEFAULT_REVISION] => [&'static str; 2];
        Checkpoint::open => fn(&Path) -> R<Checkpoint>;
        Checkpoint::fingerprint => fn(&Checkpoint) -> &str;
        Checkpoint::commit => fn(&Checkpoint) -> Option<&str>;
        Checkpoint::dimensions => fn(&Checkpoint) -> usize;
        Encoder::new => fn(Checkpoint, Precision, Backend) -> R<Encoder>;
        Encoder::checkpoint => fn(&Encoder) -> &Checkpoint;
        Encoder::precision => fn(&Encoder) -> Precision;
        Encoder::identity => fn(&Encoder) -> String;
        Encoder::tokenizer => fn(&Encoder) -> R<Tokenizer>;
        Encoder::image_tower => fn(&Encoder) -> R<ImageTower>;
        Encoder::text_tower => fn(&Encoder) -> R<TextTower>;
        Hub::new => fn(&'a Path) -> Hub;
        Hub::endpoint => fn(Hub, &str) -> Hub;
        Hub::token => fn(Hub, String) -> Hub;
        Hub::offline => fn(Hub, bool) -> Hub;
        Hub::checkpoint => fn(&Hub, &str, Option<&str>, &dyn Fn(Download)) -> R<Checkpoint>;
        Tokenizer::encode => fn(&Tokenizer, &str) -> R<Tokens>;
        ImageTower::batch_size => fn(&ImageTower) -> usize;
        ImageTower::embed => fn(&ImageTower, &[image::RgbImage]) -> R<Array2<f32>>;
        TextTower::embed => fn(&TextTower, &[&'a str]) -> R<Array2<f32>>;
        TextTower::embed => fn(&TextTower, &[String]) -> R<Array2<f32>>;
        [
            Error::MissingFile { folder: path(), file: "" },
            Error::Unreadable { path: path(), cause: text() },
            Error::BadFile { path: path(), cause: text() },
            Error::Unsupported { path: path(), what: text() },
            Error::Hub { model: text(), cause: text(), fix: "" },
            Error::CandlePrecision, Error::EmptyImage, Error::Inference(text()),
        ] => [Error; 8];
    }
    variants! {
        Backend: Backend::Auto | Backend::Candle,
        Precision: Precision::Auto | Precision::F32 | Precision::Bf16 | Precision::Int8,
    }
    fields! {
        Download<'a> { file: &'a str, done: u64, total: u64 }
        Tokens { ids: Vec<u32>, truncated: bool }
    }
    traits! {
        [Sized] Tokenizer, ImageTower, TextTower;
        [Clone] Hub;
        [Debug + Clone] Checkpoint, Encoder;
        [Debug + Clone + Eq] Tokens;
        [Debug + Copy] Download;
        [Debug + Copy + Eq + Default + Serialize + DeserializeOwned] Backend, Precision;
        [Display] Precision;
        [std::error::Error] Error;
    }
}

fn concept_dict<'a, E: ::concept_dict::TextEmbedder>() {
    use ::concept_dict::*;
    type R<T> = Result<T, Error>;
    struct Own;
    impl TextEmbedder for Own {
        type Error = Error;
        fn embed_texts(&self, _: &[String]) -> R<Array2<f32>> {
            Err(Error::RowCount { entries: 0_usize, rows: 0_usize })
        }
    }
    signatures! {
        MAX_CONCEPTS => usize;
        comparison_key => fn(&str) -> String;
        ConceptDictionary::embed => fn(&ConceptList, &E) -> Result<ConceptDictionary, E::Error>;
        ConceptDictionary::from_rows => fn(&ConceptList, ArrayView2<f32>) -> R<ConceptDictionary>;
        ConceptDictionary::concepts => fn(&ConceptDictionary) -> &[String];
        ConceptDictionary::atoms => fn(&ConceptDictionary) -> ArrayView2<f32>;
        ClassConcepts::parse => fn(&str) -> R<ClassConcepts>;
        |lists| lists.iter().next() => fn(&ClassConcepts) -> Option<(&str, &[String])>;
        ConceptList::parse => fn(&str) -> R<ConceptList>;
        ConceptList::new => fn(Vec<&'a str>) -> R<ConceptList>;
        ConceptList::concepts => fn(&ConceptList) -> &[String];
        ConceptList::repeats => fn(&ConceptList) -> &[Repeat];
        Error::ControlCharacter => fn(usize) -> Error;
        Error::Json => fn(serde_json::Error) -> Error;
        Error::BadEmbedding => fn(String) -> Error;
    }
    variants! { Error: Error::Empty | Error::TooMany, }
    fields! { Repeat { text: String, of: String } }
    traits! {
        [Debug + Clone + PartialEq] ConceptDictionary, ConceptList, ClassConcepts, Repeat;
        [std::error::Error + From<serde_json::Error>] Error;
    }
}

fn encoder_kernels<'a>() {
    use ::encoder_kernels::*;
    signatures! {
        Isa::available => fn() -> Vec<Isa>;
        Isa::best => fn() -> Isa;
        Isa::has_fast_int8 => fn(Isa) -> bool;
        Isa::vectorise => fn(Isa, Box<dyn FnOnce()>);
        Rows::dense => fn(&'a [f32], usize) -> Rows<'a>;
        Rows::strided => fn(&'a [f32], usize, usize, usize) -> Rows<'a>;
        Linear::new => fn(Isa, Format, Rows, &[f32]) -> Linear;
        Linear::empty => fn(Isa) -> Linear;
        Linear::set_rows => fn(&mut Linear, Rows);
        Linear::set_columns => fn(&mut Linear, Rows);
        Linear::format => fn(&Linear) -> Format;
        Linear::outputs => fn(&Linear) -> usize;
        Linear::apply => fn(&Linear, &Operand, &mut [f32], usize, Write);
        Operand::new => fn(Isa) -> Operand;
        Operand::fill => fn(&mut Operand, Format, Rows, Prelude);
        Norm::new => fn(Vec<f32>, Vec<f32>, f32) -> Norm;
        Norm::apply => fn(&Norm, &[f32], &mut [f32]);
        Prelude::Norm => fn(&'a Norm) -> Prelude<'a>;
        Prelude::Activation => fn(Activation) -> Prelude<'a>;
    }
    variants! {
        Format: Format::F32 | Format::Bf16 | Format::Int8,
        Write: Write::Replace | Write::Add,
        Activation: Activation::Gelu | Activation::TanhGelu | Activation::QuickGelu,
        Prelude: Prelude::None | Prelude::Softmax | Prelude::CausalSoftmax,
    }
    traits! {
        [Debug + Copy + Eq] Isa, Format, Write, Activation;
        [Debug + Copy] Rows, Prelude;
        [Debug + Clone] Norm;
        [Debug] Linear, Operand;
    }
}

fn image_sets<'a>() {
    use ::image_sets::*;
    type R<T> = Result<T, Error>;
    struct Own;
    impl Watcher for Own {
        fn progress(&self, _: &str, _: u64, _: u64) {}
        fn allows(&self, _: &str, _: u64) -> bool {
            false
        }
    }
    const _: Remote = Remote::new("", "");
    let (path, text) = (PathBuf::new, String::new);
    signatures! {
        cifar10 => fn(&Path) -> R<Dataset>;
        folders => fn(&Path, Option<&Path>) -> R<Dataset>;
        table => fn(&Path, Option<&Path>, Option<&Path>) -> R<Dataset>;
        read_text => fn(&Path) -> R<String>;
        pictures_at => fn(&Path) -> R<Vec<Picture>>;
        Official::name => fn(Official) -> &'static str;
        Official::sizes => fn(Official) -> [usize; 2];
        Official::open => fn(Official, Option<&Path>, &Path, &dyn Watcher) -> R<Dataset>;
        Remote::new => fn(&'a str, &'a str) -> Remote<'a>;
        Remote::file_name => fn(&Remote<'a>) -> &'a str;
        Remote::fetch => fn(&Remote<'a>, &Path, &dyn Fn(u64, u64)) -> R<PathBuf>;
        Picture::file => fn(&Path) -> Picture;
        Picture::from_bytes => fn(&str, &[u8]) -> Picture;
        Picture::path => fn(&Picture) -> Option<&Path>;
        Picture::name => fn(&Picture) -> &str;
        Picture::read => fn(&Picture) -> R<Content>;
        Content::hash => fn(&Content<'a>) -> u128;
        Content::decode => fn(&Content<'a>) -> R<image::RgbImage>;
        [
            Error::Io { path: path(), cause: std::io::Error::other("") },
            Error::Layout { path: path(), problem: text() },
            Error::Download { url: text(), problem: text() },
            Error::Declined { dataset: "", bytes: 0_u64 },
            Error::Unreadable { name: text(), problem: text() },
        ] => [Error; 5];
    }
    variants! {
        Official: Official::Cifar10 | Official::Cifar100 | Official::Cub,
        Official: Official::Places365 | Official::ImageNet,
    }
    fields! {
        Split { pictures: Vec<Picture>, labels: Vec<usize> }
        Dataset {
            classes: Vec<String>, train: Split, test: Split, left_out: Vec<PathBuf>, names: Option<PathBuf>
        }
    }
    traits! {
        [Debug + Clone + Default] Split;
        [Debug + Clone] Dataset;
        [Debug + Clone + Serialize + DeserializeOwned] Picture;
        [Debug + Copy + Eq] Official;
        [Debug + Copy] Remote;
        [Debug] Content;
        [std::error::Error] Error;
    }
}

fn ip_omp<T: ::ip_omp::Real>(value: T) -> impl ndarray::NdFloat + Into<f64> {
    use std::hash::Hash;

    use ::ip_omp::{Path, *};
    type R<T> = Result<T, Error>;
    type Shortlist<T> = fn(ArrayView2<T>) -> Vec<Vec<usize>>;
    signatures! {
        T::narrow => fn(f64) -> T;
        Coder::new => fn(Dictionary<T>, Pursuit) -> R<Coder<T>>;
        Coder::set_pursuit => fn(&mut Coder<T>, Pursuit) -> R<()>;
        Coder::store_gram => fn(&Coder<T>);
        Coder::code => fn(&Coder<T>, ArrayView2<T>) -> R<Vec<Path<T>>>;
        Coder::code_among => fn(&Coder<T>, ArrayView2<T>, Sign, Shortlist<T>) -> R<Vec<Selection<T>>>;
        Dictionary::new => fn(ArrayView2<T>) -> R<Dictionary<T>>;
        Dictionary::atoms => fn(&Dictionary<T>) -> ArrayView2<T>;
        SparseCode::atoms => fn(&SparseCode<T>) -> &[usize];
        SparseCode::coefficients => fn(&SparseCode<T>) -> &[T];
        Path::steps => fn(&Path<T>) -> &[Step<T>];
        Path::stop => fn(&Path<T>) -> Stop;
        Path::code => fn(&Path<T>) -> SparseCode<T>;
        Path::code_at => fn(&Path<T>, usize) -> SparseCode<T>;
        Pursuit::new => fn(Rule, usize) -> Pursuit;
        Pursuit::tolerance => fn(Pursuit, f64) -> Pursuit;
        Pursuit::gram_budget => fn(Pursuit, usize) -> Pursuit;
        Pursuit::code => fn(Pursuit, &Dictionary<T>, ArrayView2<T>) -> R<Vec<Path<T>>>;
        [Error::ZeroAtom, Error::NonFiniteAtom, Error::NonFiniteSignal] => [fn(usize) -> Error; 3];
        Error::BadTolerance => fn(f64) -> Error;
        Error::DimensionMismatch { atoms: 0_usize, signals: 0_usize } => Error;
    }
    variants! {
        Error: Error::EmptyDictionary | Error::BadShortlist | Error::ZeroSparsity,
        Rule: Rule::Mp | Rule::Omp | Rule::IpOmp,
        Sign: Sign::Any | Sign::Positive,
        Stop: Stop::Sparsity | Stop::Tolerance | Stop::ExactFit | Stop::Rank | Stop::NoAtomHelps,
    }
    fields! {
        Step<T> { atom: usize, bits: T, residual: T }
        Selection<T> { code: SparseCode<T>, steps: Vec<Step<T>>, stop: Stop }
    }
    traits! {
        [Real] f32, f64;
        [Debug] Coder<T>;
        [Debug + Clone] Dictionary<T>;
        [Debug + Clone + PartialEq] Path<T>, SparseCode<T>, Selection<T>, Error;
        [Debug + Copy + PartialEq] Step<T>;
        [Debug + Copy + Eq + Hash] Rule, Stop;
        [Ord] Stop;
        [Debug + Copy + Eq] Sign;
        [Debug + Copy] Pursuit;
        [std::error::Error] Error;
    }
    value
}
