"""Tests of the check for long lines and tuple bindings."""

from pathlib import Path

import pytest

from checks import style


def faulty_lines(code, suffix):
    return [fault.line for fault in style.find_faults(code, suffix)]


def test_a_line_may_have_100_characters_however_many_bytes_they_take():
    assert faulty_lines("é" * 100 + "\n" + "x" * 101, ".css") == [2]


@pytest.mark.parametrize(
    "suffix, code",
    [
        (".rs", "let (a, b) = (x, y);"),
        (".rs", "let (mut a, b): ([u8; 2], _) =\n    (\n f(x, ')'),\n \"(\",\n);"),
        (".rs", "fn f<'a>(x: &'a str) { let [a, b] = [x, y]; }"),
        (".rs", "(self.a, self.b) = (x, y);"),
        (".js", "const [a, b] = [x, 'y'];"),
        (".py", "a, b = x, y"),
        (".py", "(a, b) = (\n    x,\n    y,\n)"),
    ],
)
def test_a_tuple_binding_is_listed_at_its_first_line(suffix, code):
    assert faulty_lines("\n" + code, suffix) == [2]


@pytest.mark.parametrize(
    "suffix, code",
    [
        (".rs", "let (a, b) = pair(x, y);"),
        (".rs", "let (a, b) = (0..n).partition(f);"),
        (".rs", "let [a, b] = [x, y].map(f);"),
        (".rs", "let (Some(a), Some(b)) = (x, y) else { return };"),
        (".rs", "if let (Some(a), Some(b)) = (x, y) {}"),
        (".rs", "(a, b) = (b, a);"),
        (".rs", "// let (a, b) = (x, y);"),
        (".rs", 'let code = r#"" let (a, b) = (x, y);"#;'),
        (".js", "const [a, b] = pair;"),
        (".py", "a, b = pair"),
        (".py", "a[0], b = b, a[0]"),
    ],
)
def test_unpacking_matching_swapping_and_quoted_code_are_allowed(suffix, code):
    assert faulty_lines(code, suffix) == []


def test_stored_output_is_skipped_but_the_script_that_made_it_is_checked():
    assert not style.is_source(Path("tests/frozen/run/report.html"))
    assert style.is_source(Path("tests/frozen/freeze.sh"))
    assert style.is_source(Path("tests/golden/make_golden.py"))
    assert style.is_source(Path(".ci/run"))


def test_paths_limit_the_check():
    assert style.source_files([style.ROOT / ".ci"]) == [Path(".ci/run")]
