"""A dataset that could be misread is read rightly or refused, and the refusal's advice works."""

import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from runs import (
    AS_DRAWN,
    AS_GIVEN,
    counts,
    dry_run,
    follow_advice,
    put_by_class,
    put_table,
    refusal,
)

from generators import exports


def quoted_label(_, example):
    return f'"{example.label}"'


def day(index):
    return ["monday/", "tuesday/"][index % 2]


def test_table_that_agrees_with_the_folders_changes_nothing(export):
    put_by_class(export)
    numbers = {name: number for number, name in enumerate(export.classes)}
    rows = [f"{it.name},{numbers[it.label]}" for it in export.examples]
    export.put_lines("labels.csv", ["image,label", *rows])
    export.put_lines("LICENSE.txt", [f"{it.name} CC-BY by somebody" for it in export.examples])

    assert counts(dry_run(export.folder)) == AS_DRAWN


def test_table_that_disagrees_with_the_folders_stops_the_run_and_both_ways_on_work(export):
    table = put_table(export, "labels.csv", quoted_label, folder_of=day)

    result = dry_run(export.folder)
    assert f"pass --images '{table}'" in refusal(result)
    assert counts(dry_run(table)) == AS_DRAWN
    assert counts(follow_advice(result)).keys() == {"monday", "tuesday"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.xlsx", b"PK\x03\x04", "save it as CSV"),
        ("imagelabels.mat", b"MATLAB", "write them as CSV"),
        ("via.json", b'{"p000000.png": {"shapes": [], "label": "jar"}}', "export them as CSV"),
    ],
)
def test_labels_that_cannot_be_read_are_the_reason_to_stop(export, name, content, cause):
    table = put_table(export, "labels.csv", quoted_label, folder_of=lambda it: f"day{it % 2}/")
    saved = table.read_bytes()
    table.unlink()
    export.put(name, content)

    message = refusal(dry_run(export.folder))
    assert name in message and cause in message

    table.write_bytes(saved)
    assert counts(dry_run(export.folder)) == AS_DRAWN


def test_spreadsheet_beside_class_folders_can_be_left_out(export):
    put_by_class(export)
    export.put("notes [old].xlsx", b"PK\x03\x04")

    assert counts(follow_advice(dry_run(export.folder))) == AS_DRAWN


def test_rival_files_are_named_unless_they_agree(export):
    put_table(export, "a.csv", quoted_label)
    put_table(export, "b.csv", quoted_label)
    assert counts(dry_run(export.folder)) == AS_DRAWN

    put_table(export, "b.csv", lambda index, _: "xy"[index % 2])
    result = dry_run(export.folder)
    assert "a.csv, b.csv" in refusal(result)
    assert counts(follow_advice(result)) == AS_DRAWN


