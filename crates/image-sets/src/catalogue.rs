//! The paper's five datasets: where each comes from, and how a copy of it is found.

use std::path::{Path, PathBuf};

use crate::archive::{unpack_once, unpack_watched};
use crate::{Dataset, Error, Remote, Watcher, cifar, listed};

/// Downloads above this many bytes need consent.
const LARGE: u64 = 2_000_000_000;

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
    /// ILSVRC 2012, which the user brings. Its validation images are the test split.
    ImageNet,
}

impl Official {
    /// The name that its authors use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cifar10 => "CIFAR-10",
            Self::Cifar100 => "CIFAR-100",
            Self::Cub => "CUB-200",
            Self::Places365 => "Places365",
            Self::ImageNet => "ImageNet",
        }
    }

    /// The number of training and of test images in a whole copy.
    pub fn sizes(self) -> [usize; 2] {
        match self {
            Self::Cifar10 | Self::Cifar100 => [50_000, 10_000],
            Self::Cub => [5_994, 5_794],
            Self::Places365 => [1_803_460, 36_500],
            Self::ImageNet => [1_281_167, 50_000],
        }
    }

    #[rustfmt::skip]
    fn archives(self) -> Vec<(Remote<'static>, u64)> {
        let archives: &[(&str, &str, u64)] = match self {
            Self::Cifar10 => &[
                ("https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
                 "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd", 170_052_171)],
            Self::Cifar100 => &[
                ("https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
                 "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec", 168_513_733)],
            Self::Cub => &[
                ("https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
                 "0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081", 1_150_585_339)],
            Self::Places365 => &[
                ("http://data.csail.mit.edu/places/places365/filelist_places365-standard.tar",
                 "520699e00d69b63ddc29fac54645aa00ce1c10ca42e288960aa1cf791d6e9aa9", 67_498_496),
                ("http://data.csail.mit.edu/places/places365/train_256_places365standard.tar",
                 "0ade5d7d38c682aa0203014a2b99ad3bf608bf1de0f151dc0d80efba54660a0a", 26_103_685_120),
                ("http://data.csail.mit.edu/places/places365/val_256.tar",
                 "24b4e639ef12a0012af525bc4cb443e4ab4aaea8369a1fb009b70e4a4aad5d48", 525_158_400)],
            Self::ImageNet => &[],
        };
        archives.iter().map(|&(url, sha256, bytes)| (Remote::new(url, sha256), bytes)).collect()
    }

    /// The folder that holds the layout, under `root` or as `root` itself.
    fn find(self, root: &Path) -> Option<PathBuf> {
        let (nested, landmark) = match self {
            Self::Cifar10 => ("cifar-10-batches-bin", "batches.meta.txt"),
            Self::Cifar100 => ("cifar-100-binary", "fine_label_names.txt"),
            Self::Cub => ("CUB_200_2011", "images.txt"),
            Self::Places365 => ("places365", "categories_places365.txt"),
            Self::ImageNet => ("ILSVRC/Data/CLS-LOC", "train"),
        };
        // Kaggle's `ILSVRC/` may be named itself.
        [root.to_owned(), root.join(nested), root.join(nested.trim_start_matches("ILSVRC/"))]
            .into_iter()
            .find(|folder| folder.join(landmark).exists())
    }

    /// Reads the copy at `root`: a folder in the official layout, an official archive, or a folder
    /// of such archives. With no `root` it is downloaded. Archives are unpacked under `cache`.
    pub fn open(
        self,
        root: Option<&Path>,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<Dataset, Error> {
        let root = match root {
            Some(root) if self.find(root).is_some() => root.to_owned(),
            Some(root) => {
                self.check_edition(root).and_then(|()| self.unpack_own(root, cache, watcher))?
            }
            None => self.download(cache, watcher)?,
        };
        let folder = self.find(&root).ok_or_else(|| self.not_at(&root))?;
        match self {
            Self::Cifar10 => cifar::cifar10(&folder),
            Self::Cifar100 => cifar::cifar100(&folder),
            Self::Cub => listed::cub(&folder),
            Self::Places365 => listed::places365(&folder),
            Self::ImageNet if root.ends_with("ILSVRC") => {
                listed::imagenet(&folder, &root.with_file_name(""))
            }
            Self::ImageNet => listed::imagenet(&folder, &root),
        }
    }

    /// Refuses, before anything is unpacked, the well-known editions that cannot be read.
    fn check_edition(self, root: &Path) -> Result<(), Error> {
        let inside = root.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let names = Vec::from_iter(
            inside.chain(root.file_name().map(Into::into)).map(|name| name.display().to_string()),
        );
        let holds = |sign: &str| names.iter().any(|name| name.contains(sign));
        let problem = match self {
            Self::Cifar10 | Self::Cifar100
                if (holds("-python") || holds("-batches-py")) && !holds("-binary") =>
            {
                "this is the Python version of CIFAR, as torchvision has it; get the binary version, or leave data.root out to download that"
            }
            Self::ImageNet if holds("ILSVRC2012_img_") => {
                "ImageNet's own archives hold an archive per class, and no labels for val; unpack them into train/CLASS and val/CLASS, as torchvision's ImageNet does, and name that folder"
            }
            _ => return Ok(()),
        };
        Err(Error::layout(root, problem))
    }

    fn not_at(self, root: &Path) -> Error {
        let fix = match self {
            Self::ImageNet => {
                "get ILSVRC 2012 from image-net.org or Kaggle, and set data.root to the folder that holds train/ and val/, or Kaggle's ILSVRC/"
            }
            _ => "name its folder or its archive, or leave data.root out to download it",
        };
        Error::layout(root, format!("{} is not there; {fix}", self.name()))
    }

    fn unpack_own(
        self,
        root: &Path,
        cache: &Path,
        watcher: &dyn Watcher,
    ) -> Result<PathBuf, Error> {
        let mut archives: Vec<_> =
            self.archives().iter().map(|(remote, _)| root.join(remote.file_name())).collect();
        if root.is_file() {
            archives = vec![root.to_owned()];
        }
        if archives.is_empty() || !archives.iter().all(|archive| archive.is_file()) {
            return Err(self.not_at(root));
        }
        unpack_once(&archives, cache, self.name(), watcher)
    }

    fn download(self, cache: &Path, watcher: &dyn Watcher) -> Result<PathBuf, Error> {
        let (folder, archives) = (cache.join(self.name()), self.archives());
        if folder.is_dir() {
            return Ok(folder);
        }
        if archives.is_empty() {
            return Err(self.not_at(&folder));
        }
        let bytes = archives
            .iter()
            .filter(|(remote, _)| !remote.path_in(cache).is_file())
            .map(|(_, bytes)| bytes)
            .sum();
        if bytes > LARGE && !watcher.allows(self.name(), bytes) {
            return Err(Error::Declined { dataset: self.name(), bytes });
        }
        let fetch = |(remote, _): &(Remote, u64)| {
            remote.fetch(cache, &|done, total| {
                watcher.progress(&format!("downloading {}", remote.file_name()), done, total)
            })
        };
        let files = archives.iter().map(fetch).collect::<Result<Vec<_>, _>>()?;
        unpack_watched(&files, &folder, watcher)?;
        // An archive that stays costs only space.
        files.iter().for_each(|file| drop(std::fs::remove_file(file)));
        Ok(folder)
    }
}
