#!/usr/bin/env python3
"""wheel.py BUILD OUT: wraps what `make install` installs as a wheel, where PyOpenCL's own loader finds it."""

import base64
import hashlib
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent

# PyOpenCL's wheels carry an ICD loader in this folder, which it also searches. `dlopen` reads $ORIGIN as that folder.
REGISTRATION = {"pyopencl/.libs/cruller.icd": b"$ORIGIN/../../cruller/lib/cruller/libcruller.so\n"}

METADATA = """\
Metadata-Version: 2.4
Name: cruller
Version: {version}
Summary: OpenCL 3.1 for Intel Gen7 to Gen11 GPUs, and for any processor
License-Expression: MIT OR Apache-2.0
License-File: LICENSE-MIT
License-File: LICENSE-APACHE
Description-Content-Type: text/markdown

{readme}"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def platforms(binaries: list[Path]) -> list[str]:
    """The oldest glibc with every symbol that the binaries use decides where the wheel can be installed."""
    minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", output("objdump", "-T", *binaries))))
    # A pip older than 20.3 knows glibc 2.17 only by the first of these names.
    names = ["manylinux2014", "manylinux_2_17"] if minor <= 17 else [f"manylinux_2_{minor}"]
    return [f"{name}_{platform.machine()}" for name in names]


def record(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def write(path: Path, files: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as wheel:
        for name, contents in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.startswith("cruller/bin/") else 0o100644) << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, out = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as root:
        output("make", "-C", CHECKOUT, "install", f"BUILD={build}", f"DESTDIR={root}", "PREFIX=/cruller")
        binaries = [Path(root, "cruller/bin/cruller"), *sorted(Path(root).glob("cruller/lib/cruller/*"))]
        files = {str(path.relative_to(root)): path.read_bytes() for path in binaries}
        compatible = platforms(binaries)
    version = output(build / "cruller", "--version").split()[1]
    info = f"cruller-{version}.dist-info"
    tags = "".join(f"Tag: py3-none-{name}\n" for name in compatible)
    texts = {
        "cruller/__init__.py": (CHECKOUT / "packaging/launcher.py").read_text(),
        f"{info}/METADATA": METADATA.format(version=version, readme=(CHECKOUT / "README.md").read_text()),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: cruller\nRoot-Is-Purelib: false\n{tags}",
        f"{info}/entry_points.txt": "[console_scripts]\ncruller = cruller:_main\n",
        **{f"{info}/licenses/{path.name}": path.read_text() for path in sorted(CHECKOUT.glob("LICENSE-*"))},
    }
    files |= REGISTRATION | {name: text.encode() for name, text in texts.items()}
    records = "".join(record(name, contents) for name, contents in files.items()) + f"{info}/RECORD,,\n"
    out.mkdir(parents=True, exist_ok=True)
    path = out / f"cruller-{version}-py3-none-{'.'.join(compatible)}.whl"
    write(path, files | {f"{info}/RECORD": records.encode()})
    print(path)


if __name__ == "__main__":
    main()
