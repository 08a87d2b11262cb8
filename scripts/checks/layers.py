"""Fail if the files of a crate, or its folders, import each other in a circle.

Cargo keeps the crates themselves in layers. This check does the same inside each crate. A name
counts as coming from the file that defines it, however it was re-exported. Tests may import
anything.

The check reads the source with regular expressions, and so relies on the layout of rustfmt.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A Rust path such as `crate::a::B`, split at each `::`.
RustPath = tuple[str, ...]
# A file's module, as its path from the crate's root. The root itself is the empty tuple.
Module = tuple[str, ...]
# For each module, the modules that it uses.
Graph = dict[Module, set[Module]]

ROOT = Path(__file__).resolve().parents[2]

# These files hold the module of their folder.
FOLDER_FILES = ("lib", "main", "mod")
PATH_KEYWORDS = ("crate", "self", "super")

COMMENT = re.compile(r"//.*")
INLINE_TEST_MODULE = re.compile(
    r"^#\[cfg\(test\)\]\n(?:#[^\n]*\n)*(?:pub\S* )?mod \w+ \{\n.*?^\}", re.MULTILINE | re.DOTALL
)
USE = re.compile(r"^\s*(?P<visibility>pub(?:\([^)]*\))? )?use (?P<tree>[^;]+);", re.MULTILINE)
INNERMOST_BRACES = re.compile(r"(?P<prefix>(?:\w+::)*)\{(?P<members>[^{}]*)\}")
# This matches any path with several parts. Those that lead out of the crate are dropped later.
INLINE_PATH = re.compile(r"(?<![:\w])\w+(?:::\w+)+")


@dataclass(frozen=True)
class Import:
    """One name that a `use` statement brings in."""

    path: RustPath
    name: str
    is_re_export: bool


def expand_braces(tree: str) -> list[str]:
    """Turn `a::{b, c::{d, e}}` into `a::b`, `a::c::d` and `a::c::e`."""
    while braces := INNERMOST_BRACES.search(tree):
        members = [member.strip() for member in braces["members"].split(",")]
        paths = [braces["prefix"] + member for member in members if member]
        tree = tree[: braces.start()] + ",".join(paths) + tree[braces.end() :]

    return [path.strip() for path in tree.split(",")]


def imports_of(code: str) -> Iterator[Import]:
    """Yield everything that the `use` statements of a file bring in."""
    for statement in USE.finditer(code):
        for leaf in expand_braces(statement["tree"]):
            written_path, _, alias = leaf.partition(" as ")
            path = tuple(written_path.removesuffix("::self").split("::"))
            yield Import(path, alias or path[-1], is_re_export=bool(statement["visibility"]))


def paths_used_by(code: str) -> Iterator[RustPath]:
    """Yield the paths on which a file depends. Only passing a name on is not a dependency."""
    body = USE.sub("", code)

    for path in INLINE_PATH.findall(body):
        yield tuple(path.split("::"))

    for imported in imports_of(code):
        is_in_body = re.search(rf"(?<!mod )\b{re.escape(imported.name)}\b", body)
        if is_in_body or not imported.is_re_export:
            yield imported.path


def read_modules(source: Path) -> dict[Module, str]:
    """Return the code of each module in a crate's source folder, without comments and tests."""
    modules = {}

    for file in sorted(source.rglob("*.rs")):
        parts = file.relative_to(source).with_suffix("").parts
        is_another_crate = parts[0] == "bin"
        is_test = any(part.endswith("tests") for part in parts)
        if is_another_crate or is_test:
            continue

        module = parts[:-1] if parts[-1] in FOLDER_FILES else parts
        code = INLINE_TEST_MODULE.sub("", file.read_text())
        modules[module] = COMMENT.sub("", code)

    return modules


class Crate:
    """The modules of one crate, and the way that paths lead from one to another."""

    def __init__(self, source: Path) -> None:
        self.code = read_modules(source)
        self.imports = {module: list(imports_of(code)) for module, code in self.code.items()}

    def defining_module(self, start: Module, path: RustPath) -> Module | None:
        """Follow a path that is written in `start`. Return None if it leads out of the crate."""
        if path[0] not in PATH_KEYWORDS and (*start, path[0]) not in self.code:
            return None

        module = start
        for part in path:
            if part == "crate":
                module = ()
            elif part == "super":
                module = module[:-1]
            elif (*module, part) in self.code:
                module = (*module, part)
            elif part != "self":
                return self.origin_of_item(module, part)

        return module

    def origin_of_item(self, module: Module, name: str) -> Module | None:
        """Return the module that defines an item, which `module` may only have imported."""
        for imported in self.imports.get(module, []):
            if imported.name == name:
                return self.defining_module(module, imported.path)

        return module

    def file_graph(self) -> Graph:
        """Return the other files that each file uses."""
        graph: Graph = defaultdict(set)

        for module, code in self.code.items():
            for path in paths_used_by(code):
                used = self.defining_module(module, path)
                if used is not None and used != module:
                    graph[module].add(used)

        return graph


def folder_graph(files: Graph) -> Graph:
    """Lift each use to the level at which the two files' paths part.

    If `a/x.rs` uses `b/y.rs`, then the folder `a` uses the folder `b`.
    """
    graph: Graph = defaultdict(set)

    for user, used_modules in files.items():
        for used in used_modules:
            for depth in range(1, min(len(user), len(used)) + 1):
                if user[:depth] != used[:depth]:
                    graph[user[:depth]].add(used[:depth])
                    break

    return graph


def find_circle(source: Path) -> list[str] | None:
    """Return a circle of a crate's modules, of which each uses the next, if there is one."""
    files = Crate(source).file_graph()

    try:
        TopologicalSorter(files).prepare()
        TopologicalSorter(folder_graph(files)).prepare()
    except CycleError as error:
        circle = reversed(error.args[1])
        return ["::".join(module) or "the root" for module in circle]

    return None


def source_folders() -> list[Path]:
    """List the source folder of each crate. A binary in `src/bin` is a crate of its own."""
    libraries = [*ROOT.glob("crates/*/src"), ROOT / "python/src"]
    binaries = ROOT.glob("crates/*/src/bin/*")
    return sorted([*libraries, *binaries])


def main() -> None:
    passed = True
    for source in source_folders():
        if circle := find_circle(source):
            print(f"{source.relative_to(ROOT)}: {' uses '.join(circle)}")
            passed = False

    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
