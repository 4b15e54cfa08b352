# tests/fuzz/COMPONENT/NAME.c is a libFuzzer target, linked as that component's unit tests are.
# `make fuzz` runs each for FUZZ_SECONDS; FUZZ_TARGETS selects, as in FUZZ_TARGETS='text store'.

.PHONY: fuzz fuzzers quick-fuzzers fuzz-programs

FUZZ_SECONDS ?= 300

fuzz-programs: $(patsubst tests/fuzz/%.c,$(BUILD)/targets/%,$(wildcard tests/fuzz/*/*.c))

.SECONDEXPANSION:
$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $$(UNIT_ARCHIVES_$$(call unit_component,$$*)) \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer \
		$(call libs,$(UNIT_PACKAGES_$(call unit_component,$*)) $(COMMON_PACKAGES)) -lm

# gcc judges the warnings; clang 14 faults every struct that is initialised in part.
FUZZ_BUILD = CC=clang VARIANT_FLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link -gline-tables-only -w'

fuzzers:
	$(MAKE) $(FUZZ_BUILD) BUILD=$(BUILD)/fuzz CFLAGS=-O1 fuzz-programs

# For the short runs of `make check`, optimising would take longer than it saves.
quick-fuzzers:
	$(MAKE) $(FUZZ_BUILD) BUILD=$(BUILD)/fuzz-quick CFLAGS=-O0 fuzz-programs

test-programs: quick-fuzzers

fuzz: all fuzzers
	RINGTAP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m fuzz.run \
		--seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)
