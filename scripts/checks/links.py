"""Fail if a Markdown file links to a file or a heading that the repository does not have."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(path: Path) -> str:
    """Read a Markdown file without its code blocks, where `#` does not start a heading."""
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text())


def anchors(path: Path) -> set[str]:
    """Return the anchors that GitHub derives from a file's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(path: Path) -> Iterator[str]:
    """Yield a file's relative links that lead nowhere. Links to the web are not followed."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(path)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path

        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def main() -> None:
    names = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).splitlines()

    faults = []
    for name in names:
        for link in broken_links(ROOT / name):
            faults.append(f"{name}: {link} leads nowhere")

    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
