# Each component describes itself in its own build.mk. See docs/development.md.

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
PKG_CONFIG ?= pkg-config
# Debian's interpreter, which sees Debian's python3-* packages.
PYTHON ?= /usr/bin/python3

CFLAGS ?= -O2 -g
# GCC 10 reports missing initializers wrongly in nested compound literals.
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(BUILD)/generated -pthread \
	-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers \
	-ffunction-sections -fdata-sections \
	-DRINGTAP_VERSION='"$(VERSION)"' -DSYSCONFDIR='"$(SYSCONFDIR)"' \
	$(PACKAGE_CFLAGS) $(VARIANT_FLAGS)

# Each step prints one short line; V=1 prints its commands.
ifeq ($(V),1)
export V
else
MAKEFLAGS += --silent
step = @printf '  %-5s %s\n' $(1) $(2);
endif

LINK = $(call step,LINK,$@) $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -pthread -Wl,--as-needed,--gc-sections -o $@ $^

# $(call objects,SOURCES), $(call sources_under,FOLDERS) and $(call libs,PKG_CONFIG_NAMES);
# among those names, -lNAME stands for a library that has no pkg-config file.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources_under = $(sort $(shell find $(1) -name '*.c'))
libs = $(shell $(PKG_CONFIG) $(PKG_CONFIG_FLAGS) --libs $(filter-out -l%,$(1))) \
	$(filter -l%,$(1))

# Components add the pkg-config names of what they include to PACKAGES. They are asked for one by
# one, so that a device's build does without the libraries of analysis.
PACKAGES :=
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(sort $(foreach name, \
	$(sort $(PACKAGES)),$(shell $(PKG_CONFIG) --cflags $(name) 2>/dev/null)))))$(PACKAGE_CFLAGS)

# `make deps demo` and `make deps check` must install before they build.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.PHONY: $(MAKECMDGOALS)
deps:
	.ci/install-packages
$(filter-out deps,$(MAKECMDGOALS)): deps
	$(MAKE) --no-print-directory -j$(shell nproc) $@
else

.PHONY: all clean generated
all:

include $(wildcard */build.mk tests/*/build.mk tests/*/*/build.mk) docs/man/build.mk .ci/lint.mk

# Components hang files that sources include on `generated`. The lists of headers hold for any
# spelling of BUILD.
$(BUILD)/obj/%.o: %.c | generated
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) \
		-MMD -MP -MT '$$(BUILD)/obj/$*.o' -c -o $@ $<

$(BUILD)/%.a:
	rm -f $@ && $(AR) rcs $@ $^

clean:
	rm -rf $(BUILD)

.SECONDARY:
.DELETE_ON_ERROR:
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
endif
