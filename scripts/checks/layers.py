"""Fail if a crate's files, or its folders, import each other in a circle.

A name counts as coming from the file that defines it, however it was re-exported. Tests are free.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

ROOT = Path(__file__).resolve().parents[2]
USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
TESTS = re.compile(r"^#\[cfg\(test\)\]\n(?:#.*\n)*mod \w+ \{.*", re.MULTILINE | re.DOTALL)


def leaves(tree: str) -> Iterator[tuple[Module, str]]:
    """Each path of a `use`, with the name that it binds."""
    while group := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree):
        members = [group[1] + part.strip() for part in group[2].split(",") if part.strip()]
        tree = tree[: group.start()] + ",".join(members) + tree[group.end() :]
    for leaf in tree.split(","):
        path, _, alias = leaf.strip().partition(" as ")
        parts = tuple(path.removesuffix("::self").split("::"))
        yield parts, alias or parts[-1]


class Crate:
    def __init__(self, source: Path) -> None:
        self.texts: dict[Module, str] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            if parts[0] != "bin" and not parts[-1].endswith("tests"):
                text = re.sub(r"//.*", "", TESTS.sub("", file.read_text()))
                self.texts[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = text

    def home(self, module: Module, path: Module) -> Module | None:
        """The file that defines what `path` names in `module`, unless it is another crate's."""
        if path[0] not in ("crate", "self", "super") and (*module, path[0]) not in self.texts:
            return None
        for part in path:
            if part in ("crate", "self", "super"):
                module = {"crate": (), "self": module, "super": module[:-1]}[part]
            elif (*module, part) in self.texts:
                module = (*module, part)
            else:
                for _, tree in USE.findall(self.texts[module]):
                    for source, name in leaves(tree):
                        if name == part:
                            return self.home(module, source)
                break
        return module

    def imports(self) -> Iterator[tuple[Module, Module]]:
        for module, text in self.texts.items():
            rest = USE.sub("", text)
            paths = [tuple(path.split("::")) for path in INLINE_PATH.findall(rest)]
            paths += [(child,) for child in re.findall(r"(?<![:\w])(\w+)::", rest)]
            for public, tree in USE.findall(text):
                for path, name in leaves(tree):
                    if not public or re.search(rf"(?<!mod )\b{re.escape(name)}\b", rest):
                        paths.append(path)
            for path in paths:
                if (home := self.home(module, path)) not in (None, module):
                    yield module, home or ()


def circle(source: Path) -> list[str] | None:
    files: dict[Module, set[Module]] = defaultdict(set)
    folders: dict[Module, set[Module]] = defaultdict(set)
    for user, used in Crate(source).imports():
        files[user].add(used)
        for depth, (part, other) in enumerate(zip(user, used, strict=False), start=1):
            if part != other:
                folders[user[:depth]].add(used[:depth])
                break
    try:
        for graph in (files, folders):
            TopologicalSorter(graph).prepare()
    except CycleError as error:
        return ["::".join(module) or "the root" for module in reversed(error.args[1])]
    return None


if __name__ == "__main__":
    roots = [*ROOT.glob("crates/*/src"), *ROOT.glob("crates/*/src/bin/*"), ROOT / "python/src"]
    circles = {root: found for root in roots if (found := circle(root))}
    for root, found in circles.items():
        print(f"{root.relative_to(ROOT)}: {' uses '.join(found)}")
    sys.exit(1 if circles else 0)
