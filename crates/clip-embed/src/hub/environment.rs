//! Reads the environment variables of Hugging Face's Python client. The `hf-hub` crate knows only
//! two of them, `HF_HOME` and `HF_ENDPOINT`.

use std::ffi::OsString;
use std::path::PathBuf;

use super::token::TokenSource;

/// The environment variables. The function looks one up by its name.
pub(super) struct Environment<'a>(pub &'a dyn Fn(&'static str) -> Option<OsString>);

impl Environment<'_> {
    /// The folder that holds the downloaded models.
    pub(super) fn cache_folder(&self) -> PathBuf {
        let named_folder = self.path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]);
        named_folder.unwrap_or_else(|| self.hugging_face_home().join("hub"))
    }

    /// The address of a mirror, if the user names one.
    pub(super) fn endpoint(&self) -> Option<String> {
        self.text(&["HF_ENDPOINT"])
    }

    pub(super) fn is_offline(&self) -> bool {
        self.is_true(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
    }

    pub(super) fn token_source(&self) -> TokenSource {
        if self.is_true(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]) {
            return TokenSource::Disabled;
        }

        if let Some(token) = self.text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"])
            && !token.is_empty()
        {
            return TokenSource::Given(token);
        }

        let named_file = self.path(&["HF_TOKEN_PATH"]);
        TokenSource::File(named_file.unwrap_or_else(|| self.hugging_face_home().join("token")))
    }

    fn hugging_face_home(&self) -> PathBuf {
        let user_caches =
            self.path(&["XDG_CACHE_HOME"]).unwrap_or_else(|| self.user_home().join(".cache"));
        self.path(&["HF_HOME"]).unwrap_or_else(|| user_caches.join("huggingface"))
    }

    fn user_home(&self) -> PathBuf {
        self.value(&["HOME"]).map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
    }

    /// Reads a variable as a path, in which a leading `~` stands for the user's home folder.
    fn path(&self, names: &[&'static str]) -> Option<PathBuf> {
        let path = PathBuf::from(self.value(names)?);
        match path.strip_prefix("~") {
            Ok(inside_home) => Some(self.user_home().join(inside_home)),
            Err(_) => Some(path),
        }
    }

    fn is_true(&self, names: &[&'static str]) -> bool {
        let text = self.text(names).unwrap_or_default().to_lowercase();
        matches!(text.as_str(), "1" | "on" | "true" | "yes")
    }

    fn text(&self, names: &[&'static str]) -> Option<String> {
        Some(self.value(names)?.to_string_lossy().trim().to_owned())
    }

    /// The value of the first of the variables `names` that is set and not empty.
    fn value(&self, names: &[&'static str]) -> Option<OsString> {
        names.iter().filter_map(|name| self.0(name)).find(|value| !value.is_empty())
    }
}
