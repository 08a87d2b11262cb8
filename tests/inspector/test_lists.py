"""Lists of pictures, classes and concepts, and every page at three widths."""

import re

import pytest
from pages import numbers, overflow, refit, settled, tiles
from playwright.sync_api import expect

from generators.synthetic import write_arrays
from support.browser import inspector
from support.common import explain

PAGES = [
    "images",
    "images/0",
    "classes",
    "classes/0",
    "concepts",
    "concepts/0",
    "training",
    "training/0",
    "audit",
    "fix",
]

LOWEST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (byte) => (byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) =>
    0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const ground = (node) => {
    const colour = node ? channels(getComputedStyle(node).backgroundColor) : [255, 255, 255];
    return colour[3] === 0 ? ground(node.parentElement) : colour;
  };
  const contrast = (node) => light(channels(getComputedStyle(node).color)) / light(ground(node));
  const ratios = [...document.querySelectorAll(".wrong, .right, .muted, .number")].map(contrast);
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def test_pictures_sort_by_confidence_and_a_bound_goes_by_what_a_tile_says(page, run):
    chances = sorted(why["probability"] for why in run.explanations)
    page.goto("/images")
    for order, expected in (("unsurest", chances), ("surest", chances[::-1])):
        settled(page, lambda order=order: page.select_option("[name=sort]", order))
        assert [run.explanations[index]["probability"] for index in tiles(page)] == expected[:48]
    for index, shown in list(zip(tiles(page), numbers(page, ".tile small"), strict=True))[:8]:
        page.goto(f"/images?min_percent={shown:.0f}&max_percent={shown:.0f}")
        assert index in tiles(page)


def test_search_takes_plurals_and_any_order_and_says_when_it_finds_nothing(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/concepts")
        for search in ("bottles", "cap bottle", "BOTT"):
            settled(page, lambda search=search: page.fill("[name=search]", search))
            assert page.locator("td a").all_inner_texts() == ["a bottle cap"]
        page.fill("[name=search]", "zebra")
        expect(page.locator("#nothing")).to_be_visible()
        assert page.locator("th").count() == 0


def test_class_shows_its_bias_and_blames_only_what_pushed_the_wrong_way(page, run):
    for index, bias in enumerate(run.bias):
        page.goto(f"/classes/{index}")
        assert numbers(page, "#bias") == pytest.approx([bias], abs=0.006)
        blamed = page.locator("#missed .number, #claimed .number").all_inner_texts()
        assert blamed and not any(re.match("[-−]", text) for text in blamed)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_a_contrast_of_four_and_a_half(page, run, scheme):
    page.emulate_media(color_scheme=scheme)
    wrong = run.where(lambda why: why["label"] != why["prediction"])[0]
    for path in ("/images", f"/images/{wrong}"):
        page.goto(path)
        assert page.locator(".wrong").count() and page.evaluate(LOWEST_CONTRAST) >= 4.5


def assert_every_page_fits(page, address):
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        for path in PAGES:
            assert page.goto(f"{address}/{path}").ok, path
            assert overflow(page) <= 0, (path, width)
            assert page.evaluate(
                "[...document.images].every(image => !image.complete || image.naturalWidth)"
            ), path


def test_every_page_fits_a_phone_a_tablet_and_a_laptop(small_run, tab):
    with inspector(small_run.folder) as address:
        assert_every_page_fits(tab(address), address)


def test_run_with_100_classes_and_no_pictures_can_be_browsed_and_fixed(run, tab, tmp_path):
    explain("--config", write_arrays(tmp_path, 600, 300, 150, 100), "--out", tmp_path / "run")
    with inspector(tmp_path / "run") as address:
        page = tab(f"{address}/classes")
        expect(page.locator(".strength a")).to_have_count(100)
        assert_every_page_fits(page, address)
        refit(page, "concept 7")
        expect(page.locator("#applied")).to_contain_text("concept 7")
