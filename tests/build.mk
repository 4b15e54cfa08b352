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

# Components hang the helper programs of their tests on `test-programs`.
check: all sanitized test-programs
	RINGTAP_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -m 'not long' $(CHECK_ARGS)

# Most tests wait more than they compute, so there are more of them at once than cores.
check-quick: all sanitized test-programs
	RINGTAP_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n $$((3 * $$(nproc))) \
		-m 'not (long or device or browser)' $(CHECK_ARGS)

check-long: all sanitized test-programs
	RINGTAP_BUILD=$(abspath $(BUILD)) RINGTAP_LONG=1 $(PYTHON) -m pytest $(CHECK_ARGS)