@pytest.mark.parametrize(
    ("label_of", "cause"),
    [
        (lambda index, _: 20.5 + index // 2, "are measurements"),
        (lambda index, _: 40 + index // 2, "are measurements"),
        (lambda index, _: f"a caption that says {index}", "never repeat"),
        (lambda index, _: f'"{{""x"": {index % 2}, ""y"": 0}}"', "hold JSON"),
    ],
)
def test_values_that_are_not_classes_are_refused(export, label_of, cause):
    result = dry_run(put_table(export, "labels.csv", label_of))

    assert cause in refusal(result)
    assert cause not in follow_advice(result).stderr


def test_na_is_a_class_among_codes_and_missing_among_words(export):
    codes = put_table(export, "codes.csv", lambda index, _: ["NA", "EU", "SA"][index % 3])
    assert counts(dry_run(codes)).keys() == {"NA", "EU", "SA"}
    assert counts(dry_run(codes, "--label-values", "NA=unknown")).keys() == {"EU", "SA"}

    words = put_table(export, "words.csv", lambda index, _: ["NA", "cat", "dog"][index % 3])
    assert counts(follow_advice(dry_run(words))).keys() == {"cat", "dog"}
    assert counts(dry_run(words, "--label-values", "NA=owl")).keys() == {"owl", "cat", "dog"}


def test_columns_of_yes_and_no_are_guessed_only_without_a_rival(export):
    def cells(index, _):
        return f"{['ill', 'well'][index % 2]},{index % 3 % 2},{index % 4 // 2}"

    result = dry_run(put_table(export, "a.csv", cells, "image,dx,wet,red"))
    assert counts(follow_advice(result)).keys() == {"ill", "well"}

    one_hot = put_table(export, "b.csv", lambda it, _: ["1,0", "0,1", "0,0"][it % 3], "image,a,b")
    assert counts(follow_advice(dry_run(one_hot))).keys() == {"a", "b"}

    odd = put_table(export, "c.csv", lambda it, _: ["1,1", "0,2", "1,0"][it % 3], "image,a,b")
    assert counts(follow_advice(dry_run(odd, "--label-columns", "a,b"))).keys() == {"a", "b"}


def test_parquet_with_two_columns_of_classes_asks_which(export):
    export.folder.mkdir()
    columns = {
        "image": [it.png for it in export.examples],
        "fine": [it.label for it in export.examples],
        "coarse": ["x", "y"] * 9,
    }
    pq.write_table(pa.table(columns), export.folder / "set.parquet")

    assert counts(follow_advice(dry_run(export.folder))).keys() == {"x", "y"}
    assert counts(dry_run(export.folder, "--label-column", "fine")) == AS_DRAWN


def test_second_copy_of_the_set_is_no_class(export):
    put_by_class(export)
    put_by_class(export, "Kitchen/")
    assert counts(dry_run(export.folder)) == AS_DRAWN

    export.put("Kitchen/jar/new.png", export.examples[0].png)
    result = dry_run(export.folder)
    assert "new.png" in refusal(result)
    assert counts(follow_advice(result)) == AS_DRAWN


def test_numbered_folders_are_parts_or_storage_and_not_classes(export):
    for part in range(3):
        put_by_class(replace(export, examples=export.examples[6 * part :][:6]), f"split{part}/")
    assert counts(dry_run(export.folder)) == AS_DRAWN

    flat = replace(export, folder=export.folder.with_name("flat"))
    table = put_table(flat, "labels.csv", quoted_label, folder_of=lambda it: f"batch{it % 2}/")
    assert counts(dry_run(flat.folder)) == AS_DRAWN
    table.unlink()
    assert "list the labels in a CSV file" in refusal(dry_run(flat.folder))


def test_validation_is_trained_on_in_folders_as_in_tables(export):
    splits = ["train"] * 9 + ["val"] * 3 + ["test"] * 6
    for example, split in zip(export.examples, splits, strict=True):
        export.put(f"folders/{split}/{example.label}/{example.name}", example.png)
    tables = replace(export, folder=export.folder / "table")
    put_table(tables, "a.csv", lambda it, own: f'"{own.label}",{splits[it]}', "image,label,split")

    assert counts(dry_run(export.folder / "folders")) == AS_GIVEN
    assert counts(dry_run(tables.folder)) == AS_GIVEN

    on_validation = f"--set=data.test={export.folder}/folders/val"
    assert set(counts(dry_run(export.folder / "folders", on_validation)).values()) == {(3, 1)}


def test_names_in_a_code_page_are_refused_and_the_advised_command_mends_them(export, tmp_path):
    names = ["纸盒", "杯子", "罐子"]
    with zipfile.ZipFile("set.zip", "w") as archive:
        for index, example in enumerate(export.examples):
            archive.writestr(f"~~~{index % 3}/{example.name}", example.png)

    content = (tmp_path / "set.zip").read_bytes()
    for index, name in enumerate(names):
        content = content.replace(b"~~~%d/" % index, name.encode("gbk") + b"/")
    (tmp_path / "set.zip").write_bytes(content)

    advice = "-m zipfile --metadata-encoding gbk -e"
    assert advice in refusal(dry_run("set.zip"))
    subprocess.run([sys.executable, *advice.split(), "set.zip", "out"], check=True)
    assert counts(dry_run("out")).keys() == set(names)

    os.rename("out/纸盒", b"out/" + "纸盒".encode("gbk"))
    assert "local code page" in refusal(dry_run("out"))


def test_archive_alone_in_a_folder_is_suggested(export):
    export.folder.mkdir()
    with zipfile.ZipFile(export.folder / "set.zip", "w") as archive:
        for example in export.examples:
            archive.writestr(f"{example.label}/{example.name}", example.png)

    assert counts(follow_advice(dry_run(export.folder))) == AS_DRAWN


def test_classes_that_count_from_one_are_refused_until_the_names_are_numbered(export):
    exports.lists(export)
    for name in ("train.txt", "test.txt"):
        lines = [it.rsplit(" ", 1) for it in (export.folder / name).read_text().splitlines()]
        export.put_lines(name, [f"{path} {int(number) + 1}" for path, number in lines])
    assert "start each name with its number" in refusal(dry_run(export.folder))

    export.put_lines("classes.txt", [f"{n} {it}" for n, it in enumerate(export.classes, 1)])
    assert counts(dry_run(export.folder)) == AS_GIVEN


def test_arrays_of_floats_are_refused_until_they_are_bytes():
    pixels = np.random.default_rng(0).random((12, 8, 8))
    np.savez("set.npz", images=pixels, labels=np.arange(12) % 2)
    assert "numpy.ascontiguousarray(array, numpy.uint8)" in refusal(dry_run("set.npz"))

    as_advised = np.ascontiguousarray(255 * pixels, np.uint8)
    np.savez("set.npz", images=as_advised, labels=np.arange(12) % 2)
    assert counts(dry_run("set.npz")).keys() == {"0", "1"}


def test_label_studio_takes_the_majority_and_leaves_out_a_tie(export):
    exports.label_studio(export)
    tasks = json.loads((export.folder / "export.json").read_text())
    for task, copies in ((tasks[0], 1), (tasks[1], 2)):
        cancelled, chosen = task["annotations"]
        task["annotations"] = [{"result": cancelled["result"]}, *[chosen] * copies]
    export.put_json("export.json", tasks)

    assert counts(dry_run(export.folder)) == {**AS_GIVEN, "box, flat": (3, 2)}


def test_files_without_labels_do_not_stop_class_folders_and_an_unused_split_is_named(export):
    put_by_class(export)
    rows = [f"{it.name},{'test' if it.is_test else 'train'}" for it in export.examples]
    export.put_lines("split.csv", ["filename,split", *rows])
    export.put_lines("sizes.txt", [f"{it.name} 32 32" for it in export.examples])
    np.savez(export.folder / "mean.npz", mean=np.zeros((3, 32, 32)))

    result = dry_run(export.folder)
    assert counts(result) == AS_DRAWN
    assert "split.csv seems to give a split" in result.stderr
