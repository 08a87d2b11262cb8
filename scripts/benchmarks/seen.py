"""Measure the seen method beside the grounded method, the paper's and SpLiCE's.

SETS holds `coco`, `waste`, `steel` and `birds`, each as {train,test}/CLASS. Beside them are
`coco-scenes/`, `coco-things.txt`, and `coco-truth.json`, which gives each picture's things as
{"thing": NAME, "box": [left, top, right, bottom]} from 0 to 1.
docs/method.md says how they are drawn.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from safetensors import safe_open
from sklearn.linear_model import LogisticRegressionCV

from support import coco_truth, common, credit, painting, splice, timing

PLAIN_PICTURES = 200
SPARSITY = 10

# Each part is a method of `Bench`.
PARTS = ["accuracy", "credit", "truth", "nonsense", "painting", "cost"]


@dataclass(frozen=True)
class Split:
    """The embeddings of a split's pictures, and their classes."""

    embeddings: np.ndarray
    labels: list[str]


def format_percentages(shares: list[float]) -> str:
    return " ".join(f"{100 * share:5.1f}" for share in shares)


def format_share(part: int, whole: int) -> str:
    return f"{part / whole:6.1%} of {whole:<5}" if whole else ""


def print_score(title: str, score: coco_truth.Score) -> None:
    print(
        f"{title:26}",
        format_share(score.named_and_present, score.named),
        format_share(score.large_and_named, score.large),
        format_share(score.peaks_on_thing, score.peaks),
        flush=True,
    )


def named_by_run(run: Path, folders: list[Path]) -> coco_truth.Named:
    """Return the concepts with a positive coefficient in each picture, each with its peak."""
    named: coco_truth.Named = {}
    for folder in folders:
        for explanation in common.predict(run, folder):
            named[Path(explanation["image"]).name] = {
                concept["text"]: concept["point"]
                for concept in explanation["concepts"]
                if concept["coefficient"] > 0
            }

    return named


def words_of(run: Path) -> list[str]:
    """Return a seen run's words, without the learnt patterns that follow them."""
    with safe_open(run / "model.safetensors", "np") as file:
        concepts: list[str] = json.loads(file.metadata()["explain"])["concepts"]
        # Only a word has a prior.
        word_count = file.get_slice("priors").get_shape()[0]

    return concepts[:word_count]


