# `make check` runs everything through pytest; CHECK_ARGS selects, as in CHECK_ARGS='-k fetch'.

.PHONY: check check-quick check-long test-programs sanitized units

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# tests/COMPONENT/.../NAME_test.c is a cmocka program. It is linked with UNIT_ARCHIVES_COMPONENT,
# libcommon.a and the libraries of UNIT_PACKAGES_COMPONENT, which the component's build.mk sets.
unit_component = $(firstword $(subst /, ,$(1)))
units: $(patsubst tests/%.c,$(BUILD)/unit/%,$(shell find tests -name '*_test.c'))

.SECONDEXPANSION:
$(BUILD)/unit/%: $(BUILD)/obj/tests/%.o $$(UNIT_ARCHIVES_$$(call unit_component,$$*)) \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) $(call libs,cmocka $(UNIT_PACKAGES_$(call unit_component,$*)) $(COMMON_PACKAGES)) -lm

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' VARIANT_FLAGS='$(SANITIZERS)' units

PYTEST = RINGTAP_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest
# Most of these wait more than they compute, so there are more of them at once than cores.
QUICK_TESTS = -n $$((3 * $$(nproc))) -m 'not (long or device or browser)'

# Components hang the helper programs of their tests on `test-programs`.
check: all sanitized test-programs
ifdef CHECK_ARGS
	$(PYTEST) -m 'not long' $(CHECK_ARGS)
else
	export RINGTAP_COUNTS=$(BUILD)/counts; rm -f $$RINGTAP_COUNTS; \
		$(PYTEST) $(QUICK_TESTS); quick=$$?; \
		$(PYTEST) -m '(device or browser) and not long' && exit $$quick
endif

check-quick: all sanitized test-programs
	$(PYTEST) $(QUICK_TESTS) $(CHECK_ARGS)

check-long: all sanitized test-programs
	RINGTAP_LONG=1 $(PYTEST) $(CHECK_ARGS)
