"""The explaining image classifier, as a scikit-learn estimator."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _native
from ._encoder import Encoder
from ._explanation import Explanation
from ._fixes import Fixes, fixes_section
from ._pictures import Picture, Source, are_pictures, as_iterable, to_source
from ._targets import is_multi_label, read_targets


class _Dictionary(NamedTuple):
    """The words that explanations draw on, with a row of `embeddings` for each."""

    texts: list[str]
    embeddings: NDArray[np.float32]


class _Explained(NamedTuple):
    """The explanations of some samples, and their pictures unless they were embeddings."""

    explanations: _native.Explanations
    sources: list[Source]


class ConceptClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Classifies each picture from a few concepts, with the same training as `explain run`.

    Every method takes paths, PIL images or embeddings as `X`. Trained on pictures, the classifier
    uses the seen method if the encoder allows it: it names only the words that it finds in some
    region of a picture. It then refuses embeddings that come without their regions. Trained on
    embeddings, it names the words that the picture as a whole resembles.

    Parameters
    ----------
    concepts : sequence of str, optional
        The words that explanations may use. Without them, `X` must be rows of numbers, and each
        feature gives two concepts, such as "high x0" and "low x0".
    concept_embeddings : array of shape (n_concepts, n_features), optional
        An embedding for each of `concepts`. By default, `encoder` makes them.
    encoder : Encoder, optional
        Embeds the pictures and the concepts. A saved model records which encoder it was.
    method : {"seen", "grounded", "paper", "ip"}, optional
        How a picture is turned into concepts. The default is "seen" wherever that can be used,
        and otherwise "grounded". "ip" is Information Pursuit, which asks one question after another
        about the taught signs, or about likenesses to the words if nothing is taught.
    rule : {"ip-omp", "omp", "mp"}
        How the next concept is chosen, as in `SparseCoder`.
    sparsity : int
        The largest number of concepts in an explanation.
    tolerance : float, optional
        An explanation also ends once the norm of what it leaves unexplained is this small. With
        "ip", the questions end once all other classes together are less likely than this.
    subject : str or sequence of str, optional
        What each picture is cropped to: words such as "a bird", "whole" for no crop, or "auto"
        (the default) to decide from the training pictures.
    concept_examples : path, optional
        A folder that teaches concepts by example, with subfolders such as "rust" and "not rust".
    only_taught : bool
        Whether to predict from the taught concepts alone, without words or patterns.
    fixes : mapping or path, optional
        Marks to ignore, and training pictures to relabel or leave out. Give a run that
        `explain fix` wrote, its config file, or a mapping like the config's `[fixes]` section:
        `{"relabel": {"a.jpg": "cat"}, "leave_out": ["b.jpg"]}`. A picture without a path is named
        by its row in the `X` that `fit` receives, as in "#7". Cross-validation changes those rows.
    grounding, seen : mapping, optional
        Keys of the config's sections `[grounding]` and `[seen]`.
    l2 : float, optional
        The strength of the regularisation. By default, it is chosen on held-out pictures.
    balance : bool
        Whether every class counts equally, however few pictures it has. The classifier then finds
        more of a rare class. Its probabilities stay calibrated, so `predict` may give a class that
        is not the likeliest.
    seed : int
        The seed of every random choice.

    Attributes
    ----------
    classes_ : array
        The classes in sorted order, or the names of the labels of a multi-label model.
        With exactly two labels it is `[[0, 1], [0, 1]]`, because scikit-learn's scorers would
        take two names for the two classes of a binary problem.
    label_names_ : array or None
        The names of the labels of a multi-label model, however many there are.
    concepts_ : list of str
        The words, followed by any taught concepts, and then by patterns or further answers.
    n_features_in_ : int
        The length of an embedding.
    """

    # With metadata routing enabled, searches and pipelines pass these to `fit` without being asked.
    __metadata_request__fit = {"groups": True, "label_names": True, "concept_columns": True}

    # `fit` and `load` set these.
    label_names_: NDArray[Any] | None
    _model: _native.Model
    _encoder: Encoder | None

    def __init__(
        self,
        concepts: Sequence[str] | None = None,
        concept_embeddings: ArrayLike | None = None,
        *,
        encoder: Encoder | None = None,
        method: str | None = None,
        rule: str = "ip-omp",
        sparsity: int = 10,
        tolerance: float | None = None,
        subject: str | Sequence[str] | None = None,
        concept_examples: str | os.PathLike[str] | None = None,
        only_taught: bool = False,
        fixes: Fixes | None = None,
        grounding: Mapping[str, float | bool] | None = None,
        seen: Mapping[str, Any] | None = None,
        l2: float | None = None,
        balance: bool = False,
        seed: int = 0,
    ) -> None:
        self.concepts = concepts
        self.concept_embeddings = concept_embeddings
        self.encoder = encoder
        self.method = method
        self.rule = rule
        self.sparsity = sparsity
        self.tolerance = tolerance
        self.subject = subject
        self.concept_examples = concept_examples
        self.only_taught = only_taught
        self.fixes = fixes
        self.grounding = grounding
        self.seen = seen
        self.l2 = l2
        self.balance = balance
        self.seed = seed

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        label_names: Sequence[str] | None = None,
        concept_columns: Any = None,
    ) -> ConceptClassifier:
        """Train on pictures, or on their embeddings.

        Parameters
        ----------
        X : paths, PIL images, or array of shape (n_pictures, n_features)
            The training pictures. Embeddings are scaled to unit norm.
        y : array of shape (n_pictures,) or (n_pictures, n_labels)
            Each picture's class. For a multi-label model, it is a column of 0 and 1 per label.
        groups : array of shape (n_pictures,), optional
            Pictures with the same value, such as one patient's, stay on the same side whenever
            training holds pictures out for validation. Values are compared as in `number_groups`.
        label_names : sequence of str, optional
            The name of each column of `y`. By default, these are a data frame's column names.
            The names matter, because a label is judged by the regions that look like its name.
        concept_columns : data frame, dict or structured array, optional
            Concepts to teach. Each column is named for a concept, and has 1 for each picture that
            shows it, 0 for each that does not, and NaN or None where that is not known. A column of
            strings is a sign, whose values exclude each other.
        """
        if label_names is None:
            label_names = getattr(y, "columns", None)

        samples: list[Source] | NDArray[np.float32]
        if are_pictures(X):
            sources = self._training_sources(X)
            samples = sources
        else:
            sources = []
            samples, y = validate_data(self, X, y, dtype=np.float32, multi_output=is_multi_label(y))

        targets = read_targets(y, groups, label_names, concept_columns)
        dictionary = self._dictionary()
        config = json.dumps(self._config(sources), default=_to_json_value)
        encoder = self.encoder._native if self.encoder else None

        model = _native.Model.fit(
            samples, targets, dictionary.texts, dictionary.embeddings, config, encoder
        )
        self._set_model(model, targets.classes, self.encoder)
        return self

    def fit_images(
        self,
        pictures: Iterable[Picture],
        y: ArrayLike,
        groups: ArrayLike | None = None,
        label_names: Sequence[str] | None = None,
        concept_columns: Any = None,
    ) -> ConceptClassifier:
        """Do as `fit` does, but accept only paths or PIL images."""
        return self.fit(_only_pictures(pictures), y, groups, label_names, concept_columns)

    def predict(self, X: Any, regions: ArrayLike | None = None) -> NDArray[Any]:
        """Return each picture's class, or a column of 0 and 1 for each label.

        The class is the likeliest one, unless the model was trained with `balance`. Each label has
        its own threshold, so it may be given at a probability below 0.5.
        """
        check_is_fitted(self, "classes_")
        if self.label_names_ is not None:
            given = self._explain(X, regions).explanations.given_labels()
            return np.array(given, int).reshape(-1, len(self.label_names_))

        predictions = self._explain(X, regions).explanations.predictions()
        index_by_name = {str(name): index for index, name in enumerate(self.classes_)}
        return np.asarray(self.classes_[[index_by_name[name] for name in predictions]])

    def predict_images(self, pictures: Picture | Iterable[Picture]) -> NDArray[Any]:
        """Do as `predict` does, but accept only paths or PIL images."""
        return self.predict(_only_pictures(pictures))

    def predict_proba(self, X: Any, regions: ArrayLike | None = None) -> NDArray[np.float32]:
        """Return calibrated probabilities, with a column for each class or label."""
        rows = self._explain(X, regions).explanations.probabilities()
        probabilities = np.array(rows, np.float32).reshape(-1, len(self._column_order))
        return probabilities[:, self._column_order]

    def explain(
        self, X: Any, regions: ArrayLike | None = None, *, check: bool = False
    ) -> list[Explanation]:
        """Return an explanation for each picture.

        If `X` holds embeddings, `regions` is the array that `explain embed --regions` wrote for
        them. Only a model of the seen method needs it.

        With `check`, each word is painted over and gets a `fall`. That takes pictures.
        """
        explained = self._explain(X, regions, "checked" if check else "tested")
        objects = json.loads(explained.explanations.json())

        return [
            Explanation._from_json(parsed, source, self._model)
            for parsed, source in zip_longest(objects, explained.sources)
        ]

    def explain_images(
        self, pictures: Picture | Iterable[Picture], *, check: bool = False
    ) -> list[Explanation]:
        """Do as `explain` does, but accept only paths or PIL images."""
        return self.explain(_only_pictures(pictures), check=check)

    def transform(self, X: Any, regions: ArrayLike | None = None) -> NDArray[np.float32]:
        """Return a table with a row per picture, and a column for each of `concepts_`.

        A word or a pattern has the coefficient that the classifier is given, which is 0 for most. A
        word has all of it here, whether or not it has earned the credit. A taught concept has the
        probability that it is present.
        """
        rows = self._explain(X, regions).explanations.codes()
        return np.array(rows, np.float32).reshape(-1, len(self.concepts_))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the names of the columns of `transform`, which are `concepts_`.

        As in scikit-learn, `input_features` is only checked against what `fit` was given.
        """
        check_is_fitted(self, "classes_")

        if input_features is not None:
            given = np.asarray(input_features, dtype=object)
            if not np.array_equal(given, getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to the number of features "
                    f"({self.n_features_in_}), and not {len(given)}"
                )

        return np.asarray(self.concepts_, dtype=object)

    def name_pattern(self, number: int, name: str) -> ConceptClassifier:
        """Name a pattern. Explanations say that the name is a user's, and `save` keeps it."""
        check_is_fitted(self, "classes_")
        self._model = self._model.with_pattern_name(number, name)
        self.concepts_ = self._model.concepts()
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` and `explain predict --model` take."""
        check_is_fitted(self, "classes_")
        self._model.save(path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], encoder: str | os.PathLike[str] | None = None
    ) -> ConceptClassifier:
        """Open a run's folder or a saved model, for predicting. Its classes are texts.

        `encoder` is a hub id or a folder that holds the model's encoder, if that has moved.
        """
        model = _native.Model.load(path)
        classes = np.array(model.labels() or model.classes())

        opened_encoder = None
        if encoder is not None:
            opened_encoder = Encoder._from_native(model.open_encoder(os.fspath(encoder)))

        classifier = cls()
        classifier._set_model(model, classes, opened_encoder)
        return classifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _training_sources(self, pictures: Picture | Iterable[Picture]) -> list[Source]:
        """Check that the classifier can train on pictures, and convert them."""
        if self.encoder is None or self.concepts is None:
            raise ValueError("pictures need concepts, and an encoder such as Encoder()")

        # An earlier fit on a data frame may have left its column names behind.
        if hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

        return [to_source(picture) for picture in as_iterable(pictures)]

    def _config(self, sources: Sequence[Source]) -> dict[str, Any]:
        """Arrange the parameters as the sections and keys of a config file."""
        seen = dict(self.seen or {})
        if self.subject is not None:
            is_one_text = isinstance(self.subject, str)
            seen["subject"] = self.subject if is_one_text else ",".join(self.subject)

        return {
            "seed": self.seed,
            "concepts": {"examples": self.concept_examples, "only_taught": self.only_taught},
            "coding": {
                "method": self.method,
                "rule": self.rule,
                "sparsity": self.sparsity,
                "tolerance": self.tolerance,
            },
            "seen": seen,
            "grounding": dict(self.grounding or {}),
            "classifier": {"l2": self.l2, "balance": self.balance},
            "fixes": {} if self.fixes is None else fixes_section(self.fixes, sources),
        }

    def _dictionary(self) -> _Dictionary:
        """Return the concepts with their embeddings, from whichever parameters give them."""
        if isinstance(self.concepts, str):
            raise TypeError("concepts must be a list of texts, not one text or a path")

        if self.concepts is None:
            if self.concept_embeddings is not None:
                raise ValueError("concept_embeddings needs concepts, with a text for each row")
            return self._dictionary_of_features()

        if self.concept_embeddings is not None:
            embeddings = check_array(self.concept_embeddings, dtype=np.float32)
        elif self.encoder is not None:
            embeddings = self.encoder.texts(self.concepts)
        else:
            raise ValueError("concepts needs concept_embeddings, or an encoder to embed them")

        return _Dictionary(list(self.concepts), embeddings)

    def _dictionary_of_features(self) -> _Dictionary:
        """Make a concept of each direction along each feature's axis."""
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        features = getattr(self, "feature_names_in_", numbered)

        texts = [f"{side} {feature}" for side in ("high", "low") for feature in features]
        axes = np.eye(self.n_features_in_, dtype=np.float32)
        return _Dictionary(texts, np.concatenate([axes, -axes]))

    def _set_model(
        self, model: _native.Model, classes: NDArray[Any], encoder: Encoder | None
    ) -> None:
        """Set the fitted attributes. `classes` are the classes or labels, in the model's order."""
        self._model = model
        self._encoder = encoder
        self.concepts_ = model.concepts()
        self.n_features_in_ = model.dimensions()

        if model.labels() is None:
            # scikit-learn's metrics expect the columns of `predict_proba` in sorted order.
            self._column_order = np.argsort(classes, kind="stable")
            self.classes_ = classes[self._column_order]
            self.label_names_ = None
        else:
            # Scorers take any two values in `classes_` for a binary problem, and would then keep
            # only one label's column. A row of possible answers per label tells them otherwise.
            self._column_order = np.arange(len(classes))
            self.classes_ = np.array([[0, 1], [0, 1]]) if len(classes) == 2 else classes
            self.label_names_ = classes

    def _explain(self, X: Any, regions: ArrayLike | None, scrutiny: str = "untested") -> _Explained:
        """Explain pictures or embeddings. Every prediction is read from these explanations.

        Testing the words takes the encoder's time, so only `explain` asks for that `scrutiny`.
        """
        check_is_fitted(self, "classes_")

        if are_pictures(X):
            if self._encoder is None:
                self._encoder = Encoder._from_native(self._model.open_encoder(None))

            sources = [to_source(picture) for picture in as_iterable(X)]
            encoder = self._encoder._native
            explanations = self._model.explain_pictures(encoder, sources, scrutiny)
            return _Explained(explanations, sources)

        rows = np.asarray(validate_data(self, X, dtype=np.float32, reset=False))
        region_rows = None if regions is None else np.asarray(regions, np.uint8)
        explanations = self._model.explain_embeddings(rows, region_rows, scrutiny)
        return _Explained(explanations, sources=[])


def _only_pictures(pictures: Picture | Iterable[Picture]) -> Iterable[Picture]:
    """Return an iterator, because the other methods never take an iterator for embeddings."""
    return iter(as_iterable(pictures))


def _to_json_value(value: object) -> object:
    """Convert the parameters that `json` does not know: paths, and a grid search's NumPy values."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()

    raise TypeError(f"a setting cannot be a {type(value).__name__}")