class Bench:
    """The measurements of one encoder. A task is a dataset with a choice of concepts."""

    def __init__(self, sets: Path, encoder: str, out: Path, with_splice: bool) -> None:
        self.sets = sets
        self.encoder = encoder
        self.out = out
        self.with_splice = with_splice
        self.things = common.read_list(sets / "coco-things.txt")

        coco = ["--images", sets / "coco"]
        self.task_options: dict[str, list[object]] = {
            "coco": coco,
            "coco-general": [*coco, "--set", f"concepts.add={json.dumps(self.things)}"],
            "coco-things": [*coco, "--concepts", sets / "coco-things.txt"],
            "waste": ["--images", sets / "waste"],
            "steel": ["--images", sets / "steel"],
            "birds": ["--images", sets / "birds"],
            "cifar10": ["--config", "cifar10.toml"],
        }

    def embed(self, *options: object) -> np.ndarray:
        return common.embed(self.out, "--encoder", self.encoder, *options)

    def train(self, task: str, *options: object, name: str | None = None) -> Path:
        """Train on a task, and return the run's folder, which has the task's name by default."""
        run = self.out / (name or task)
        common.explain(*self.task_options[task], *options, "--encoder", self.encoder, "--out", run)
        return run

    def train_variant(self, task: str, setting: str) -> Path:
        """Train with one KEY=VALUE setting changed, and skip the baselines to save time."""
        options = ["--set", setting, "--set", "report.baselines=false"]
        return self.train(task, *options, name=f"{task}-{setting}")

    def embed_split(self, task: str, split: str) -> Split:
        """Embed the "train" or "test" pictures of a task."""
        if task == "cifar10":
            images, numbers = common.sample_split(split)
            labels = [str(number) for number in numbers]
            folder = common.save_images(images, self.out / f"cifar10-{split}")
        else:
            dataset = task.split("-")[0]
            folder = self.sets / dataset / split
            labels = [path.parent.name for path in sorted(folder.glob("*/*"))]

        return Split(self.embed("--images", folder), labels)

    def splice_codes(self, task: str, words: list[str], embeddings: np.ndarray) -> np.ndarray:
        """Code the embeddings with SpLiCE's method, centred on the task's training pictures."""
        (self.out / "words.txt").write_text("\n".join(words))
        atoms = self.embed("--texts", self.out / "words.txt")

        train = self.embed_split(task, "train")
        return splice.code(atoms, train.embeddings, embeddings, SPARSITY)

    def splice_accuracy(self, task: str, words: list[str]) -> float:
        """Fit a classifier to SpLiCE's codes, and return its accuracy on the test pictures."""
        train = self.embed_split(task, "train")
        test = self.embed_split(task, "test")

        codes = self.splice_codes(task, words, np.concatenate([train.embeddings, test.embeddings]))
        train_codes, test_codes = np.split(codes, [len(train.embeddings)])

        classifier = LogisticRegressionCV(Cs=[10, 100, 1000], cv=3, max_iter=500)
        classifier.fit(train_codes, train.labels)
        return float(classifier.score(test_codes, test.labels))

    def named_by_splice(self, task: str, words: list[str], folders: list[Path]) -> coco_truth.Named:
        """Return the words that SpLiCE's method uses for each picture. It gives them no peaks."""
        named: coco_truth.Named = {}
        for folder in folders:
            codes = self.splice_codes(task, words, self.embed("--images", folder))
            for path, code in zip(sorted(folder.rglob("*.jpg")), codes, strict=True):
                named[path.name] = {words[index]: None for index in np.flatnonzero(code)}

        return named

    def accuracy(self) -> None:
        """Print each method's accuracy on each task, and how much of it the words account for."""
        print("row: seen, grounded, paper, SpLiCE, probe | words, whole, with a word, earned")

        for task in ("coco", "waste", "steel", "birds", "cifar10"):
            run = self.train(task)
            metrics = common.read_metrics(run)

            accuracies = [
                metrics["methods"]["seen"]["accuracy"],
                metrics["methods"]["grounded"]["accuracy"],
                metrics["methods"]["paper"]["accuracy"],
                self.splice_accuracy(task, words_of(run)) if self.with_splice else np.nan,
                metrics["linear_probe_accuracy"],
            ]
            fields = ["named_share", "whole_share", "with_a_word", "earned_share"]
            shares = [np.nan if metrics[field] is None else metrics[field] for field in fields]
            print(
                f"{task:13} {format_percentages(accuracies)} | {format_percentages(shares)}",
                flush=True,
            )

    def credit(self) -> None:
        """Print how often the words' credit survives painting, with the test of it and without."""
        print("row: strong words, earned share, correlation of contribution and fall, words' share")

        for task in ("coco", "waste"):
            untested = self.train_variant(task, "seen.test_words=false")
            for title, run in (("tested", self.train(task)), ("untested", untested)):
                found = credit.measure(run, self.out / "painted")
                named_share = common.read_metrics(run)["named_share"]
                print(
                    f"{task:6}{title:9} {found.words:4} {found.earned_share:5.0%}",
                    f"{found.correlation:5.2f} {named_share:5.0%}",
                    flush=True,
                )

    def named_by_each_method(self, task: str) -> Iterator[tuple[str, coco_truth.Named]]:
        """Train each method in turn, and yield its name and what it names in COCO's pictures."""
        folders = [self.sets / "coco/test", self.sets / "coco-scenes"]

        seen_run = self.train(task)
        yield "seen", named_by_run(seen_run, folders)

        for method in ("grounded", "paper"):
            run = self.train_variant(task, f"coding.method={method}")
            yield method, named_by_run(run, folders)

        if self.with_splice:
            yield "SpLiCE", self.named_by_splice(task, words_of(seen_run), folders)

    def truth(self) -> None:
        """Print how often the things that each method names are there, by COCO's own labels."""
        truth = coco_truth.read(self.sets)
        listed = set(self.things)
        print("list, method: named things that are there, large things named, peaks on their thing")

        for task in ("coco-general", "coco-things"):
            for method, named in self.named_by_each_method(task):
                print_score(f"{task}, {method}", coco_truth.score(named, truth, listed))

        with tempfile.TemporaryDirectory() as scratch:
            plain = Path(scratch) / "plain"
            pasted = coco_truth.paste_on_grey(self.sets, truth, plain, PLAIN_PICTURES)
            named = named_by_run(self.out / "coco-things", [plain])

        score = coco_truth.score(named, pasted, listed, skip_subject=False)
        print_score("plain backgrounds, seen", score)

    def nonsense(self) -> None:
        """Offer only foods and toys for pictures of steel, where no word should be named."""
        concept_list = Path(__file__).with_name("foods_and_toys.txt")
        run = self.train("steel", "--concepts", concept_list, name="nonsense")

        word_counts = [
            sum(concept["kind"] == "word" for concept in explanation["concepts"])
            for explanation in common.read_explanations(run)
        ]
        print(f"steel, foods and toys: {np.mean(word_counts):.3f} words a picture")
        print(*common.read_metrics(run)["warnings"], sep="\n")

    def painting(self) -> None:
        """Print how much more it costs to hide what the heat maps point at than a random part."""
        print("row: the logit lost by painting the fifth that pushes most, and a random fifth")

        for task in ("coco", "birds", "waste"):
            losses = painting.losses(self.train(task), self.out / "painted")
            ratio = losses.top_fifth / losses.random_fifth
            print(
                f"{task:13} {losses.top_fifth:.2f} {losses.random_fifth:.2f}: {ratio:.1f} times",
                flush=True,
            )

    def cost(self) -> None:
        """Time embedding with and without the regions that the seen method needs."""
        photographs = common.draw_photographs(self.sets / "coco-scenes", 60)
        without_regions = partial(self.embed, "--no-cache", "--images", *photographs)
        with_regions = partial(without_regions, "--regions", self.out / "regions.npy")

        timers = {
            "without regions": timing.timed(without_regions),
            "ours, with regions": timing.timed(with_regions),
        }
        timing.race("pictures", timers, len(photographs), rounds=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--out", type=Path, default=Path("runs/bench-seen"))
    parser.add_argument("--no-splice", action="store_true", help="leave out the slowest peer")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()

    arguments.out.mkdir(parents=True, exist_ok=True)
    sets = arguments.sets.resolve()
    bench = Bench(sets, arguments.encoder, arguments.out, with_splice=not arguments.no_splice)

    for part in arguments.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
