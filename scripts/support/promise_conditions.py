"""The conditions under which the promises are tested, and the data that each one draws.

A pool of labelled embeddings stands for the whole world. A trial trains on a random part of it, so
all the rest is known, and tells whether a promise was true.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

# Recall is promised for this class, since it is the hardest of CIFAR-10. It is also the rare one.
WATCHED_CLASS = "cat"

# These overlapping sets of CIFAR-10's classes are the labels of the multi-label task.
LABEL_SETS = {
    WATCHED_CLASS: [WATCHED_CLASS],
    "mammal": ["cat", "deer", "dog", "horse"],
    "flies": ["airplane", "bird"],
    "has wheels": ["automobile", "truck"],
}


class Task(Enum):
    """What a model must say about a picture."""

    CLASSES = auto()
    SEVERAL_LABELS = auto()
    # Whether it is of the watched class, which is thinned out until it is rare.
    RARE_CLASS = auto()


class Fix(Enum):
    """What the user does with every training picture whose label the audit doubts."""

    RELABEL = auto()
    LEAVE_OUT = auto()
    # The user looks at each one, writes its true label into the data, and trains with no fixes.
    CORRECT_THE_DATA = auto()


@dataclass(frozen=True)
class Design:
    """How a trial's data are drawn, and how its first model is trained."""

    name: str
    task: Task = Task.CLASSES
    # The pool is cut into this many clusters by k-means, which are declared as groups. The pictures
    # of a cluster look alike and tend to fail together, as those of one patient do.
    clusters: int | None = None
    # These shares of the pictures, or of the clusters, go into the training and the test split.
    train_share: float = 0.3
    test_share: float = 0.1
    # Each picture appears this many times in its split, and the program is not told so.
    repeats: int = 1
    # Every row gets Gaussian noise with this standard deviation in each dimension.
    noise: float = 0.0
    # This share of the watched class is kept.
    watched_share: float = 1.0
    # This share of the training pictures gets another class at random. All other labels are true.
    wrong_share: float = 0.0
    # With folds, the run has no test split.
    folds: int | None = None
    balance: bool = False


@dataclass(frozen=True)
class Condition:
    """A row of the benchmark's tables."""

    name: str
    design: Design
    fix: Fix | None = None


PLAIN = Design("plain")
COPIES = Design("copies", train_share=0.1, test_share=0.025, repeats=4, noise=0.002)
RARE = Design("rare", Task.RARE_CLASS, watched_share=0.3)
WRONG = Design("wrong", wrong_share=0.1)

CONDITIONS = [
    Condition("plain", PLAIN),
    Condition("copies", COPIES),
    Condition("groups", Design("groups", clusters=250, train_share=0.4)),
    Condition("few groups", Design("few-groups", clusters=40, train_share=0.45)),
    Condition("folds", Design("folds", train_share=0.2, folds=5)),
    Condition("several labels", Design("several-labels", Task.SEVERAL_LABELS)),
    Condition("rare class", RARE),
    Condition("rare class, balanced", replace(RARE, name="balanced", balance=True)),
    Condition("true labels, relabelled", PLAIN, Fix.RELABEL),
    Condition("wrong labels, relabelled", WRONG, Fix.RELABEL),
    Condition("wrong labels, left out", WRONG, Fix.LEAVE_OUT),
    Condition("wrong labels, checked", WRONG, Fix.CORRECT_THE_DATA),
]


