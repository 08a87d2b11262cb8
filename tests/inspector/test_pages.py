"""Tests that the numbers on the inspector's pages equal those computed from the run's files."""

import itertools
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pages import SLOW, download, download_json, numbers, redrawing, tiles
from PIL import Image
from playwright.sync_api import expect
from run_files import Run, config_of, is_wrong
from scipy.optimize import nnls
from scipy.special import softmax

from support.common import embed, explain

# This script drops or pastes a file with the given bytes on the page.
SEND_FILE = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "<i>mine.png"));

  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  const EventClass = type === "drop" ? DragEvent : ClipboardEvent;
  document.body.dispatchEvent(new EventClass(type, options));
}"""


def assert_shows(page, run, code):
    """Check a picture's page against the classifier's answer for a sparse code.

    The tolerances allow for the page's rounding.
    """
    logits = run.logits(code)
    best = logits.argmax()
    assert page.inner_text("#prediction") == run.classes[best]
    assert numbers(page, "#logit") == pytest.approx([logits[best]], abs=0.011)

    contributions = [value * run.weights[atom, best] for atom, value in code.items()]
    assert numbers(page, ".contribution") == pytest.approx(contributions, abs=0.011)

    percentages = sorted(100 * softmax(logits), reverse=True)
    assert numbers(page, "#probabilities .number") == pytest.approx(percentages, abs=0.11)


def assert_filter_keeps(page, field, value, expected):
    """Set one filter of the list of pictures, and check the list before and after a reload."""
    page.goto("/images")
    control = page.locator(f"[name={field}]")
    with redrawing(page):
        if field == "min_percent":
            control.fill(value)
        else:
            control.select_option(value)

    for _ in range(2):
        assert numbers(page, "#count") == [len(expected)]
        assert set(tiles(page)) <= set(expected)
        page.reload()


def test_filters_and_confusion_cells_have_addresses_of_their_own(page, run):
    page.goto("/")
    first_page = tiles(page)
    assert [run.explanations[index]["label"] for index in first_page[:3]] == run.classes

    page.get_by_text("Next").click()
    expect(page).to_have_url(re.compile("page=2"))
    assert sorted(first_page + tiles(page)) == list(range(len(run.explanations)))

    concept = run.explanations[0]["concepts"][0]["text"]
    in_second_class = run.where(lambda picture: picture["label"] == run.classes[1])
    called_first_class = run.where(lambda picture: picture["prediction"] == run.classes[0])
    with_concept = run.where(lambda picture: concept in json.dumps(picture))
    confident = run.where(lambda picture: picture["probability"] >= 0.45)

    assert_filter_keeps(page, "label", "1", in_second_class)
    assert_filter_keeps(page, "prediction", "0", called_first_class)
    assert_filter_keeps(page, "right", "false", run.where(is_wrong))
    assert_filter_keeps(page, "concept", str(run.concepts.index(concept)), with_concept)
    assert_filter_keeps(page, "min_percent", "45", confident)

    page.goto("/classes")
    page.locator(".matrix tr").nth(2).locator("td a").first.click()
    expect(page).to_have_url(re.compile("label=1&prediction=0"))
    assert tiles(page) == sorted(set(in_second_class) & set(called_first_class))


def test_image_shows_its_waterfall_its_rivals_and_each_step(page, run, tmp_path):
    index = run.longest()
    explanation = run.explanations[index]
    code = run.code(explanation)
    texts = [concept["text"] for concept in explanation["concepts"]]

    page.goto(f"/images/{index}")
    assert_shows(page, run, code)
    assert page.locator("#waterfall a").all_inner_texts() == texts
    assert page.locator(".portrait img").evaluate("img => img.naturalWidth") == 32

    # The margin over each other class is the difference of the logits, and the sum of its parts.
    logits = run.logits(code)
    for rival in np.argsort(logits)[:-1]:
        with redrawing(page):
            page.select_option("#rival", str(rival))
        *parts, margin = numbers(page, "#versus .number")
        assert margin == pytest.approx(logits.max() - logits[rival], abs=0.011)
        assert margin == pytest.approx(sum(parts), abs=0.04)

    # Each step of the slider shows a non-negative least-squares fit of the atoms chosen so far.
    encoder = config_of(run.folder)["encoder"]["model"]
    signal = embed(tmp_path, "--encoder", encoder, "--images", explanation["image"])[0] - run.mean
    page.focus("#step")
    page.keyboard.press("Home")
    for step, concept in enumerate(explanation["concepts"], 1):
        with redrawing(page):
            page.keyboard.press("ArrowRight")

        atoms = list(code)[:step]
        coefficients, _ = nnls(run.atoms[atoms].T, signal / np.linalg.norm(signal))
        assert_shows(page, run, dict(zip(atoms, coefficients, strict=True)))
        assert f"{concept['bits']:.3f} bits from “{concept['text']}”" in page.inner_text("#asked")


def test_what_if_follows_the_keyboard_and_survives_a_reload(page, run):
    index = run.longest()
    code = run.code(run.explanations[index])
    first, second = list(code)[:2]

    page.goto(f"/images/{index}")
    page.focus("#step")
    page.keyboard.press("Tab")
    with redrawing(page):
        page.keyboard.press("Space")
    assert_shows(page, run, {**code, first: 0})
    expect(page.locator(f"[data-concept='{first}'] [type=checkbox]")).to_be_focused()

    with redrawing(page):
        page.fill(f"[data-concept='{second}'] [type=number]", "-2.5")
    assert_shows(page, run, {**code, first: 0, second: -2.5})

    page.reload()
    with redrawing(page):
        page.check(f"[data-concept='{first}'] [type=checkbox]")
    assert_shows(page, run, {**code, second: -2.5})


def fewest_removals_to_flip(run, code):
    """Find by brute force how few concepts must go to change the prediction, or 0 if none do."""
    prediction = run.logits(code).argmax()
    for size in range(1, len(code) + 1):
        for removed in itertools.combinations(code, size):
            edited = code | dict.fromkeys(removed, 0)
            if run.logits(edited).argmax() != prediction:
                return size

    return 0


def test_smallest_set_is_as_small_as_any_or_there_is_none(page, run):
    picture_by_size = {
        fewest_removals_to_flip(run, run.code(explanation)): index
        for index, explanation in enumerate(run.explanations)
    }
    assert {0, 1} <= set(picture_by_size)

    for size, index in picture_by_size.items():
        page.goto(f"/images/{index}")
        assert page.inner_text("#flip").count("“") == size
        if size == 0:
            expect(page.locator("#flip")).to_contain_text("cannot change")
            continue

        promised = page.inner_text("#flip strong")
        with redrawing(page):
            page.click("#flip button")
        assert promised != run.explanations[index]["prediction"]
        assert promised == page.inner_text("#prediction")


@pytest.mark.parametrize("way", ["drop", "paste", "choose"])
def test_own_picture_is_explained_as_the_command_explains_it(page, run, tmp_path, way):
    path = tmp_path / "mine.png"
    Image.radial_gradient("L").resize((40, 30)).save(path)

    page.goto("/classes")
    if way == "choose":
        page.set_input_files("#upload", path)
    else:
        page.evaluate(SEND_FILE, [way, []])
        expect(page.locator("#status")).to_contain_text("<i>mine.png is unreadable")
        page.evaluate(SEND_FILE, [way, list(path.read_bytes())])
    page.wait_for_url(re.compile(r"/images/u\d"))

    explanation = json.loads(explain("predict", "--json", "--model", run.folder, path))
    assert_shows(page, run, run.code(explanation))
    assert page.locator(".portrait img").evaluate("img => img.naturalWidth") == 40


def test_concept_shows_its_images_weights_and_anchors(page, run):
    codes = [run.code(explanation) for explanation in run.explanations]
    atom = next(iter(codes[0]))

    page.goto("/concepts")
    page.get_by_role("link", name=run.concepts[atom], exact=True).click()
    expect(page.locator("h1")).to_have_text(f"“{run.concepts[atom]}”")

    with_atom = [index for index, code in enumerate(codes) if atom in code]
    strongest_first = sorted(with_atom, key=lambda index: -codes[index][atom])
    assert tiles(page, "#strongest") == strongest_first[:16]

    weights = sorted(run.weights[atom], reverse=True)
    assert numbers(page, "#weights .number") == pytest.approx(weights, abs=0.06)

    page.wait_for_load_state()
    images = page.locator("#anchors img")
    anchors = images.evaluate_all("all => all.map(image => [image.alt, image.naturalWidth])")
    assert anchors == [[name, 32] for name in run.metrics["anchors"][atom]["images"]]


def largest_mean_contribution(run, indices, against_label=False):
    """Return the top concept's mean contribution to the predictions for some test pictures.

    With `against_label`, the contribution is to the prediction's margin over the true class.
    """
    sums = np.zeros(len(run.concepts))
    for index in indices:
        explanation = run.explanations[index]
        weights = run.weights[:, run.classes.index(explanation["prediction"])]
        if against_label:
            weights = weights - run.weights[:, run.classes.index(explanation["label"])]

        for atom, coefficient in run.code(explanation).items():
            sums[atom] += coefficient * weights[atom]

    return sums.max() / len(indices)


def test_class_shows_what_carries_it_and_what_causes_its_mistakes(page, run):
    name = run.classes[0]
    page.goto("/classes/0")
    assert page.inner_text("h1") == name

    predicted = run.where(lambda picture: picture["prediction"] == name)
    carried = largest_mean_contribution(run, predicted)
    assert numbers(page, "#carriers .number")[0] == pytest.approx(carried, abs=0.006)

    missed = run.where(lambda picture: picture["label"] == name and is_wrong(picture))
    blamed = largest_mean_contribution(run, missed, against_label=True)
    assert numbers(page, "#missed .number")[0] == pytest.approx(blamed, abs=0.006)
    assert tiles(page, "#missed") == missed[:8]


def file_contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_fix_equals_the_config_keys_and_saves_beside_the_old_run(page, run, tmp_path):
    files_before = file_contents(run.folder)
    atom = int(np.abs(run.weights).max(axis=1).argmax())
    banned = run.concepts[atom]
    added = "<b>a new idea</b>"

    # The command line makes the run that the page must equal.
    settings = [
        f"--set=concepts.exclude={json.dumps([banned])}",
        f"--set=concepts.add={json.dumps([added])}",
    ]
    explain("--config", run.folder / "config.toml", "--out", tmp_path, *settings)
    fixed = Run(tmp_path)
    assert added in fixed.concepts
    assert banned not in fixed.concepts

    page.goto(f"/concepts/{atom}")
    page.get_by_text("Ban this concept").click()
    page.fill("[name=add]", added)
    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#accuracy")).to_have_text(f"{fixed.metrics['accuracy']:.1%}", timeout=SLOW)

    wrong_before = set(run.where(is_wrong))
    wrong_after = set(fixed.where(is_wrong))
    assert wrong_before != wrong_after
    assert tiles(page, "#corrected") == sorted(wrong_before - wrong_after)
    assert tiles(page, "#broken") == sorted(wrong_after - wrong_before)

    page.click("#save")
    saved = Path(page.inner_text("#saved code").removeprefix("explain serve "))
    for name in ("model.safetensors", "explanations.jsonl", "report.html", "config.toml"):
        assert (saved / name).read_bytes() == (tmp_path / name).read_bytes()
    assert file_contents(run.folder) == files_before


def test_explanation_saves_as_it_is_shown(page, run):
    index = run.longest()
    explanation = run.explanations[index]
    page.goto(f"/images/{index}")
    assert download_json(page) == explanation

    figure = ElementTree.parse(download(page, "SVG").path()).getroot()
    assert {concept["text"] for concept in explanation["concepts"]} <= set(figure.itertext())

    # A dark pixel shows that the PNG is not blank.
    darkest_red = Image.open(download(page, "PNG").path()).getextrema()[0][0]
    assert darkest_red < 100

    with redrawing(page):
        page.locator("#waterfall [type=checkbox]").first.uncheck()
    assert download_json(page)["concepts"][0]["coefficient"] == 0
