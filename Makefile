# Cargo builds Cruller; this installs and packages what it built. docs/running/install.md explains the targets.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
# `cruller exec` looks for the libraries in ../lib/cruller and ../lib64/cruller.
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
# The ICD loader reads only this folder, whatever the prefix.
VENDORS ?= /etc/OpenCL/vendors
CARGO ?= cargo
BUILD ?= $(or $(CARGO_TARGET_DIR),target)/release
STRIP ?= -s

# Packages are linked against this glibc, by Zig's linker, whichever one this machine has.
GLIBC = 2.17
TRIPLE = $(shell uname -m)-unknown-linux-gnu
TOOLS = $(abspath target/packaging)
PORTABLE = $(or $(CARGO_TARGET_DIR),target)/$(TRIPLE)/release

LIBRARIES = libcruller.so libcruller_vi915.so
MANUAL = man/man1/cruller.1
BASH = bash-completion/completions/cruller
FISH = fish/vendor_completions.d/cruller.fish
ZSH = zsh/site-functions/_cruller

# Installs, as file $(2) of the data folder, what `cruller $(1)` prints.
printed = install -d "$(DESTDIR)$(DATADIR)/$(dir $(2))" && "$(BUILD)/cruller" $(1) > "$(DESTDIR)$(DATADIR)/$(2)"

.PHONY: all portable install uninstall deb wheel

all:
	$(CARGO) build --release --locked

portable: $(TOOLS)/bin/cargo-zigbuild
	PATH="$(TOOLS)/bin:$$PATH" $(CARGO) zigbuild --release --locked --target $(TRIPLE).$(GLIBC) \
		-p cruller -p cruller-icd -p cruller-vi915 --lib --bin cruller

$(TOOLS)/bin/cargo-zigbuild: packaging/requirements.txt
	python3 -m venv "$(TOOLS)"
	"$(TOOLS)/bin/pip" install -q --disable-pip-version-check -r $<
	touch "$@"

# It builds only if nothing has been built, so that `sudo make install` needs no Rust.
install:
	test -e "$(BUILD)/libcruller.so" || $(MAKE) all
	install -D $(STRIP) "$(BUILD)/cruller" "$(DESTDIR)$(BINDIR)/cruller"
	install -D $(STRIP) -m 644 -t "$(DESTDIR)$(LIBDIR)/cruller" $(LIBRARIES:%="$(BUILD)/%")
	install -d "$(DESTDIR)$(VENDORS)"
	umask 022 && echo "$(LIBDIR)/cruller/libcruller.so" > "$(DESTDIR)$(VENDORS)/cruller.icd"
	umask 022 && $(call printed,manual,$(MANUAL))
	umask 022 && $(call printed,completions bash,$(BASH))
	umask 022 && $(call printed,completions fish,$(FISH))
	umask 022 && $(call printed,completions zsh,$(ZSH))

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/cruller" "$(DESTDIR)$(VENDORS)/cruller.icd"
	rm -f $(foreach file,$(MANUAL) $(BASH) $(FISH) $(ZSH),"$(DESTDIR)$(DATADIR)/$(file)")
	rm -rf "$(DESTDIR)$(LIBDIR)/cruller"

deb: portable
	packaging/deb.sh "$(PORTABLE)" target/packages

wheel: portable
	packaging/wheel.py "$(PORTABLE)" target/packages
