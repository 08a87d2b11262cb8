"""Tests of the check for broken links in the docs."""

from checks.links import broken_links


def test_missing_files_and_headings_are_found(tmp_path):
    (tmp_path / "a.md").write_text("# Is it `true`?\n```sh\n# a comment\n```\n")

    working = ["a.md#is-it-true", "https://example.org/"]
    broken = ["a.md#a-comment", "c.md", "#gone"]
    (tmp_path / "b.md").write_text(" ".join(f"[text]({link})" for link in working + broken))

    assert list(broken_links(tmp_path / "b.md")) == broken
