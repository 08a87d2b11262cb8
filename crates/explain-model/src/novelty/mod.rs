//! Novelty detection: tells when a picture is unlike the training pictures.

mod class_statistics;
mod detector;
mod nearest_picture;

pub use self::detector::NoveltyDetector;
