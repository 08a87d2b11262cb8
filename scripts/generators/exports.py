"""Writes one set of labelled pictures in each format that people download or export.

Each writer follows its format's specification, and shares no code with the program's readers.
"""

import io
import json
import tarfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image


@dataclass(frozen=True)
class Example:
    stem: str
    label: str
    is_test: bool
    png: bytes

    @property
    def name(self) -> str:
        return f"{self.stem}.png"


@dataclass(frozen=True)
class Dialect:
    """The ways in which two saves of one text file can differ."""

    newline: str = "\n"
    start: str = ""
    separator: str = " "
    has_empty_rows: bool = False
    has_capitals: bool = False


@dataclass(frozen=True)
class Export:
    """A dataset, and the folder into which it is written."""

    folder: Path
    examples: Sequence[Example]
    dialect: Dialect = Dialect()

    @property
    def classes(self) -> list[str]:
        # The reverse order shows whether a reader really looks the numbers up.
        return sorted({example.label for example in self.examples}, reverse=True)

    def splits(self, train: str, test: str) -> Iterable[tuple[str, list[tuple[Example, int]]]]:
        """Yield each split's name, and its examples with their classes' numbers."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        for name, is_test in ((train, False), (test, True)):
            members = [example for example in self.examples if example.is_test == is_test]
            yield name, [(example, numbers[example.label]) for example in members]

    def put(self, name: str, content: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def put_lines(self, name: str, lines: Iterable[str]) -> None:
        dialect = self.dialect
        ending = dialect.newline * (2 if dialect.has_empty_rows else 1)
        text = dialect.start + "".join(line + ending for line in lines)

        stem, _, extension = name.rpartition(".")
        self.put(f"{stem}.{extension.upper()}" if dialect.has_capitals else name, text.encode())

    def put_json(self, name: str, value: object) -> None:
        self.put_lines(name, json.dumps(value, indent=0).splitlines())

    def line(self, *fields: object) -> str:
        return self.dialect.separator.join(str(field) for field in fields)


def voc(export: Export) -> None:
    for split, members in export.splits("train", "val"):
        export.put_lines(f"ImageSets/Main/{split}.txt", [example.stem for example, _ in members])

        for example, _ in members:
            export.put(f"JPEGImages/{example.name}", example.png)
            part = "<part><name>head</name></part>"
            thing = f"<object><name>{escape(example.label)}</name>{part}</object>"
            lines = ["<annotation>", thing, f"<filename>{example.name}</filename>", thing]
            export.put_lines(f"Annotations/{example.stem}.xml", [*lines, "</annotation>"])


def yolo(export: Export) -> None:
    names = [f"  {number}: {json.dumps(name)}" for number, name in enumerate(export.classes)]
    places = ["path: /home/somebody/set", "train: ../train/images", "val: ../valid/images"]
    export.put_lines("data.yaml", [*places, "names:", *names])

    for split, members in export.splits("train", "valid"):
        for example, number in members:
            export.put(f"{split}/images/{example.name}", example.png)
            box = export.line(number, 0.5, 0.5, 0.25, 0.25)
            export.put_lines(f"{split}/labels/{example.stem}.txt", [box, box])


def cvat(export: Export) -> None:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<annotations>", "<version>1.1</version>"]
    for split, members in export.splits("Train", "Test"):
        for index, (example, _) in enumerate(members):
            name = f"batch{index % 2}/{example.name}"
            export.put(f"images/{split}/{name}", example.png)

            label = quoteattr(example.label)
            shapes = f'<box label={label}><attribute name="a">b</attribute></box>'
            shapes += f"<polygon label={label}/>"
            lines.append(f'<image name="{name}" subset="{split}">{shapes}</image>')

    export.put_lines("annotations.xml", [*lines, "</annotations>"])


def coco(export: Export) -> None:
    categories = [{"id": 2 * number + 5, "name": it} for number, it in enumerate(export.classes)]

    for split, members in export.splits("train2017", "val2017"):
        images = []
        things = []
        for index, (example, number) in enumerate(members):
            export.put(f"{split}/{example.name}", example.png)
            images.append({"id": index, "file_name": example.name})
            things.append({"id": index, "image_id": index, "category_id": 2 * number + 5})

        instances = {"images": images, "annotations": things, "categories": categories}
        export.put_json(f"annotations/instances_{split}.json", instances)
        export.put_json(f"annotations/captions_{split}.json", {"images": images, "annotations": []})


def lists(export: Export) -> None:
    export.put_lines("classes.txt", export.classes)

    for split, members in export.splits("train", "test"):
        for example, _ in members:
            export.put(f"my photos/{example.name}", example.png)
        lines = [export.line(f"my photos/{example.name}", number) for example, number in members]
        export.put_lines(f"{split}.txt", lines)


def tiny_imagenet(export: Export) -> None:
    ids = [f"n{number:08}" for number in range(len(export.classes))]
    names = [name.replace(",", "") for name in export.classes]
    export.put_lines("words.txt", [f"{id_}\t{name}" for id_, name in zip(ids, names, strict=True)])

    [(_, train), (_, test)] = export.splits("train", "val")
    for example, number in train:
        export.put(f"train/{ids[number]}/images/{example.name}", example.png)
    for number, id_ in enumerate(ids):
        boxes = [export.line(it.name, 0, 2, 30, 31) for it, own in train if own == number]
        export.put_lines(f"train/{id_}/{id_}_boxes.txt", boxes)

    for example, _ in test:
        export.put(f"val/images/{example.name}", example.png)
    lines = [export.line(example.name, ids[number], 0, 2, 30, 31) for example, number in test]
    export.put_lines("val/val_annotations.txt", lines)
    export.put("test/images/unlabelled.png", test[0][0].png)


def label_studio(export: Export) -> None:
    def result(label: str) -> list[object]:
        return [{"from_name": "kind", "type": "choices", "value": {"choices": [label]}}]

    tasks = []
    for split, members in export.splits("train", "test"):
        for example, _ in members:
            export.put(f"upload/{example.name}", example.png)
            guess = {"result": result("a wrong guess")}
            chosen = {"result": result(example.label), "prediction": guess}
            data = {"image": f"/data/upload/3/0123abcd-{example.name}", "split": split}
            annotations = [{**guess, "was_cancelled": True}, chosen]
            tasks.append({"data": data, "annotations": annotations, "predictions": [guess]})

    export.put_json("export.json", tasks)


def parquet(export: Export, **options: object) -> None:
    label = {"_type": "ClassLabel", "names": export.classes}
    description = {"info": {"features": {"image": {"_type": "Image"}, "label": label}}}
    (export.folder / "data").mkdir(parents=True, exist_ok=True)

    for split, members in export.splits("train", "test"):
        images = [{"bytes": example.png, "path": example.name} for example, _ in members]
        table = pa.table({"image": images, "label": [number for _, number in members]})
        table = table.replace_schema_metadata({"huggingface": json.dumps(description)})
        pq.write_table(table, export.folder / f"data/{split}-00000-of-00001.parquet", **options)


def webdataset(export: Export) -> None:
    export.put_lines("classnames.txt", export.classes)

    for split, members in export.splits("train", "test"):
        for shard in range(2):
            with tarfile.open(export.folder / f"set-{split}-{shard:04}.tar", "w") as archive:
                for example, number in members[shard::2]:
                    for ending, content in (("png", example.png), ("cls", b"%d" % number)):
                        member = tarfile.TarInfo(f"v1.0/{example.stem}.{ending}")
                        member.size = len(content)
                        archive.addfile(member, io.BytesIO(content))


def arrays(export: Export) -> None:
    export.put_lines("classes.txt", export.classes)

    held = {}
    for split, members in export.splits("train", "test"):
        pixels = [np.asarray(Image.open(io.BytesIO(example.png))) for example, _ in members]
        held[f"{split}_images"] = np.stack(pixels)
        held[f"{split}_labels"] = np.array([[number] for _, number in members])
    np.savez_compressed(export.folder / "set.npz", allow_pickle=False, **held)


WRITERS: dict[str, Callable[[Export], None]] = {
    "voc": voc,
    "yolo": yolo,
    "cvat": cvat,
    "coco": coco,
    "lists": lists,
    "tiny_imagenet": tiny_imagenet,
    "label_studio": label_studio,
    "parquet": parquet,
    "webdataset": webdataset,
    "arrays": arrays,
}


def noisy_examples(labels: Sequence[str], count: int, side: int = 32) -> list[Example]:
    """Make pictures of noise with a tint for each label. Every third of a label is for testing."""
    rng = np.random.default_rng(0)
    examples = []

    for index in range(count):
        turn, number = divmod(index, len(labels))
        pixels = rng.integers(0, 150, (side, side, 3), np.uint8)
        pixels[..., number % 3] += 100

        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "PNG", compress_level=0)
        examples.append(Example(f"p{index:06}", labels[number], turn % 3 == 2, file.getvalue()))

    return examples
