"""Measure the seen method beside the grounded method, the paper's and SpLiCE's.

SETS holds `coco`, `waste`, `steel` and `birds`, each as {train,test}/CLASS. Beside them are
`coco-scenes/`, `coco-things.txt`, and `coco-truth.json`, which gives each picture's things as
{"thing": NAME, "box": [left, top, right, bottom]} from 0 to 1.
docs/method.md says how they are drawn.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from sklearn.linear_model import LogisticRegressionCV

from support import coco_truth, common, painting, splice, timing

PLAIN_PICTURES = 200
SPARSITY = 10


class Bench:
    with_splice = True

    def __init__(self, sets: Path, encoder: str, out: Path) -> None:
        self.sets, self.encoder, self.out = sets, ("--encoder", encoder), out
        self.things = common.read_list(sets / "coco-things.txt")
        coco = ["--images", sets / "coco"]
        self.rows: dict[str, list[object]] = {
            "coco-general": [*coco, "--set", f"concepts.add={json.dumps(self.things)}"],
            "coco-things": [*coco, "--concepts", sets / "coco-things.txt"],
            **{name: ["--images", sets / name] for name in ("waste", "steel", "birds")},
            "cifar10": ["--config", "cifar10.toml"],
        }

    def run(self, name: str, *arguments: object) -> Any:
        common.explain(*arguments, *self.encoder, "--out", self.out / name)
        return json.loads((self.out / name / "metrics.json").read_text())

    def variant(self, row: str, setting: str) -> Any:
        quick = ["--set", setting, "--set", "report.baselines=false"]
        return self.run(f"{row}-{setting}", *self.rows[row], *quick)

    def named(self, run: str, pictures: Path) -> coco_truth.Named:
        lines = common.explain("predict", "--json", "--model", self.out / run, pictures)
        return {
            Path(why["image"]).name: {
                part["text"]: part["point"] for part in why["concepts"] if part["coefficient"] > 0
            }
            for why in map(json.loads, lines.splitlines())
        }

    def labelled(self, row: str, split: str) -> tuple[np.ndarray, list[Any]]:
        if row == "cifar10":
            images, numbers = common.sample_split(split)
            labels = [str(number) for number in numbers]
            folder = common.save_images(images, self.out / f"cifar10-{split}")
        else:
            folder = self.sets / row.split("-")[0] / split
            labels = [path.parent.name for path in sorted(folder.glob("*/*"))]
        return common.embed(self.out, *self.encoder, "--images", folder), labels

    def splice_codes(self, row: str, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """With the words that the seen run had."""
        with safe_open(self.out / row / "model.safetensors", "np") as file:
            words = json.loads(file.metadata()["explain"])["concepts"][
                : file.get_slice("priors").get_shape()[0]
            ]
        (self.out / "words.txt").write_text("\n".join(words))
        atoms = common.embed(self.out, *self.encoder, "--texts", self.out / "words.txt")
        return splice.code(atoms, self.labelled(row, "train")[0], rows, SPARSITY), words

    def splice_accuracy(self, row: str) -> float:
        (train, labels), (test, truth) = (self.labelled(row, split) for split in ("train", "test"))
        codes, _ = self.splice_codes(row, np.concatenate([train, test]))
        classifier = LogisticRegressionCV(Cs=[10, 100, 1000], cv=3, max_iter=500)
        return float(classifier.fit(codes[: len(train)], labels).score(codes[len(train) :], truth))

    def accuracy(self) -> None:
        print("row: seen, grounded, paper, SpLiCE, probe | words carry, unanchored, with a word")
        for row, arguments in self.rows.items():
            metrics, unanchored = self.run(row, *arguments), self.variant(row, "seen.anchor=0")
            figures = [
                metrics["methods"][name]["accuracy"] for name in ("seen", "grounded", "paper")
            ]
            figures += [
                self.splice_accuracy(row) if self.with_splice else np.nan,
                metrics["linear_probe_accuracy"],
            ]
            shares = [metrics["named_share"], unanchored["named_share"], metrics["with_a_word"]]
            cells = [
                " ".join(f"{100 * value:5.1f}" for value in values) for values in (figures, shares)
            ]
            print(f"{row:13}", " | ".join(cells), flush=True)

    def truth(self) -> None:
        truth, listed = coco_truth.read(self.sets), set(self.things)
        folders = [self.sets / "coco/test", self.sets / "coco-scenes"]
        print("list, method: named things that are there, large things named, peaks on their thing")
        for row in ("coco-general", "coco-things"):
            self.run(row, *self.rows[row])
            for method in ("seen", "grounded", "paper", "SpLiCE")[: 4 if self.with_splice else 3]:
                if method in ("grounded", "paper"):
                    self.variant(row, f"coding.method={method}")
                named: coco_truth.Named = {}
                for folder in folders:
                    if method == "SpLiCE":
                        rows = common.embed(self.out, *self.encoder, "--images", folder)
                        codes, words = self.splice_codes(row, rows)
                        for path, code in zip(sorted(folder.rglob("*.jpg")), codes, strict=True):
                            named[path.name] = {words[at]: None for at in np.flatnonzero(code)}
                    else:
                        named |= self.named(
                            row if method == "seen" else f"{row}-coding.method={method}", folder
                        )
                report(f"{row}, {method}", coco_truth.score(named, truth, listed))
        with tempfile.TemporaryDirectory() as scratch:
            plain = Path(scratch) / "plain"
            pasted = coco_truth.paste_on_grey(self.sets, truth, plain, PLAIN_PICTURES)
            named = self.named("coco-things", plain)
        report(
            "plain backgrounds, seen", coco_truth.score(named, pasted, listed, skip_subject=False)
        )

    def nonsense(self) -> None:
        listed = common.ROOT / "scripts/benchmarks/foods_and_toys.txt"
        metrics = self.run("nonsense", *self.rows["steel"], "--concepts", listed)
        lines = (self.out / "nonsense/explanations.jsonl").read_text().splitlines()
        words = sum(part["kind"] == "word" for why in lines for part in json.loads(why)["concepts"])
        print(f"steel, foods and toys: {words / len(lines):.3f} words a picture")
        print(*metrics["warnings"], sep="\n")

    def painting(self) -> None:
        print("row: the logit lost by painting the fifth that pushes most, and a random fifth")
        for row in ("coco-general", "birds", "waste"):
            self.run(row, *self.rows[row])
            most, random = painting.losses(self.out / row, self.out / "painted")
            print(f"{row:13} {most:.2f} {random:.2f}: {most / random:.1f} times", flush=True)

    def cost(self) -> None:
        photographs = common.draw_photographs(self.sets / "coco-scenes", 60)
        call = [*self.encoder, "--no-cache", "--images", *photographs]
        timers = {
            "without regions": timing.timed(lambda: common.embed(self.out, *call)),
            "ours, with regions": timing.timed(
                lambda: common.embed(self.out, *call, "--regions", self.out / "regions.npy")
            ),
        }
        timing.race("pictures", timers, len(photographs), rounds=5)


def report(title: str, score: coco_truth.Score) -> None:
    pairs = [
        (score.there, score.named),
        (score.large_named, score.large),
        (score.peaks_on_thing, score.peaks),
    ]
    cells = [f"{part / whole:6.1%} of {whole:<5}" if whole else "" for part, whole in pairs]
    print(f"{title:26}", *cells, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--out", type=Path, default=Path("runs/bench-seen"))
    parser.add_argument("--no-splice", action="store_true", help="leave out the slowest peer")
    parts = ["accuracy", "truth", "nonsense", "painting", "cost"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.sets.resolve(), arguments.encoder, arguments.out)
    bench.with_splice = not arguments.no_splice
    for part in arguments.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
