"""Sets runs up, and reads their files, from which the tests compute what a page should show."""

import json
import tomllib

from safetensors import safe_open

from support.common import ROOT, TINY_ENCODER, read_explanations, read_metrics

# Words mean nothing to the tiny encoder, so a run lists them only if it takes them on trust.
TRUST_WORDS = ["--set=seen.screen_words=false", "--set=seen.test_words=false"]


def seen_options(home):
    """Write six words to `concepts.txt`, and return the options of a `seen` run that uses them."""
    words = ["a bottle cap", "fur", "a long ridge of jagged snowy peaks", "glass", "wheels", "sand"]
    (home / "concepts.txt").write_text("\n".join(words))

    calibration = ROOT / "crates/explain/tests/frozen/v2/calibration.safetensors"
    settings = [f"--set=seen.calibration={calibration}", "--set=seen.threshold=0.1"]
    return ["--concepts", home / "concepts.txt", "--encoder", TINY_ENCODER, *settings]


class Run:
    """The model, the metrics and the test pictures' explanations in a run's folder."""

    def __init__(self, folder):
        self.folder = folder
        self.explanations = read_explanations(folder)
        self.metrics = read_metrics(folder)

        with safe_open(folder / "model.safetensors", "np") as file:
            header = json.loads(file.metadata()["explain"])
            self.concepts = header["concepts"]
            self.classes = header["classes"]
            self.atoms = file.get_tensor("atoms")
            self.weights = file.get_tensor("weights")
            self.bias = file.get_tensor("bias")
            self.mean = file.get_tensor("image_mean")

    def code(self, explanation):
        """Return an explanation's sparse code, as a map from an atom's index to its coefficient."""
        return {
            self.concepts.index(concept["text"]): concept["coefficient"]
            for concept in explanation["concepts"]
        }

    def logits(self, code):
        """Apply the linear classifier to a sparse code."""
        return self.bias + sum(value * self.weights[atom] for atom, value in code.items())

    def where(self, condition):
        """Return the indices of the test pictures whose explanations meet a condition."""
        return [
            index for index, explanation in enumerate(self.explanations) if condition(explanation)
        ]

    def longest(self):
        """Return the index of the test picture that is explained with the most concepts."""
        lengths = [len(explanation["concepts"]) for explanation in self.explanations]
        return lengths.index(max(lengths))


def is_wrong(explanation):
    return explanation["label"] != explanation["prediction"]


def config_of(folder):
    return tomllib.loads((folder / "config.toml").read_text())


def new_names_beside(small_run):
    """Return the names that have appeared next to the `small_run` fixture's own files."""
    names = {path.name for path in small_run.folder.parent.iterdir()}
    return names - {"set", "run", "concepts.txt"}
