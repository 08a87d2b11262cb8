"""Every format gives the same dataset, however its text was saved and however it is damaged."""

import io
import json
import random
import re
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from runs import AS_GIVEN, call, counts, dry_run, refusal, train

from generators import exports
from generators.exports import WRITERS, Dialect
from support.browser import fetch, inspector
from support.common import read_explanations, read_metrics

DIALECTS = [
    Dialect(newline="\r\n", start="\ufeff", separator="\t"),
    Dialect(newline="\r", separator="  ", has_capitals=True),
    Dialect(separator=",", has_empty_rows=True),
]


def without_commas(by_class):
    return {name.replace(",", ""): value for name, value in by_class.items()}


@pytest.mark.parametrize("dialect", [Dialect(), *DIALECTS], ids=["plain", "windows", "mac", "gaps"])
@pytest.mark.parametrize("name", WRITERS)
def test_format_gives_its_classes_and_splits(export, name, dialect):
    WRITERS[name](replace(export, dialect=dialect))

    # A comma in a file of ImageNet's names starts a synonym.
    expected = without_commas(AS_GIVEN) if name == "tiny_imagenet" else AS_GIVEN
    assert counts(dry_run(export.folder)) == expected


@pytest.mark.parametrize("name", WRITERS)
def test_run_has_the_right_pixels_under_each_label_and_can_show_them(export, name, tmp_path):
    WRITERS[name](export)
    run = train(export.folder)
    explanations = read_explanations(run)

    tests = [example for example in export.examples if example.is_test]
    for example in tests:
        (tmp_path / example.name).write_bytes(example.png)

    assert len(explanations) == len(tests)
    with inspector(run) as address:
        for index, why in enumerate(explanations):
            (tmp_path / "shown").write_bytes(fetch(f"{address}/images/{index}/picture"))
            shown = np.asarray(Image.open(tmp_path / "shown").convert("RGB").resize((32, 32)), int)
            errors = [abs(shown - np.asarray(Image.open(it.name))).mean() for it in tests]

            nearest = tests[np.argmin(errors)]
            assert why["label"].replace(",", "") == nearest.label.replace(",", "")

    evaluation = call("evaluate", "--json", "--model", run, export.folder)
    assert json.loads(evaluation.stdout)["accuracy"] == read_metrics(run)["accuracy"]
    assert call("audit", run).returncode == 0


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_labels_end_in_a_result_or_an_error(export, name):
    WRITERS[name](export)
    files = sorted(it for it in export.folder.rglob("*") if it.is_file() and it.suffix != ".png")
    rng = random.Random(0)

    for _ in range(60):
        file = rng.choice(files)
        whole = file.read_bytes()
        # Containers describe themselves at their ends.
        start = rng.choice([rng.randrange(len(whole)), rng.randrange(min(len(whole), 600))])
        start = rng.choice([start, len(whole) - 1 - start])
        filling = rng.choice([b"", b"\xff" * 4, b"9" * 20, rng.randbytes(1), whole[:40]])
        end = start + rng.choice([len(filling), len(filling), 7, len(whole)])

        file.write_bytes(whole[:start] + filling + whole[end:])
        result = dry_run(export.folder)
        assert result.returncode in (0, 1) and "panicked" not in result.stderr, result.stderr
        file.write_bytes(whole)


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_parquet_gives_each_rows_picture_from_any_page(export, compression, version, tmp_path):
    pages = {"data_page_size": 1, "write_batch_size": 2, "dictionary_pagesize_limit": 9000}
    options = {"compression": compression, "data_page_version": version, "row_group_size": 7}
    exports.parquet(export, **pages, **options)
    for example in export.examples:
        export.put(f"../files/{example.label}/{example.name}", example.png)

    runs = [
        train(images, "--folds", 2, out=f"run{index}")
        for index, images in enumerate([export.folder, tmp_path / "files"])
    ]
    packed, plain = ([(it["label"], it["logit"]) for it in read_explanations(run)] for run in runs)
    assert sorted(packed) == sorted(plain)


