import itertools
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pages import longest, numbers, settled, tiles
from PIL import Image
from playwright.sync_api import expect
from scipy.optimize import nnls
from scipy.special import softmax

from support.common import embed, explain


def assert_shows(page, run, code):
    logits = run.logits(code)
    best = logits.argmax()
    assert page.inner_text("#prediction") == run.classes[best]
    assert numbers(page, "#logit") == pytest.approx([logits[best]], abs=0.011)
    parts = [value * run.weights[atom, best] for atom, value in code.items()]
    assert numbers(page, ".contribution") == pytest.approx(parts, abs=0.011)
    chances = sorted(100 * softmax(logits), reverse=True)
    assert numbers(page, "#probabilities .number") == pytest.approx(chances, abs=0.11)


def test_filters_and_confusion_cells_have_addresses_of_their_own(page, run):
    page.goto("/")
    first = tiles(page)
    assert [run.explanations[index]["label"] for index in first[:3]] == run.classes
    page.get_by_text("Next").click()
    expect(page).to_have_url(re.compile("page=2"))
    assert sorted(first + tiles(page)) == list(range(len(run.explanations)))
    text = run.explanations[0]["concepts"][0]["text"]
    for field, value, test in [
        ("label", "1", lambda why: why["label"] == run.classes[1]),
        ("prediction", "0", lambda why: why["prediction"] == run.classes[0]),
        ("right", "false", lambda why: why["label"] != why["prediction"]),
        ("concept", str(run.concepts.index(text)), lambda why: text in json.dumps(why)),
        ("min_percent", "45", lambda why: why["probability"] >= 0.45),
    ]:
        page.goto("/images")
        control = page.locator(f"[name={field}]")
        act = control.fill if field == "min_percent" else control.select_option
        settled(page, lambda act=act, value=value: act(value))
        for _ in range(2):
            assert numbers(page, "#count") == [len(run.where(test))]
            assert set(tiles(page)) <= set(run.where(test))
            page.reload()
    page.goto("/classes")
    page.locator(".matrix tr").nth(2).locator("td a").first.click()
    expect(page).to_have_url(re.compile("label=1&prediction=0"))
    assert tiles(page) == run.where(lambda w: [w["prediction"], w["label"]] == run.classes[:2])


def test_image_shows_its_waterfall_its_rivals_and_each_step(page, run, tmp_path):
    index, why, code = longest(run)
    page.goto(f"/images/{index}")
    assert_shows(page, run, code)
    assert page.locator("#waterfall a").all_inner_texts() == [c["text"] for c in why["concepts"]]
    assert page.locator(".portrait img").evaluate("img => img.naturalWidth") == 32
    logits = run.logits(code)
    for rival in np.argsort(logits)[:-1]:
        settled(page, lambda rival=rival: page.select_option("#rival", str(rival)))
        *parts, margin = numbers(page, "#versus .number")
        assert margin == pytest.approx(logits.max() - logits[rival], abs=0.011)
        assert margin == pytest.approx(sum(parts), abs=0.04)

    model = re.search('model = "(.*)"', (run.folder / "config.toml").read_text())[1]
    signal = embed(tmp_path, "--encoder", model, "--images", why["image"])[0] - run.mean
    page.focus("#step")
    page.keyboard.press("Home")
    for step, concept in enumerate(why["concepts"], 1):
        settled(page, lambda: page.keyboard.press("ArrowRight"))
        atoms = list(code)[:step]
        refit, _ = nnls(run.atoms[atoms].T, signal / np.linalg.norm(signal))
        assert_shows(page, run, dict(zip(atoms, refit, strict=True)))
        assert f"{concept['bits']:.3f} bits from “{concept['text']}”" in page.inner_text("#asked")


def test_what_if_follows_the_keyboard_and_survives_a_reload(page, run):
    index, _, code = longest(run)
    first, second = list(code)[:2]
    page.goto(f"/images/{index}")
    page.focus("#step")
    page.keyboard.press("Tab")
    settled(page, lambda: page.keyboard.press("Space"))
    assert_shows(page, run, {**code, first: 0})
    expect(page.locator(f"[data-concept='{first}'] [type=checkbox]")).to_be_focused()
    settled(page, lambda: page.fill(f"[data-concept='{second}'] [type=number]", "-2.5"))
    assert_shows(page, run, {**code, first: 0, second: -2.5})
    page.reload()
    settled(page, lambda: page.check(f"[data-concept='{first}'] [type=checkbox]"))
    assert_shows(page, run, {**code, second: -2.5})


def test_smallest_set_is_as_small_as_any_or_there_is_none(page, run):
    def fewest(code):
        for size in range(1, len(code) + 1):
            for gone in itertools.combinations(code, size):
                if (
                    run.logits({**code, **dict.fromkeys(gone, 0)}).argmax()
                    != run.logits(code).argmax()
                ):
                    return size
        return 0

    examples = {fewest(run.code(why)): index for index, why in enumerate(run.explanations)}
    assert {0, 1} <= set(examples)
    for size, index in examples.items():
        page.goto(f"/images/{index}")
        assert page.inner_text("#flip").count("“") == size
        if size:
            promised = page.inner_text("#flip strong")
            settled(page, lambda: page.click("#flip button"))
            assert (
                run.explanations[index]["prediction"] != promised == page.inner_text("#prediction")
            )
        else:
            expect(page.locator("#flip")).to_contain_text("cannot change")


