"""Tests that a what-if changes one thing only, and that the page says what its tables show."""

import io
import json

import numpy as np
import pytest
from pages import SLOW, download_json, numbers, redrawing
from PIL import Image
from playwright.sync_api import expect
from run_files import Run, seen_options

from support.browser import admit, fetch, inspector
from support.common import explain, predict, save_images


@pytest.fixture
def cropping_run(run, tmp_path):
    """A run on long grey strips, each of which is judged by the window round its one patch."""
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        strips = np.full((15, 32, 211, 3), 128, np.uint8)
        for strip in strips:
            left = rng.integers(60, 150)
            strip[:, left : left + 24] = rng.integers(0, 100, (32, 24, 3))
            strip[:, left : left + 24, channel] += 120
        save_images([Image.fromarray(strip) for strip in strips], tmp_path / "set" / name)

    explain("--images", tmp_path / "set", *seen_options(tmp_path), "--out", tmp_path / "run")
    return Run(tmp_path / "run")


def explanation_at(address, image, query=""):
    return json.loads(fetch(f"{address}/api/images/{image}?{query}"))["explanation"]


def type_box(page, edges):
    for field, edge in zip(page.locator(".edges input").all(), edges, strict=True):
        field.fill(str(edge))
    with redrawing(page):
        page.get_by_role("button", name="Apply").click()


def test_what_if_on_an_upload_starts_from_the_upload_itself(small_run, tab, tmp_path):
    # A smaller copy would blur these stripes into grey.
    pixels = np.full((1500, 1500, 3), 90, np.uint8)
    pixels[:, :30] = np.random.default_rng(0).integers(0, 2, (1500, 30, 3)) * 255
    Image.fromarray(pixels).save(tmp_path / "large.png")
    Image.fromarray(pixels[:30, :30]).save(tmp_path / "corner.png")

    with inspector(small_run.folder) as address:
        page = tab(address)
        page.set_input_files("#upload", tmp_path / "large.png")
        page.wait_for_url("**/images/u*", timeout=SLOW)
        logit = page.inner_text("#logit")
        page.get_by_text("Or type the box's edges").click()

        type_box(page, [0, 0, 100, 100])
        assert page.inner_text("#logit") == logit

        type_box(page, [0, 0, 2, 2])
        (expected,) = predict(small_run.folder, tmp_path / "corner.png")
        assert download_json(page)["logit"] == pytest.approx(expected["logit"], abs=1e-3)


def test_painting_keeps_the_box_and_the_own_box_can_be_typed_again(cropping_run, tab):
    own = cropping_run.explanations[0]
    assert 0.2 < own["box"][0] < own["box"][2] < 0.9

    with inspector(cropping_run.folder) as address:
        # This paint lies outside the box, and would draw the model's own choice of box to itself.
        painted = explanation_at(address, 0, "cover=25,0,26,100;0,0,10,50")
        assert painted["box"] == pytest.approx(own["box"])

        page = tab(f"{address}/images/0")
        logit = page.inner_text("#logit")
        page.get_by_text("Or type the box's edges").click()
        typed = [field.input_value() for field in page.locator(".edges input").all()]
        assert list(map(float, typed)) == pytest.approx(np.multiply(own["box"], 100), abs=0.051)

        type_box(page, [0, 0, 50, 50])
        assert page.inner_text("#logit") != logit
        type_box(page, typed)
        assert page.inner_text("#logit") == logit
        assert page.locator("#what-if").count() == 0

        type_box(page, [0, 0, 50, 50])
        page.click("#own-box")
        expect(page.locator("#logit")).to_have_text(logit)


def test_sentence_blames_the_bias_only_where_both_tables_do(run, address, page):
    blamed = []
    for image in range(len(run.explanations)):
        for query in ("step=1&versus=0", "step=1&versus=1", "step=0", ""):
            view = json.loads(fetch(f"{address}/api/images/{image}?{query}"))
            if "its bias" not in view["sentence"]:
                continue

            why = view["explanation"]
            versus = view["versus"]
            assert why["bias"] > sum(max(0, it["contribution"]) for it in why["concepts"])
            assert versus["bias"] > sum(max(0, it["value"]) for it in versus["concepts"])
            blamed.append(f"/images/{image}?{query}")

    page.goto(blamed[0])
    expect(page.locator("#sentence")).to_contain_text("its bias")
    assert numbers(page, "#versus .measure .number")[-1] > 0


def test_map_has_a_key_and_lies_on_a_grey_picture(small_run, tab):
    blue = small_run.where(lambda it: it["label"] == "bluish")[0]
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/images/{blue}")
        expect(page.locator(".portrait .scale")).to_be_visible()
        expect(page.locator("#where .scale")).to_be_visible()

        def colourfulness():
            shot = page.locator("#canvas").screenshot(style="#pushes { visibility: hidden }")
            pixels = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))[5:-5, 5:-5]
            return np.ptp(pixels, axis=2).mean()

        assert colourfulness() < 1
        page.check("#plain")
        assert colourfulness() > 5


def test_swipe_scrolls_on_a_phone_unless_drawing_is_asked_for(small_run, browser):
    phone = browser.new_context(
        viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True
    )
    page = phone.new_page()
    touch = phone.new_cdp_session(page)

    def swipe_up():
        x, y, width, height = page.locator("#canvas").bounding_box().values()
        for step in range(11):
            point = {"x": x + width * (0.3 + 0.01 * step), "y": y + height * (0.8 - 0.04 * step)}
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        page.wait_for_timeout(200)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with inspector(small_run.folder) as address:
        admit(page, address)
        for path in ("images/0", "training/0"):
            page.goto(f"{address}/{path}")
            swipe_up()
            assert page.evaluate("scrollY") > 0
            assert "box=" not in page.url

            page.click("#draw")
            page.evaluate("scrollTo(0, 0)")
            swipe_up()
            page.wait_for_url("**box=*")
            expect(page.locator("#draw")).to_have_attribute("aria-pressed", "false")

    phone.close()


def test_search_finds_pictures_by_words_and_by_likeness(small_run, tab, tmp_path):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/search")
        page.fill("[name=words]", "<i>sand")
        page.keyboard.press("Enter")
        expect(page.locator(".tile")).to_have_count(48, timeout=SLOW)

        found = json.loads(fetch(f"{address}/api/search?words=sand"))["found"]
        command = ["search", small_run.folder.parent / "set", "sand", "--json", "--top", 48]
        listed = explain(*command, *seen_options(tmp_path)[2:4]).splitlines()
        assert [it["image"] for it in found] == [json.loads(line)["image"] for line in listed]

        for path in ("images/7", "training/7"):
            page.goto(f"{address}/{path}")
            page.get_by_role("link", name="Find like pictures").click()
            assert page.locator(".tile").first.get_attribute("href").startswith(f"/{path}?")

        with open(found[0]["image"], "rb") as file:
            upload = json.loads(fetch(f"{address}/api/uploads", file.read()))["id"]
        like = json.loads(fetch(f"{address}/api/search?image={upload}"))["found"]
        assert like[0]["image"] == found[0]["image"]

    evaluation = tmp_path / "evaluation"
    test_folder = small_run.folder.parent / "set/test"
    explain("evaluate", "--model", small_run.folder, test_folder, "--out", evaluation)
    with inspector(evaluation) as address:
        assert json.loads(fetch(f"{address}/api/search?image=7"))["found"][0]["row"] == 7