def test_parquet_has_lists_of_labels_groups_and_a_hidden_test_split(export):
    names = {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": ["a, b", "c|d"]}}
    description = json.dumps({"info": {"features": {"objects": {"category": names}}}})
    export.folder.mkdir()

    for split, members, classes in [
        ("train", export.examples[:9], [[0], [1], [0, 1]] * 3),
        ("validation", export.examples[9:12], [[0], [], [1]]),
        ("test", export.examples[12:], [[-1]] * 6),
    ]:
        columns = {
            "photo": [example.png for example in members],
            "objects": [{"category": of_picture} for of_picture in classes],
            "patient": [example.stem for example in members],
        }
        table = pa.table(columns).replace_schema_metadata({"huggingface": description})
        pq.write_table(table, export.folder / f"{split}.parquet")

    assert counts(dry_run(export.folder)) == {"a, b": (6, 1), "c|d": (6, 1)}


def test_arrays_may_be_grey_or_planar_and_have_several_labels(export):
    export.folder.mkdir()
    pixels = np.stack([np.asarray(Image.open(io.BytesIO(it.png))) for it in export.examples])
    labels = np.arange(18) % 3

    logits = []
    for name, x in [("rows", pixels), ("planes", pixels.transpose(0, 3, 1, 2).copy())]:
        np.savez(export.folder / f"{name}.npz", x=x, y=labels)
        run = train(export.folder / f"{name}.npz", out=name)
        logits.append(sorted(why["logit"] for why in read_explanations(run)))
    assert logits[0] == logits[1]

    flags = np.array([[1, 0], [1, 1], [0, -1]] * 3)
    grey = pixels[..., 0].copy()
    np.savez("grey.npz", x_train=grey[:9], y_train=flags, x_test=grey[9:], y_test=flags)
    assert counts(dry_run("grey.npz")) == {"0": (6, 6), "1": (3, 3)}


def test_picture_without_annotation_is_left_out_unless_several_labels_are_asked_for(export):
    exports.yolo(export)
    (export.folder / "train/labels/p000002.txt").unlink()

    result = dry_run(export.folder)
    assert counts(result) == {**AS_GIVEN, "jar": (3, 2)}
    assert "Pictures with no annotation (1) are left out" in result.stderr
    assert "3 labels, with 12 training" in dry_run(export.folder, "--label-separator", ";").stdout


def test_label_studio_table_gives_the_labels_inside_its_cells(export):
    rows = ["id,image,label"]
    for example in export.examples:
        export.put(example.name, example.png)
        cell = json.dumps([{"x": 1, "height": 50, "rectanglelabels": [example.label]}])
        rows.append(f'1,/data/upload/{example.name},"{cell.replace(chr(34), chr(34) * 2)}"')
    export.put_lines("export.csv", rows)

    assert counts(dry_run(export.folder)).keys() == AS_GIVEN.keys()


def test_entities_aliases_and_nesting_cannot_blow_up(export):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<!DOCTYPE annotations [<!ENTITY e0 "ha">{entities}]>'
    export.put("a.png", export.examples[0].png)
    picture = '<image name="a.png"><tag label="&e12;"/></image>'
    aliases = [f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]" for n in range(12)]

    for name, lines, cause in [
        ("a.xml", [laughs, f"<annotations>{picture}</annotations>"], "not valid XML"),
        ("b.xml", ["<annotations>", "<a>" * 200_000], "not valid XML"),
        ("c.yaml", ["train: .", "names: &a0 [a]", *aliases], "alias"),
        ("d.yaml", ["train: .", "names:", "- " * 200_000], "nested too deeply"),
        ("e.json", ["[" + '{"a":' * 200_000], "not valid JSON"),
    ]:
        export.put_lines(name, lines)
        assert cause in refusal(dry_run(export.folder / name))


def test_archive_inside_an_archive_is_named_and_not_unpacked(export, tmp_path):
    content = export.examples[0].png
    for name in ["a.png", "inner.zip", "middle.zip"]:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, content)
        content = file.getvalue()
    (tmp_path / "outer.zip").write_bytes(content)

    assert re.search("holds an archive.*middle.zip", refusal(dry_run("outer.zip")))
    assert not list(tmp_path.rglob("inner.zip"))


def test_voc_ids_may_repeat_between_the_folders_of_splits(export):
    for split, members in export.splits("Train", "Validation"):
        renamed = [replace(it, stem=str(n), is_test=False) for n, (it, _) in enumerate(members)]
        part = replace(export, folder=export.folder / split, examples=renamed)
        exports.voc(part)
        lists = part.folder / "ImageSets/Main"
        (lists / "val.txt").unlink()
        (lists / "train.txt").rename(lists / f"{split}.txt")

    assert counts(dry_run(export.folder)) == AS_GIVEN


def test_list_of_boxes_has_the_class_at_the_end_of_each(export):
    for split, members in export.splits("train", "valid"):
        for example, _ in members:
            export.put(f"{split}/{example.name}", example.png)
        lines = [f"{example.name} 1,2,30,30,{n} 0,2,9,9,{n}" for example, n in members]
        export.put_lines(f"{split}/_annotations.txt", lines)
        export.put_lines(f"{split}/_classes.txt", export.classes)

    assert counts(dry_run(export.folder)) == AS_GIVEN


def test_folders_of_patients_are_not_classes_beside_tables_of_findings(export):
    for split, members in export.splits("train", "valid"):
        rows = ["Path,Sex,Age,Edema,Fracture"]
        for example, number in members:
            path = f"{split}/{example.stem}/study1/view1.png"
            export.put(path, example.png)
            findings = ["1.0,1.0", "-1.0,1.0" if split == "train" else "0.0,1.0", "0.0,"][number]
            rows.append(f"Set-v1.0/{path},{['Male', 'Female'][number % 2]},50,{findings}")
        export.put_lines(f"{split}.csv", rows)

    assert counts(dry_run(export.folder)) == {"Edema": (4, 2), "Fracture": (8, 4)}
