#!/usr/bin/env python3
"""Looks for a miscompilation by rustc 1.95 in the MIR files given.

Its pass SimplifyComparisonIntegral deletes `b = x == C` on reaching `if b`, even when `b` is also read in between, as in
`n += usize::from(b)`. The sign is a `bool` that is read and never written. `.ci/release` runs this.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def suspects(mir: str) -> Iterator[str]:
    for function in re.split(r"\n(?=fn )", mir):
        read = set(re.findall(r"(?:copy|move) (_\d+)\b", function))
        written = set(re.findall(r"(?:^\s*|&mut |&raw mut )(_\d+)(?: =|;)", function, re.MULTILINE))
        if set(re.findall(r"let (?:mut )?(_\d+): bool;", function)) & (read - written):
            yield function.partition("\n")[0]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    found = [f"{path}: {head}" for path in sys.argv[1:] for head in suspects(Path(path).read_text(errors="replace"))]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
