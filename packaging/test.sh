#!/usr/bin/env bash
# Builds every package from a clone of HEAD, removes the clone, then installs each package and runs a kernel with it.
# It installs and removes the Debian package, so run it as root on a machine that can be thrown away. It needs lintian.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/build} XDG_CACHE_HOME=$work/cache
step() { echo "== $*"; }

git clone -q "$checkout" clone
cp -r clone/examples .
cc examples/saxpy.c -o saxpy -lOpenCL
step building
make -s -C clone deb wheel
portable=$CARGO_TARGET_DIR/$(uname -m)-unknown-linux-gnu/release
make -s -C clone install BUILD="$portable" DESTDIR="$work/staged" PREFIX=/opt/cruller
cargo install -q --locked --git "file://$work/clone" --root cargo cruller
mv clone/target/packages clone/Makefile .
rm -rf clone "$work/build"

step the Debian package
[ "$(dpkg-deb -f packages/*.deb Depends)" = "libc6 (>= 2.17)" ]
lintian --fail-on error packages/*.deb
listing() { find /etc /usr/bin /usr/lib /usr/share -maxdepth 3 | sort; }
listing > before
dpkg -i packages/*.deb
dpkg -i packages/*.deb # as an upgrade
OCL_ICD_VENDORS=cruller.icd ./saxpy | grep Cruller
cruller check -- ./saxpy
library=/usr/lib/cruller/libcruller.so
[ "$(stat -c %s $library)" -lt 10000000 ]
objdump -p $library | awk '$1 == "NEEDED" && $2 !~ /^(libc|libm|libdl|libpthread|ld-linux.*)\.so/ { print; exit 1 }'
[ "$(objdump -T /usr/bin/cruller /usr/lib/cruller/*.so | grep -oP 'GLIBC_2\.\K\d+' | sort -n | tail -1)" -le 17 ]
dpkg -r cruller
listing | diff before -

step the wheel
python3 -m venv venv
venv/bin/pip install -q --disable-pip-version-check packages/*manylinux2014*.whl pyopencl
mkdir no-drivers
OCL_ICD_VENDORS=$work/no-drivers venv/bin/python examples/saxpy.py | grep Cruller
venv/bin/cruller check -- ./saxpy | grep Cruller

step make install
staged/opt/cruller/bin/cruller exec -- ./saxpy | grep Cruller
grep -qx /opt/cruller/lib/cruller/libcruller.so staged/etc/OpenCL/vendors/cruller.icd
make -s uninstall DESTDIR="$work/staged" PREFIX=/opt/cruller
[ -z "$(find staged -type f)" ]

step cargo install
cargo/bin/cruller check -- ./saxpy | grep Cruller
cargo/bin/cruller exec --i915 -- ./saxpy | grep -v Software
cargo uninstall -q --root cargo cruller
[ -z "$(ls cargo/bin)" ]
step all packages work