@dataclass(frozen=True, eq=False)
class Pool:
    """All the labelled embeddings, with the files of their concepts."""

    embeddings: np.ndarray
    # This has the index of each picture's class.
    classes: np.ndarray
    class_names: list[str]
    concept_list: Path
    concept_embeddings: Path

    @classmethod
    def read(cls, folder: Path, concept_list: Path) -> "Pool":
        """Read a folder of ready embeddings, and join its two splits."""
        splits = ("train", "test")
        return cls(
            embeddings=np.concatenate([np.load(folder / f"{split}.npy") for split in splits]),
            classes=np.concatenate([np.load(folder / f"{split}_labels.npy") for split in splits]),
            class_names=(folder / "classes.txt").read_text().splitlines(),
            concept_list=concept_list.resolve(),
            concept_embeddings=(folder / "concepts.npy").resolve(),
        )

    def is_among(self, names: list[str]) -> np.ndarray:
        """Say for each picture whether its class is one of these."""
        return np.isin(self.classes, [self.class_names.index(name) for name in names])


@cache
def cluster(pool: Pool, count: int) -> np.ndarray:
    """Return each picture's cluster."""
    return np.asarray(KMeans(count, n_init=1, random_state=0).fit_predict(pool.embeddings))


class World:
    """The pool as one design sees it. Pictures are passed around as their rows in the pool."""

    def __init__(self, pool: Pool, design: Design, rng: np.random.Generator) -> None:
        self.pool = pool
        self.design = design
        self.is_watched = pool.is_among([WATCHED_CLASS])

        is_kept = rng.random(len(pool.classes)) < design.watched_share
        self.rows = np.flatnonzero(is_kept | ~self.is_watched)

        # Without clusters, each picture is a group of its own.
        self.groups = np.arange(len(pool.classes))
        if design.clusters:
            self.groups = cluster(pool, design.clusters)

        self.names = pool.class_names
        self.labels = pool.classes
        if design.task is Task.SEVERAL_LABELS:
            self.names = list(LABEL_SETS)
            columns = [pool.is_among(names) for names in LABEL_SETS.values()]
            self.labels = np.stack(columns, axis=1).astype(np.int64)
        elif design.task is Task.RARE_CLASS:
            self.names = ["other", WATCHED_CLASS]
            self.labels = self.is_watched.astype(np.int64)

    def draw(self, rows: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """Draw whole groups from among these rows, as many as that share of the world's groups."""
        count = round(share * len(np.unique(self.groups[self.rows])))
        chosen = rng.permutation(np.unique(self.groups[rows]))[:count]
        return np.asarray(rows[np.isin(self.groups[rows], chosen)])

    def draw_test(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a test split from among these rows, with its repeats."""
        return self.draw(rows, self.design.test_share, rng).repeat(self.design.repeats)

    def training_labels(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return these pictures' labels, with the design's share of wrong ones."""
        labels = np.array(self.labels[rows])
        wrong = rng.permutation(len(rows))[: round(self.design.wrong_share * len(rows))]
        if len(wrong) > 0:
            shifts = rng.integers(1, len(self.names), size=len(wrong))
            labels[wrong] = (labels[wrong] + shifts) % len(self.names)

        return labels

    def write(self, folder: Path, splits: dict[str, np.ndarray], rng: np.random.Generator) -> Path:
        """Write the rows of each split with their true labels, and return their config."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "classes.txt").write_text("\n".join(self.names))
        lines = ["[data]", 'kind = "npy"', 'classes = "classes.txt"']

        for split, rows in splits.items():
            embeddings = self.pool.embeddings[rows]
            if self.design.noise:
                embeddings += rng.standard_normal(embeddings.shape, np.float32) * self.design.noise

            np.save(folder / f"{split}.npy", embeddings)
            np.save(folder / f"{split}_labels.npy", self.labels[rows])
            lines += [f'{split} = "{split}.npy"', f'{split}_labels = "{split}_labels.npy"']

            if self.design.clusters:
                np.savetxt(folder / f"{split}_groups.txt", self.groups[rows], "%d")
                lines.append(f'{split}_groups = "{split}_groups.txt"')

        lines += ["[concepts]", f"file = '{self.pool.concept_list}'"]
        lines += [f"embeddings = '{self.pool.concept_embeddings}'"]
        lines += ["[report]", "baselines = false"]

        config = folder / "data.toml"
        config.write_text("\n".join(lines))
        return config
