# Builds each SYCL program with DPC++, and runs it on Cruller. docs/running/sycl.md says how to use it.

ICPX ?= icpx
OPTIMISE ?= -O2
# What the programs run under. Set it to nothing to try them on another driver.
DRIVER ?= ../../target/release/cruller exec
BUILD ?= ../../target/sycl$(OPTIMISE)

PROGRAMS = $(basename $(wildcard *.cpp))
LIBRARIES = $(dir $(shell command -v $(ICPX)))../lib

.PHONY: all $(PROGRAMS)

all: $(PROGRAMS)

$(PROGRAMS): %: $(BUILD)/%
	$(DRIVER) $<

# The host's results are the reference, so its arithmetic must not be loosened.
$(BUILD)/%: %.cpp check.hpp
	mkdir -p $(BUILD)
	$(ICPX) -fsycl $(OPTIMISE) -fp-model=precise -Wno-deprecated-declarations $(CXXFLAGS) $< -o $@ -Wl,-rpath,$(LIBRARIES)
