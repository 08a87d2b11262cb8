"""Tests of the inspector on a multi-label run, in which a picture has one answer for each label."""

import json

import numpy as np
import pytest
from pages import SLOW, download_json, numbers, refit, save, training_path
from PIL import Image
from playwright.sync_api import expect
from run_files import config_of, seen_options

from support.browser import fetch, inspector
from support.common import explain, predict, read_explanations, read_metrics

LABELS = ["bottom", "top"]
TRAIN_COUNT = 100
TEST_COUNT = 40

# The table gives this test picture, which shows both signs, only one of its labels.
MISLABELLED = 3


def signs_of(index):
    """Return the labels of what a picture shows. The four combinations follow each other."""
    shown = {"bottom": index % 4 >= 2, "top": index % 2 == 1}
    return [label for label in LABELS if shown[label]]


def draw_signs(index, rng):
    """Draw noise with a red top half, a green bottom half, both or neither.

    Every training picture with the label `bottom` also has a blue stamp, which is a shortcut.
    """
    pixels = rng.integers(0, 120, (32, 32, 3), np.uint8)
    if "top" in signs_of(index):
        pixels[:16, :, 0] += 110
    if "bottom" in signs_of(index):
        pixels[16:, :, 1] += 110
        if index < TRAIN_COUNT:
            pixels[:8, :16] = (0, 0, 255)

    return Image.fromarray(pixels)


@pytest.fixture
def folder(run, tmp_path):
    """The folder of a multi-label run. The fixture `run` sets the environment variables."""
    rng = np.random.default_rng(0)
    rows = ["image,labels,split"]

    for index in range(TRAIN_COUNT + TEST_COUNT):
        draw_signs(index, rng).save(tmp_path / f"{index:03}.png")
        labels = ["top"] if index == TRAIN_COUNT + MISLABELLED else signs_of(index)
        split = "train" if index < TRAIN_COUNT else "test"
        rows.append(f"{index:03}.png,{';'.join(labels)},{split}")

    (tmp_path / "labels.csv").write_text("\n".join(rows))
    explain("--images", tmp_path / "labels.csv", *seen_options(tmp_path), "--out", tmp_path / "run")
    return tmp_path / "run"


def get(address, path):
    return json.loads(fetch(f"{address}/api/{path}"))


def given_labels(explanation):
    return sorted(answer["prediction"] for answer in explanation["predictions"])


def test_each_picture_is_one_tile_with_all_its_labels(folder, tab):
    explanations = read_explanations(folder)

    with inspector(folder) as address:
        listed = get(address, "images")["images"]
        assert sorted(tile["id"] for tile in listed) == list(range(TEST_COUNT))
        for tile in listed:
            assert tile["given"] == given_labels(explanations[tile["id"]])

        mistakes = get(address, "images?right=false")
        assert mistakes["count"] == round(TEST_COUNT * (1 - read_metrics(folder)["accuracy"]))

        # Class 3 is `top`. Choosing it leads to the answers of its head, which is number 1.
        of_top = get(address, "images?label=3")["images"]
        assert {tile["id"] for tile in of_top} == {f"{i}-1" for i in range(1, TEST_COUNT, 2)}

        page = tab(f"{address}/training")
        expect(page.locator("#count")).to_have_text(str(TRAIN_COUNT))
        expected = ["No label", "top", "bottom", "bottom, top"]
        assert page.locator(".tile strong").all_inner_texts()[:4] == expected


def test_picture_has_a_page_for_each_label_on_which_the_numbers_add_up(folder, tab):
    with inspector(folder) as address:
        page = tab(f"{address}/images/{MISLABELLED}")
        expect(page.locator("#answers a")).to_have_count(len(LABELS))

        for head, label in enumerate(LABELS):
            page.locator("#answers a", has_text=label).click()
            page.wait_for_url(f"**/images/{MISLABELLED}-{head}?*")

            saved = download_json(page)
            assert saved["label_index"] == head
            assert saved["label"] == ["not bottom", "top"][head]
            assert page.locator("#rival option").all_inner_texts() == [f"not {label}", label]

            total = saved["bias"] + sum(numbers(page, "#waterfall .contribution"))
            assert numbers(page, "#logit") == [pytest.approx(total, abs=0.06)]

        assert page.request.get(f"{address}/images/0-2").status == 404


