import pytest

from checks.layers import circle

ROOT = "mod a;\nmod b;\npub use a::A;\npub use b::B;\n"


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"a": "use crate::B;", "b": "/// See [`crate::A`].\npub struct B;"}, None),
        ({"a": "use crate::{B, b::{self, C}};", "b": "fn f(_: crate::A) {}"}, {"a", "b"}),
        ({"a": "use crate::B;", "b": "#[cfg(test)]\nmod tests {\n use crate::A;\n}"}, None),
        ({"a/mod": "mod x;\nfn f() { x::g() }", "a/x": "use super::f;", "b": ""}, {"a", "a::x"}),
        (
            {"a/mod": "", "a/x": "use crate::B;", "a/y": "", "b": "use crate::a::y::Y;"},
            {"a", "b"},
        ),
    ],
)
def test_circles_are_found_through_re_exports_and_between_folders(tmp_path, files, expected):
    for name, text in {"lib": ROOT, **files}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.rs").write_text(text)
    found = circle(tmp_path)
    assert (found and set(found)) == expected
