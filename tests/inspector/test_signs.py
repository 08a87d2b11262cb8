"""Tests of an expert's work in the browser: setting signs, reading a key, and teaching."""

import numpy as np
import pytest
from pages import SLOW, download_json, overflow, redrawing, training_path
from PIL import Image
from playwright.sync_api import expect
from run_files import seen_options

from support.browser import inspector
from support.common import explain, read_explanations

CLASSES = ["neither", "upper", "lower", "both"]
TRAIN_COUNT = 100

# This test picture is "upper", but its red top is too faint to see.
FAINT = 101


def signs_of(index):
    return {"top": "red" if index % 2 else "grey", "bottom": "green" if index % 4 >= 2 else "grey"}


def train(home, *options):
    rng = np.random.default_rng(0)
    rows = ["image,label,split,top,bottom"]

    for index in range(TRAIN_COUNT + 20):
        signs = signs_of(index)
        pixels = rng.integers(0, 120, (32, 32, 3), np.uint8)
        if signs["top"] == "red" and index != FAINT:
            pixels[:16, :, 0] += 110
        if signs["bottom"] == "green":
            pixels[16:, :, 1] += 110

        Image.fromarray(pixels).save(home / f"{index}.png")
        split = "train" if index < TRAIN_COUNT else "test"
        rows.append(f"{index}.png,{CLASSES[index % 4]},{split},{signs['top']},{signs['bottom']}")

    (home / "labels.csv").write_text("\n".join(rows))
    data = ["--images", home / "labels.csv", "--concept-columns", "top,bottom", "--only-taught"]
    explain(*data, *seen_options(home), *options, "--out", home / "run")
    return home / "run"


@pytest.mark.parametrize("method", ["ip", "seen"])
def test_missed_sign_is_set_and_undone(run, tmp_path, tab, method):
    folder = train(tmp_path, f"--set=coding.method={method}")
    images = [why["image"] for why in read_explanations(folder)]
    index = images.index(str(tmp_path / f"{FAINT}.png"))

    with inspector(folder) as address:
        page = tab(f"{address}/images/{index}")
        expect(page.locator("#prediction")).to_have_text("neither")

        red = page.locator("#all-signs").get_by_role("button", name="top: red")
        with redrawing(page):
            red.click()
        expect(page.locator("#prediction")).to_have_text("upper")
        expect(red).to_have_attribute("aria-pressed", "true")
        # A sparse code takes the encoder's word for the other sign, which it is sure of here.
        next_step = "bottom?" if method == "ip" else "No other sign would tell anything more"
        expect(page.locator("#next-sign")).to_contain_text(next_step)
        expect(page.locator("main")).to_contain_text("set by a person")

        # The answer is in the address, so it survives a reload, and is in the download.
        page.reload()
        saved = download_json(page)
        assert (saved["prediction"], saved["what_if"]) == ("upper", True)

        page.set_viewport_size({"width": 375, "height": 700})
        assert overflow(page) <= 0

        with redrawing(page):
            page.get_by_role("button", name="Undo top").click()
        expect(page.locator("#prediction")).to_have_text("neither")
        expect(page.locator("#what-if")).to_have_count(0)


def test_key_leads_each_kind_of_picture_to_its_class(run, tmp_path, browser):
    explain("key", train(tmp_path, "--set=coding.method=ip"), "--out", tmp_path / "key.html")
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.goto((tmp_path / "key.html").as_uri())
    assert overflow(page) <= 0

    for index, name in enumerate(CLASSES):
        fork = page.locator(".fork").first
        for _ in range(2):
            value = signs_of(index)[fork.locator(".question").inner_text()]
            lead = fork.locator(".lead", has=page.locator(".choice", has_text=value))
            expect(lead.locator("figure")).to_have_count(3)
            if lead.locator(".goal a").count():
                fork = page.locator(lead.locator(".goal a").get_attribute("href"))
        expect(lead.locator(".goal strong")).to_have_text(name)

    page.close()


def start_teaching(page, name):
    page.fill("#concept", name)
    for index in range(5):
        page.locator("[data-example]").nth(index).click()
    page.get_by_role("button", name="Ask me").click()


def answer(page, key):
    """Answer the question on the screen, wait for the next, and return the first one's picture."""
    expect(page.locator("#question")).to_be_focused(timeout=SLOW)
    picture = page.locator("#question img")
    name = picture.get_attribute("alt")

    page.keyboard.press(key)
    expect(picture).not_to_have_attribute("alt", name, timeout=SLOW)
    return name


def test_questions_go_on_after_many_are_skipped_and_an_answer_can_be_undone(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/teach")
        start_teaching(page, "a red corner")

        skipped = {answer(page, "s") for _ in range(20)}
        assert len(skipped) == 20
        expect(page.locator("#grade")).to_contain_text("Not graded yet")

        wrong = answer(page, "n")
        expect(page.locator("#tally")).to_contain_text("and 1 do not")
        answer(page, "u")
        expect(page.locator("#question img")).to_have_attribute("alt", wrong)
        expect(page.locator("#tally")).to_contain_text("and 0 do not")


def test_name_in_other_capitals_adds_to_the_lesson_and_a_box_can_be_removed(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/teach")
        start_teaching(page, "a red corner")

        page.goto(f"{address}/{training_path(address, 9)}")
        for field, edge in zip(page.locator(".edges input").all(), [0, 0, 50, 25], strict=True):
            field.fill(str(edge))
        page.fill("#shows [name=concept]", "A Red  corner")
        page.get_by_role("button", name="Teach it").click()
        expect(page.locator("#tally")).to_contain_text("6 pictures show")

        page.locator("#drawn-boxes").get_by_role("button").click()
        expect(page.locator("#tally")).to_contain_text("5 pictures show")

        page.get_by_text("Your answers so far").click()
        page.locator("#given").get_by_role("button").first.click()
        expect(page.locator("#tally")).to_contain_text("4 pictures show")