def test_moved_box_keeps_its_maps_inside_it_for_every_label(folder, tab):
    with inspector(folder) as address:
        page = tab(f"{address}/images/3-0?box=50,50,100,100")

        located = []
        for head, label in enumerate(LABELS):
            page.locator("#answers a", has_text=label).click()
            page.wait_for_url(f"**/images/3-{head}?*")

            saved = download_json(page)
            assert saved["what_if"]
            assert saved["box"] == [0.5, 0.5, 1, 1]
            located += saved["concepts"]

    assert located
    for concept in located:
        assert min(concept["point"]) >= 0.5

        side = round(len(concept["map"]) ** 0.5)
        cells = np.array([int(digit) for digit in concept["map"]]).reshape(side, side)
        assert cells.sum() == cells[side // 2 :, side // 2 :].sum() > 0


def test_each_label_of_a_training_picture_can_be_changed(folder, tab):
    with inspector(folder) as address:
        page = tab(f"{address}/{training_path(address, 1)}")
        menus = page.locator("#relabel select")
        expect(menus.first).to_have_value("not bottom")
        expect(menus.last).to_have_value("top")

        menus.first.select_option("bottom")
        menus.last.select_option("not top")
        page.get_by_role("button", name="Relabel").click()
        expect(page.locator("#pending li")).to_have_count(2)

        page.goto(f"{address}/fix")
        refit(page)
        expect(page.locator("#result h2").first).to_contain_text("mean average precision")
        fixed = save(page)

    with inspector(fixed) as address:
        assert get(address, training_path(address, 1))["answers"] == ["bottom", "not top"]


def test_box_round_a_stamp_finds_its_label_and_the_saved_run_ignores_it(folder, tab):
    with inspector(folder) as address:
        page = tab(f"{address}/{training_path(address, 3)}?box=0,0,50,25")
        expect(page.locator("#match h2")).to_contain_text("100% of the bottom", timeout=SLOW)

        page.get_by_role("button", name="Ignore this mark").click()
        refit(page)
        fixed = save(page)

    assert [mark["class"] for mark in config_of(fixed)["fixes"]["ignore"]] == ["bottom"]

    with inspector(fixed) as address:
        page = tab(f"{address}/audit")
        expect(page.locator(".ignored h2")).to_contain_text("of bottom")
        assert page.locator(".ignored .tile").count() > 4


def test_taught_concept_explains_the_label_that_it_goes_with(folder, tab):
    with inspector(folder) as address:
        page = tab(f"{address}/teach")
        page.fill("#concept", "a red sky")
        for index in range(1, 12, 2):
            page.locator("[data-example]").nth(index).click()
        page.get_by_role("button", name="Ask me").click()

        # The inspector must never ask about one picture twice, as it would once for each label.
        asked = set()
        for _ in range(16):
            expect(page.locator("#question")).to_be_focused(timeout=SLOW)
            picture = page.locator("#question img")
            name = picture.get_attribute("alt")
            asked.add(name)

            index = int(name.removesuffix(".png")[-3:])
            page.keyboard.press("y" if "top" in signs_of(index) else "n")
            expect(picture).not_to_have_attribute("alt", name)
        assert len(asked) == 16

        page.get_by_text("Refit with it").click()
        expect(page.locator("#applied")).to_contain_text("from 22 pictures", timeout=SLOW)
        fixed = save(page)

    [explanation] = predict(fixed, folder.with_name("101.png"))
    assert given_labels(explanation) == ["top"]

    first = explanation["predictions"][0]["concepts"][0]
    assert (first["text"], first["kind"]) == ("a red sky", "taught")
    assert first["contribution"] > 0


def test_report_leads_with_mean_average_precision_and_says_what_accuracy_means(folder, browser):
    metrics = read_metrics(folder)
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())

    assert "% mean average precision, and every label right on" in page.inner_text("h1")

    verdict = page.inner_text("#verdict")
    assert verdict.index("mean average precision") < verdict.index("gets every label right")
    assert f"of {TEST_COUNT} test pictures" in verdict
    assert "every label right" in page.inner_text("#accuracy")

    own, *baselines = numbers(page, "#ranking .number")
    assert own == pytest.approx(100 * metrics["mean_average_precision"], abs=0.06)
    assert len(baselines) >= 2

    page.close()


def test_each_label_has_its_own_map_and_a_shared_place_is_shown_once(folder, tab):
    with inspector(folder) as address:
        # This training picture shows both signs.
        both = json.loads(fetch(f"{address}/api/uploads", (folder.parent / "003.png").read_bytes()))
        page = tab(f"{address}/images/{both['id']}")
        expect(page.locator("#label-maps figure")).to_have_text(LABELS)
        first, second = (it.bounding_box() for it in page.locator("#label-maps .overlay").all())
        assert first["x"] + first["width"] <= second["x"]

        repeats = 0
        for index in range(10):
            concepts = get(address, f"images/{index}")["explanation"]["concepts"]
            places = {tuple(concept["point"]) for concept in concepts}
            page.goto(f"{address}/images/{index}")
            assert page.locator("#where .located").count() == len(places)
            repeats += len(concepts) - len(places)
        assert repeats > 0
