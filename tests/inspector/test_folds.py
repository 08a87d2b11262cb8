"""Tests of the inspector on a cross-validated run, in which each fold's model has its own words."""

import json

from run_files import TRUST_WORDS, seen_options

from support.browser import fetch, inspector
from support.common import explain, read_explanations


def concept_links(page):
    """Return the text and the path of each link from a picture's explanation to a concept."""
    links = page.locator("#waterfall a, #versus a")
    return links.evaluate_all("all => all.map(a => [a.textContent, a.pathname])")


def test_link_from_a_folds_concept_leads_to_the_same_concept_of_the_run(small_run, tab):
    home = small_run.folder.parent
    folded = home / "folded"
    options = [*seen_options(home), *TRUST_WORDS]
    explain("--images", home / "set", *options, "--folds", 3, "--out", folded)
    explanations = read_explanations(folded)

    linked_count = 0
    with inspector(folded) as address:
        page = tab(address)
        for index in range(0, len(explanations), 9):
            page.goto(f"{address}/images/{index}")
            links = concept_links(page)

            # Each fold finds patterns of its own, so only a word has a page to link to.
            concepts = explanations[index]["concepts"]
            words = {concept["text"] for concept in concepts if concept["kind"] == "word"}
            assert {text for text, _ in links} == words

            for text, path in links:
                assert json.loads(fetch(f"{address}/api{path}"))["text"] == text
            linked_count += len(links)

    assert linked_count > 0
