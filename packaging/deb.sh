#!/usr/bin/env bash
# deb.sh BUILD OUT: wraps what `make install` installs as a Debian package. Needs binutils.
set -euo pipefail
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
checkout=$(realpath "$(dirname "$0")/..")
version=$("$build/cruller" --version | cut -d' ' -f2)
# The project has no address. Whoever hands the package on should give their own.
maintainer=${MAINTAINER:-The Cruller project <cruller@maintainer.invalid>}
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

make -s -C "$checkout" install BUILD="$build" DESTDIR="$work/root" PREFIX=/usr
gzip -9n root/usr/share/man/man1/cruller.1
mv root/usr/share/zsh/{site-functions,vendor-completions}

# A file in /etc would be a conffile, which outlives its package and would then name a library that is gone.
mv root/etc/OpenCL/vendors/cruller.icd root/usr/lib/cruller/
ln -s /usr/lib/cruller/cruller.icd root/etc/OpenCL/vendors/

doc=root/usr/share/doc/cruller
install -D -m 644 -t $doc "$checkout"/{README,CONTRIBUTING}.md
(cd "$checkout" && find docs -name '*.md' -exec install -D -m 644 {} "$work/$doc/{}" \;)
gzip -9n < "$checkout/CHANGELOG.md" > $doc/NEWS.gz
gzip -9n > $doc/changelog.gz << END
cruller ($version) stable; urgency=medium

  * NEWS.gz lists the changes.

 -- $maintainer  $(date -R -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
cat - "$checkout/LICENSE-MIT" > $doc/copyright << END
Cruller may be used under the Apache License, version 2.0, which is in
/usr/share/common-licenses/Apache-2.0, or under the following.

END

# dpkg-shlibdeps would ask for this machine's glibc, in which the thread functions have moved to another library.
needs=$(objdump -p root/usr/bin/cruller root/usr/lib/cruller/*.so)
depends="libc6 (>= $(grep -oP 'GLIBC_\K[\d.]+' <<< "$needs" | sort -V | tail -1))"
[[ $needs != *libgcc_s* ]] || depends+=", libgcc-s1 | libgcc1"

mkdir root/DEBIAN
(cd root && find usr -type f -print0 | sort -z | xargs -0 md5sum > DEBIAN/md5sums)
cat > root/DEBIAN/control << END
Package: cruller
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk root | cut -f1)
Depends: $depends
Recommends: ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL 3.1 for Intel Gen7 to Gen11 GPUs, and for any processor
 An OpenCL driver for Ivy Bridge to Jasper Lake, a software GPU that runs the
 same machine code, and a command that checks and profiles kernels.
END
# Ubuntu's own choice is zstd, which an old dpkg cannot read.
dpkg-deb --root-owner-group -Zxz --build root "$out"
