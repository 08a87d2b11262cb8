"""List the source lines that are too long, and the statements that bind values as a tuple.

`let (a, b) = (x, y);` packs two steps into one statement, and no formatter or linter objects to
it. Formatters also leave long strings, comments and templates alone. The exit status is 1 if
anything is listed.
"""

import argparse
import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAX_COLUMNS = 100

SOURCE_SUFFIXES = {".rs", ".html", ".svg", ".css", ".js", ".py", ".pyi", ".sh"}

# These folders hold a program's output. Only the scripts that generate it there are source code.
OUTPUT_FOLDERS = {"frozen", "golden", "images"}
OUTPUT_SUFFIXES = {".html", ".svg", ".css", ".js"}

RUST_COMMENT_OR_LITERAL = re.compile(
    r"""
      //[^\n]*
    | /\*.*?\*/
    | \bb?r(?P<hashes>\#*)".*?"(?P=hashes)  # This is a raw string.
    | "(?:\\.|[^"\\])*"
    | '(?:\\.|[^'\\])'                      # This is a character. A lifetime has one quote.
    """,
    re.VERBOSE | re.DOTALL,
)
JAVASCRIPT_COMMENT_OR_LITERAL = re.compile(
    r"""
      //[^\n]*
    | /\*.*?\*/
    | "(?:\\.|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])*'
    | `(?:\\.|[^`\\])*`
    """,
    re.VERBOSE | re.DOTALL,
)

# A pattern opens with a bracket, either after a keyword or at the start of a plain assignment.
PATTERN_START = re.compile(r"(?:\b(?:let|const|var)\s+|^[ \t]*)(?=[(\[])", re.MULTILINE)
# An optional type, such as `([f32; 2], usize)`, stands between the pattern and its value.
EQUALS_BRACKET = re.compile(r"\s*(?::[^={}]+)?=\s*(?=[(\[])")
STATEMENT_END = re.compile(r"\s*;")


@dataclass(frozen=True, order=True)
class Fault:
    """One thing to correct in a file. Lines are counted from 1."""

    line: int
    message: str


@dataclass(frozen=True)
class BracketedList:
    """The comma-separated items in a pair of brackets, and the offset just after the pair."""

    items: list[str]
    end: int


def is_source(path: Path) -> bool:
    """Say whether a file is written by hand in one of the languages that are checked."""
    if path.suffix in OUTPUT_SUFFIXES and OUTPUT_FOLDERS.intersection(path.parts):
        return False
    if path.suffix:
        return path.suffix in SOURCE_SUFFIXES

    # A shell script needs no suffix, but it starts with the name of its interpreter.
    return (ROOT / path).read_bytes().startswith(b"#!")


def blank_out(code: str, pattern: re.Pattern[str]) -> str:
    """Replace each match with underscores, or with spaces if it is a comment, keeping its lines."""

    def blank(match: re.Match[str]) -> str:
        filler = " " if match[0].startswith("/") else "_"
        return re.sub(r"[^\n]", filler, match[0])

    return pattern.sub(blank, code)


def read_bracketed_list(code: str, start: int) -> BracketedList:
    """Split the brackets that open at `start` at their own commas, ignoring nested ones."""
    items = []
    item_start = start + 1
    depth = 0

    for offset in range(start, len(code)):
        character = code[offset]
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1

        if depth == 0 or (depth == 1 and character == ","):
            items.append(code[item_start:offset].strip())
            item_start = offset + 1
        if depth == 0:
            break

    return BracketedList([item for item in items if item], end=item_start)


def is_swap(targets: list[str], values: list[str]) -> bool:
    """A swap needs its tuple, because one assignment would overwrite what the next one reads."""
    return sorted(targets) == sorted(values)


def bracketed_tuple_bindings(code: str) -> Iterator[int]:
    """Yield the line of each tuple binding in Rust or JavaScript without comments or strings.

    `if let` and `let ... else` test several values at once, so they are not listed.
    """
    for start in PATTERN_START.finditer(code):
        targets = read_bracketed_list(code, start.end())
        equals = EQUALS_BRACKET.match(code, targets.end)
        if not equals:
            continue

        values = read_bracketed_list(code, equals.end())
        is_whole_value = STATEMENT_END.match(code, values.end)
        if is_whole_value and len(values.items) > 1 and not is_swap(targets.items, values.items):
            yield code.count("\n", 0, start.end()) + 1


def python_tuple_bindings(code: str) -> Iterator[int]:
    """Yield the line of each `a, b = x, y`."""
    for node in ast.walk(ast.parse(code)):
        if not isinstance(node, ast.Assign) or not isinstance(node.value, ast.Tuple | ast.List):
            continue

        target = node.targets[0]
        if isinstance(target, ast.Tuple | ast.List):
            targets = [ast.unparse(item) for item in target.elts]
            values = [ast.unparse(item) for item in node.value.elts]
            if len(values) > 1 and not is_swap(targets, values):
                yield node.lineno


def tuple_bindings(code: str, suffix: str) -> Iterator[int]:
    """Yield the line of each tuple binding, in the language that the file's suffix names."""
    if suffix == ".py":
        yield from python_tuple_bindings(code)
    elif suffix == ".rs":
        yield from bracketed_tuple_bindings(blank_out(code, RUST_COMMENT_OR_LITERAL))
    elif suffix == ".js":
        yield from bracketed_tuple_bindings(blank_out(code, JAVASCRIPT_COMMENT_OR_LITERAL))


def find_faults(code: str, suffix: str) -> list[Fault]:
    """Return all the faults in one file's text, in the order of their lines."""
    faults = [
        Fault(number, f"the line has {len(line)} columns, and the limit is {MAX_COLUMNS}")
        for number, line in enumerate(code.split("\n"), start=1)
        if len(line) > MAX_COLUMNS
    ]
    for number in tuple_bindings(code, suffix):
        faults.append(Fault(number, "bind each value of this tuple in a statement of its own"))

    return sorted(faults)


def source_files(paths: list[Path]) -> list[Path]:
    """List the source files under `paths`, relative to the root, with new ones not yet added."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    command += [str(path.resolve()) for path in paths]
    listing = subprocess.check_output(command, cwd=ROOT, text=True)

    files = sorted({Path(name) for name in listing.split("\0")})
    return [file for file in files if (ROOT / file).is_file() and is_source(file)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="check only these files and folders")
    arguments = parser.parse_args()

    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    passed = True
    for file in source_files(arguments.paths):
        for fault in find_faults((ROOT / file).read_text(), file.suffix):
            print(f"{file}:{fault.line}: {fault.message}")
            passed = False

    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
