//! The models that have a short name and a pinned commit.

/// The hub id of the default model, SigLIP 2 B/16 at 224 pixels.
pub const DEFAULT_MODEL: &str = "google/siglip2-base-patch16-224";

/// A model that is read at a fixed commit, so that its embeddings never change.
struct PinnedModel {
    short_name: &'static str,
    id: &'static str,
    commit: &'static str,
}

const PINNED_MODELS: [PinnedModel; 2] = [
    PinnedModel {
        short_name: "siglip",
        id: "google/siglip-base-patch16-224",
        commit: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    },
    PinnedModel {
        short_name: "siglip2",
        id: DEFAULT_MODEL,
        commit: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    },
];

/// Expands the short name `siglip` or `siglip2` to its hub id. Any other name is returned as it is.
pub fn full_name(name: &str) -> &str {
    PINNED_MODELS.iter().find(|model| model.short_name == name).map_or(name, |model| model.id)
}

/// The revision to use when the user names none: the model's pinned commit, or else `main`.
pub(super) fn default_revision(id: &str) -> &'static str {
    PINNED_MODELS.iter().find(|model| model.id == id).map_or("main", |model| model.commit)
}
