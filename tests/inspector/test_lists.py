"""Tests of the lists of pictures, classes and concepts, and of every page's layout."""

import re

import pytest
from pages import numbers, overflow, redrawing, refit, tiles
from playwright.sync_api import expect
from run_files import is_wrong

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

# This script returns the lowest contrast ratio of the page's coloured text, as WCAG defines it.
LOWEST_CONTRAST = """() => {
  function channels(colour) {
    return colour.match(/[\\d.]+/g).map(Number);
  }

  function linear(byte) {
    return byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4;
  }

  function luminance([red, green, blue]) {
    return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
  }

  function background(node) {
    const colour = node ? channels(getComputedStyle(node).backgroundColor) : [255, 255, 255];
    const isTransparent = colour[3] === 0;
    return isTransparent ? background(node.parentElement) : colour;
  }

  function contrast(node) {
    const text = channels(getComputedStyle(node).color);
    const ratio = (luminance(text) + 0.05) / (luminance(background(node)) + 0.05);
    return Math.max(ratio, 1 / ratio);
  }

  const nodes = [...document.querySelectorAll(".wrong, .right, .muted, .number")];
  return Math.min(...nodes.map(contrast));
}"""

NO_IMAGE_IS_BROKEN = "[...document.images].every(image => !image.complete || image.naturalWidth)"


def test_pictures_sort_by_confidence_and_filters_use_the_rounded_percentage(page, run):
    ascending = sorted(explanation["probability"] for explanation in run.explanations)
    page.goto("/images")

    for order, expected in (("unsurest", ascending), ("surest", ascending[::-1])):
        with redrawing(page):
            page.select_option("[name=sort]", order)
        assert [run.explanations[index]["probability"] for index in tiles(page)] == expected[:48]

    percentages = list(zip(tiles(page), numbers(page, ".tile small"), strict=True))
    for index, shown in percentages[:8]:
        page.goto(f"/images?min_percent={shown:.0f}&max_percent={shown:.0f}")
        assert index in tiles(page)


def test_search_takes_plurals_and_any_order_and_says_when_it_finds_nothing(small_run, tab):
    with inspector(small_run.folder) as address:
        page = tab(f"{address}/concepts")
        for search in ("bottles", "cap bottle", "BOTT"):
            with redrawing(page):
                page.fill("[name=search]", search)
            assert page.locator("td a").all_inner_texts() == ["a bottle cap"]

        page.fill("[name=search]", "zebra")
        expect(page.locator("#nothing")).to_be_visible()
        assert page.locator("th").count() == 0


def test_class_shows_its_bias_and_blames_only_what_pushed_the_wrong_way(page, run):
    for index, bias in enumerate(run.bias):
        page.goto(f"/classes/{index}")
        assert numbers(page, "#bias") == pytest.approx([bias], abs=0.006)

        blamed = page.locator("#missed .number, #claimed .number").all_inner_texts()
        assert blamed
        assert not any(re.match("[-−]", text) for text in blamed)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_a_contrast_of_four_and_a_half(page, run, scheme):
    page.emulate_media(color_scheme=scheme)
    wrong = run.where(is_wrong)[0]

    for path in ("/images", f"/images/{wrong}"):
        page.goto(path)
        assert page.locator(".wrong").count()
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def assert_every_page_fits(page, address):
    for width in (390, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        for path in PAGES:
            assert page.goto(f"{address}/{path}").ok, path
            assert overflow(page) <= 0, (path, width)
            assert page.evaluate(NO_IMAGE_IS_BROKEN), path


def test_every_page_fits_a_phone_a_tablet_and_a_laptop(small_run, tab):
    with inspector(small_run.folder) as address:
        assert_every_page_fits(tab(address), address)


def test_run_with_100_classes_and_no_pictures_can_be_browsed_and_fixed(run, tab, tmp_path):
    config = write_arrays(tmp_path, train=600, test=300, atoms=150, classes=100)
    explain("--config", config, "--out", tmp_path / "run")

    with inspector(tmp_path / "run") as address:
        page = tab(f"{address}/classes")
        expect(page.locator(".strength a")).to_have_count(100)
        assert_every_page_fits(page, address)

        refit(page, "concept 7")
        expect(page.locator("#applied")).to_contain_text("concept 7")
