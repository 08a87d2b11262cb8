//! Sandboxes with the files that earlier releases stored.

use std::path::PathBuf;

use super::sandbox::{Sandbox, golden, repository};

/// Returns the place of a frozen file or folder.
pub fn frozen(path: &str) -> PathBuf {
    repository("crates/explain/tests/frozen").join(path)
}

impl Sandbox {
    /// Puts the encoder that every frozen model names, `tiny/siglip` at the revision `seeded`, into
    /// the sandbox's Hugging Face cache.
    pub fn with_frozen_encoder(self) -> Self {
        self.with_checkpoint("siglip", "hub/hub/models--tiny--siglip/snapshots/seeded")
    }

    /// Adds the models of format 1, their encoder, and pictures such as `wide.png`.
    pub fn with_frozen_files(self) -> Self {
        self.import(&frozen("v1"), "v1");
        self.import(&frozen("v1-familiar"), "v1-familiar");
        self.import(&golden("images"), ".");
        self.with_frozen_encoder()
    }

    /// Adds every kind of output that the first release wrote, and the inputs that it had.
    pub fn with_first_release(self) -> Self {
        self.import(&frozen("v1-outputs"), ".");
        self.copy("review/list.txt", "list.txt");

        for (class, name) in [("a", "wide"), ("a", "tall"), ("b", "small"), ("b", "exact")] {
            let picture = golden(&format!("images/{name}.png"));
            self.import(&picture, &format!("photos/{class}/{name}.png"));
        }
        self.with_frozen_encoder()
    }
}
