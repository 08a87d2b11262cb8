//! The five benchmark datasets that can be opened by name: where each comes from, and how a copy
//! of it is found.

use std::path::{Path, PathBuf};

use crate::archive::{unpack, unpack_cached};
use crate::{Dataset, Error, Remote, Watcher, cifar, listed};

/// The user is asked before a download of more than this many bytes.
const MAX_BYTES_WITHOUT_CONSENT: u64 = 2_000_000_000;

/// One of the files in which a dataset's authors publish it.
struct Archive {
    remote: Remote<'static>,
    bytes: u64,
}

const CIFAR_10_ARCHIVES: &[Archive] = &[Archive {
    remote: Remote::new(
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ),
    bytes: 170_052_171,
}];

const CIFAR_100_ARCHIVES: &[Archive] = &[Archive {
    remote: Remote::new(
        "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
        "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
    ),
    bytes: 168_513_733,
}];

const CUB_ARCHIVES: &[Archive] = &[Archive {
    remote: Remote::new(
        "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
        "0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081",
    ),
    bytes: 1_150_585_339,
}];

const PLACES_365_ARCHIVES: &[Archive] = &[
    Archive {
        remote: Remote::new(
            "http://data.csail.mit.edu/places/places365/filelist_places365-standard.tar",
            "520699e00d69b63ddc29fac54645aa00ce1c10ca42e288960aa1cf791d6e9aa9",
        ),
        bytes: 67_498_496,
    },
    Archive {
        remote: Remote::new(
            "http://data.csail.mit.edu/places/places365/train_256_places365standard.tar",
            "0ade5d7d38c682aa0203014a2b99ad3bf608bf1de0f151dc0d80efba54660a0a",
        ),
        bytes: 26_103_685_120,
    },
    Archive {
        remote: Remote::new(
            "http://data.csail.mit.edu/places/places365/val_256.tar",
            "24b4e639ef12a0012af525bc4cb443e4ab4aaea8369a1fb009b70e4a4aad5d48",
        ),
        bytes: 525_158_400,
    },
];

/// A dataset with an official layout and official splits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Official {
    /// CIFAR-10, binary version.
    Cifar10,
    /// CIFAR-100, binary version, with its fine labels.
    Cifar100,
    /// CUB-200-2011.
    Cub,
    /// Places365-Standard at 256 pixels. Its validation images are the test split.
    Places365,
    /// ILSVRC 2012, which the user must download. Its validation images are the test split.
    ImageNet,
}

