#!/usr/bin/env bash
# deb.sh BUILD OUT: wraps what `make install` installs as a Debian package. Needs dpkg-dev.
set -euo pipefail
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
checkout=$(realpath "$(dirname "$0")/..")
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

make -s -C "$checkout" install BUILD="$build" DESTDIR="$work/root" PREFIX=/usr
gzip -9n root/usr/share/man/man1/cruller.1
mv root/usr/share/zsh/{site-functions,vendor-completions}
install -D -m 644 -t root/usr/share/doc/cruller "$checkout/README.md"
cp -r "$checkout/docs" root/usr/share/doc/cruller/
cat "$checkout"/LICENSE-{MIT,APACHE} > root/usr/share/doc/cruller/copyright

mkdir debian root/DEBIAN
touch debian/control # dpkg-shlibdeps insists on one.
depends=$(dpkg-shlibdeps -O root/usr/bin/cruller root/usr/lib/cruller/*.so 2> /dev/null)

# The ICD file is no conffile: left behind, it would name a library that is gone.
cat > root/DEBIAN/control << END
Package: cruller
Version: $("$build/cruller" --version | cut -d' ' -f2)
Architecture: $(dpkg --print-architecture)
Maintainer: ${MAINTAINER:-The Cruller project}
Installed-Size: $(du -sk root | cut -f1)
Depends: ${depends#*=}
Recommends: ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL 3.1 for Intel Gen7 to Gen9 GPUs, and for any processor
 An OpenCL driver for Ivy Bridge to Comet Lake, a software GPU that runs the
 same machine code, and a command that checks and profiles kernels.
END
dpkg-deb --root-owner-group --build root "$out"