SEND = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "<i>mine.png"));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


@pytest.mark.parametrize("way", ["drop", "paste", "choose"])
def test_own_picture_is_explained_as_the_command_explains_it(page, run, tmp_path, way):
    path = tmp_path / "mine.png"
    Image.radial_gradient("L").resize((40, 30)).save(path)
    page.goto("/classes")
    if way == "choose":
        page.set_input_files("#upload", path)
    else:
        page.evaluate(SEND, [way, []])
        expect(page.locator("#status")).to_contain_text("<i>mine.png is unreadable")
        page.evaluate(SEND, [way, list(path.read_bytes())])
    page.wait_for_url(re.compile(r"/images/u\d"))
    why = json.loads(explain("predict", "--json", "--model", run.folder, path))
    assert_shows(page, run, run.code(why))
    assert page.locator(".portrait img").evaluate("img => img.naturalWidth") == 40


def test_concept_and_class_show_their_images_weights_and_mistakes(page, run):
    codes = [run.code(why) for why in run.explanations]
    atom = next(iter(codes[0]))
    page.goto("/concepts")
    page.get_by_role("link", name=run.concepts[atom], exact=True).click()
    expect(page.locator("h1")).to_have_text(f"“{run.concepts[atom]}”")
    users = sorted(
        (i for i, code in enumerate(codes) if atom in code), key=lambda i: -codes[i][atom]
    )
    assert tiles(page, "#strongest") == users[:16]
    weights = sorted(run.weights[atom], reverse=True)
    assert numbers(page, "#weights .number") == pytest.approx(weights, abs=0.06)
    page.wait_for_load_state()
    anchors = page.locator("#anchors img").evaluate_all(
        "all => all.map(i => [i.alt, i.naturalWidth])"
    )
    assert anchors == [[name, 32] for name in run.metrics["anchors"][atom]["images"]]

    def top_mean(indices, weights_of):
        sums = np.zeros(len(run.concepts))
        for index in indices:
            for text, value in codes[index].items():
                sums[text] += value * weights_of(run.explanations[index])[text]
        return sums.max() / len(indices)

    def column(name):
        return run.weights[:, run.classes.index(name)]

    page.goto("/classes/0")
    assert page.inner_text("h1") == run.classes[0]
    predicted = run.where(lambda why: why["prediction"] == run.classes[0])
    carried = top_mean(predicted, lambda why: column(why["prediction"]))
    assert numbers(page, "#carriers .number")[0] == pytest.approx(carried, abs=0.006)
    missed = run.where(lambda why: why["label"] == run.classes[0] != why["prediction"])
    blamed = top_mean(missed, lambda why: column(why["prediction"]) - column(why["label"]))
    assert numbers(page, "#missed .number")[0] == pytest.approx(blamed, abs=0.006)
    assert tiles(page, "#missed") == missed[:8]


def test_fix_equals_the_config_keys_and_saves_beside_the_old_run(page, run, tmp_path):
    before = {path: path.read_bytes() for path in run.folder.iterdir()}
    atom, added = int(np.abs(run.weights).max(axis=1).argmax()), "<b>a new idea</b>"
    edits = {"exclude": [run.concepts[atom]], "add": [added]}
    keys = [f"--set=concepts.{key}={json.dumps(texts)}" for key, texts in edits.items()]
    explain("--config", run.folder / "config.toml", "--out", tmp_path, *keys)
    fixed = type(run)(tmp_path)
    assert added in fixed.concepts and run.concepts[atom] not in fixed.concepts

    page.goto(f"/concepts/{atom}")
    page.get_by_text("Ban this concept").click()
    page.fill("[name=add]", added)
    page.get_by_role("button", name="Refit").click()
    expect(page.locator("#accuracy")).to_have_text(
        f"{fixed.metrics['accuracy']:.1%}", timeout=60_000
    )
    old, new = (set(side.where(lambda w: w["label"] == w["prediction"])) for side in (run, fixed))
    assert old != new
    assert [tiles(page, "#corrected"), tiles(page, "#broken")] == [
        sorted(new - old),
        sorted(old - new),
    ]
    page.click("#save")
    saved = Path(page.inner_text("#saved code").removeprefix("explain serve "))
    for name in ("model.safetensors", "explanations.jsonl", "report.html", "config.toml"):
        assert (saved / name).read_bytes() == (tmp_path / name).read_bytes()
    assert before == {path: path.read_bytes() for path in run.folder.iterdir()}


def test_explanation_saves_as_it_is_shown(page, run):
    def download(kind):
        with page.expect_download() as started:
            page.get_by_role("link", name=kind, exact=True).click()
        return started.value.path()

    index, why, _ = longest(run)
    page.goto(f"/images/{index}")
    assert json.loads(download("JSON").read_text()) == why
    assert {c["text"] for c in why["concepts"]} <= set(
        ElementTree.parse(download("SVG")).getroot().itertext()
    )
    assert Image.open(download("PNG")).getextrema()[0][0] < 100
    settled(page, lambda: page.locator("#waterfall [type=checkbox]").first.uncheck())
    assert json.loads(download("JSON").read_text())["concepts"][0]["coefficient"] == 0