impl Official {
    /// Returns the name that the dataset's authors use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cifar10 => "CIFAR-10",
            Self::Cifar100 => "CIFAR-100",
            Self::Cub => "CUB-200",
            Self::Places365 => "Places365",
            Self::ImageNet => "ImageNet",
        }
    }

    /// Returns the numbers of training images and of test images in a complete copy.
    pub fn sizes(self) -> [usize; 2] {
        match self {
            Self::Cifar10 | Self::Cifar100 => [50_000, 10_000],
            Self::Cub => [5_994, 5_794],
            Self::Places365 => [1_803_460, 36_500],
            Self::ImageNet => [1_281_167, 50_000],
        }
    }

    /// Returns the official archives. ImageNet has none, since its download needs an account.
    fn archives(self) -> &'static [Archive] {
        match self {
            Self::Cifar10 => CIFAR_10_ARCHIVES,
            Self::Cifar100 => CIFAR_100_ARCHIVES,
            Self::Cub => CUB_ARCHIVES,
            Self::Places365 => PLACES_365_ARCHIVES,
            Self::ImageNet => &[],
        }
    }

    /// Returns the subfolder in which the dataset's files usually lie once it is unpacked.
    fn usual_folder(self) -> &'static str {
        match self {
            Self::Cifar10 => "cifar-10-batches-bin",
            Self::Cifar100 => "cifar-100-binary",
            Self::Cub => "CUB_200_2011",
            Self::Places365 => "places365",
            Self::ImageNet => "ILSVRC/Data/CLS-LOC",
        }
    }

    /// Returns the name of a file or folder by which the dataset's own folder is recognised.
    fn landmark(self) -> &'static str {
        match self {
            Self::Cifar10 => "batches.meta.txt",
            Self::Cifar100 => "fine_label_names.txt",
            Self::Cub => "images.txt",
            Self::Places365 => "categories_places365.txt",
            Self::ImageNet => "train",
        }
    }

    /// Finds the dataset's own folder, which is either `root` itself or its usual subfolder.
    fn find_folder(self, root: &Path) -> Option<PathBuf> {
        let usual = self.usual_folder();
        // The user may name Kaggle's `ILSVRC` itself, instead of the folder that contains it.
        let inside_ilsvrc = usual.trim_start_matches("ILSVRC/");

        [root.to_owned(), root.join(usual), root.join(inside_ilsvrc)]
            .into_iter()
            .find(|folder| folder.join(self.landmark()).exists())
    }

    /// Reads the copy at `root`, or downloads the dataset if there is no `root`.
    ///
    /// `root` may be a folder in the official layout, an official archive, or a folder of such
    /// archives. Archives are unpacked under `cache`.
    pub fn open(
        self,
        root: Option<&Path>,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<Dataset, Error> {
        let root = match root {
            Some(root) if self.find_folder(root).is_some() => root.to_owned(),
            Some(root) => {
                self.check_edition(root)?;
                self.unpack_users_archives(root, cache, watcher)?
            }
            None => self.download(cache, watcher)?,
        };
        let folder = self.find_folder(&root).ok_or_else(|| self.not_found_error(&root))?;

        match self {
            Self::Cifar10 => cifar::cifar10(&folder),
            Self::Cifar100 => cifar::cifar100(&folder),
            Self::Cub => listed::cub(&folder),
            Self::Places365 => listed::places365(&folder),
            // Kaggle's lists lie beside the folder `ILSVRC`.
            Self::ImageNet if root.ends_with("ILSVRC") => {
                listed::imagenet(&folder, &root.with_file_name(""))
            }
            Self::ImageNet => listed::imagenet(&folder, &root),
        }
    }

    /// Refuses the well-known editions that cannot be read, before time is spent unpacking them.
    fn check_edition(self, root: &Path) -> Result<(), Error> {
        let entries = root.read_dir().into_iter().flatten().flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.file_name()));
        names.extend(root.file_name().map(Into::into));

        let any_name_has = |text| names.iter().any(|name| name.to_string_lossy().contains(text));
        let has_python_cifar = any_name_has("-python") || any_name_has("-batches-py");

        let problem = match self {
            Self::Cifar10 | Self::Cifar100 if has_python_cifar && !any_name_has("-binary") => {
                "this is the Python version of CIFAR, as torchvision has it; \
                 get the binary version, or leave data.root out to download that"
            }
            Self::ImageNet if any_name_has("ILSVRC2012_img_") => {
                "ImageNet's own archives hold an archive per class, and no labels for val; \
                 unpack them into train/CLASS and val/CLASS, as torchvision's ImageNet does, \
                 and name that folder"
            }
            _ => return Ok(()),
        };
        Err(Error::layout(root, problem))
    }

    fn not_found_error(self, root: &Path) -> Error {
        let fix = match self {
            Self::ImageNet => {
                "get ILSVRC 2012 from image-net.org or Kaggle, and set data.root to the folder \
                 that holds train/ and val/, or Kaggle's ILSVRC/"
            }
            _ => "name its folder or its archive, or leave data.root out to download it",
        };
        Error::layout(root, format!("{} is not there; {fix}", self.name()))
    }

    /// Unpacks the archive `root`, or the official archives in the folder `root`, under `cache`.
    fn unpack_users_archives(
        self,
        root: &Path,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<PathBuf, Error> {
        let files = if root.is_file() {
            vec![root.to_owned()]
        } else {
            self.archives().iter().map(|archive| root.join(archive.remote.file_name())).collect()
        };

        if files.is_empty() || !files.iter().all(|file| file.is_file()) {
            return Err(self.not_found_error(root));
        }
        unpack_cached(&files, cache, self.name(), watcher)
    }

    /// Returns the dataset's folder in `cache`, after downloading and unpacking it if necessary.
    fn download(self, cache: &Path, watcher: &dyn Watcher) -> Result<PathBuf, Error> {
        let folder = cache.join(self.name());
        if folder.is_dir() {
            return Ok(folder);
        }
        if self.archives().is_empty() {
            return Err(self.not_found_error(&folder));
        }
        self.ask_before_large_download(cache, watcher)?;

        let mut files = Vec::new();
        for Archive { remote, .. } in self.archives() {
            let activity = format!("downloading {}", remote.file_name());
            let report = |done, total| watcher.progress(&activity, done, total);
            files.push(remote.fetch(cache, &report)?);
        }
        unpack(&files, &folder, watcher)?;

        for file in files {
            // An archive that cannot be deleted only wastes space, so that is not an error.
            let _ = std::fs::remove_file(file);
        }
        Ok(folder)
    }

    /// Fails if much remains to be downloaded and the user does not agree to it.
    fn ask_before_large_download(self, cache: &Path, watcher: &dyn Watcher) -> Result<(), Error> {
        let missing =
            self.archives().iter().filter(|archive| !archive.remote.path_in(cache).is_file());
        let bytes = missing.map(|archive| archive.bytes).sum();

        if bytes > MAX_BYTES_WITHOUT_CONSENT && !watcher.allows(self.name(), bytes) {
            return Err(Error::Declined { dataset: self.name(), bytes });
        }
        Ok(())
    }
}
