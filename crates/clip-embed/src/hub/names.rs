//! The models that have a short name and a pinned commit.

/// SigLIP 2 B/16 at 224 pixels.
pub const DEFAULT_MODEL: &str = "google/siglip2-base-patch16-224";

const PINNED: [(&str, &str, &str); 2] = [
    ("siglip", "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    ("siglip2", DEFAULT_MODEL, "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"),
];

/// The hub id that `siglip` or `siglip2` stands for. Any other name is its own.
pub fn full_name(name: &str) -> &str {
    PINNED.iter().find(|(short, ..)| *short == name).map_or(name, |(_, id, _)| id)
}

pub(super) fn default_revision(model: &str) -> &'static str {
    PINNED.iter().find(|(_, id, _)| *id == model).map_or("main", |(.., commit)| commit)
}
