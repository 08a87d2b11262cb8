"""Tests of the check for import circles, on small made-up crates."""

from checks.layers import ROOT, find_circle, source_folders

CRATE_ROOT = "mod a;\nmod b;\npub use a::A;\npub use b::B;\n"
TEST_MODULE = "#[cfg(test)]\nmod tests {\n    use crate::A;\n}\n"


def modules_in_circle(folder, files):
    """Write a crate whose root re-exports `a::A` and `b::B`, and return its circle's modules."""
    for name, code in {"lib.rs": CRATE_ROOT, **files}.items():
        file = folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(code)

    return set(find_circle(folder) or [])


def test_link_in_a_comment_is_not_an_import(tmp_path):
    files = {"a.rs": "use crate::B;", "b.rs": "/// See [`crate::A`].\npub struct B;"}

    assert not modules_in_circle(tmp_path, files)


def test_circle_is_found_through_re_exports(tmp_path):
    files = {"a.rs": "use crate::{B, b::{self, C}};", "b.rs": "fn f(_: crate::A) {}"}

    assert modules_in_circle(tmp_path, files) == {"a", "b"}


def test_name_of_another_crate_is_no_dependency_on_the_file_that_passes_it_on(tmp_path):
    files = {"a.rs": "use crate::B;\npub use explain_base::A;", "b.rs": "use crate::A;"}

    assert not modules_in_circle(tmp_path, files)


def test_inline_tests_may_import_anything(tmp_path):
    files = {"a.rs": "use crate::B;", "b.rs": TEST_MODULE}

    assert not modules_in_circle(tmp_path, files)


def test_code_after_inline_tests_is_still_checked(tmp_path):
    files = {"a.rs": "use crate::B;", "b.rs": TEST_MODULE + "fn f(_: crate::A) {}"}

    assert modules_in_circle(tmp_path, files) == {"a", "b"}


def test_files_and_folders_of_tests_may_import_anything(tmp_path):
    files = {
        "a.rs": "use crate::B;",
        "b/mod.rs": "",
        "b/speed_tests.rs": "use crate::A;",
    }
    assert not modules_in_circle(tmp_path, files)

    files["b/tests/speed.rs"] = "use crate::A;"
    assert not modules_in_circle(tmp_path, files)


def test_circle_is_found_between_a_module_and_its_child(tmp_path):
    files = {"a/mod.rs": "mod x;\nfn f() { x::g() }", "a/x.rs": "use super::f;", "b.rs": ""}

    assert modules_in_circle(tmp_path, files) == {"a", "a::x"}


def test_circle_is_found_between_folders_whose_files_have_none(tmp_path):
    files = {
        "a/mod.rs": "",
        "a/x.rs": "use crate::B;",
        "a/y.rs": "",
        "b.rs": "use crate::a::y::Y;",
    }

    assert modules_in_circle(tmp_path, files) == {"a", "b"}


def test_every_crate_is_checked():
    manifests = [*ROOT.glob("crates/*/Cargo.toml"), ROOT / "python/Cargo.toml"]

    assert {manifest.parent / "src" for manifest in manifests} <= set(source_folders())
