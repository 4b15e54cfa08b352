# A client and a daemon that need no libraries. `ringtap --ssh` sends those of $(DEVICES)/PROCESSOR
# to a device that has no ringtap.

DEVICES ?= $(BUILD)/devices
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
PROCESSOR := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(patsubst arm%,arm,$(MACHINE))))

.PHONY: static static-all
all: static
static: $(DEVICES)/$(PROCESSOR)/ringtap $(DEVICES)/$(PROCESSOR)/ringtapd

static-all: static
	+$(foreach other,$(filter-out $(PROCESSOR),amd64 arm64 arm), \
		common/static/cross $(other) $(BUILD) static &&) true

$(DEVICES)/$(PROCESSOR)/%: $(BUILD)/static/%
	install -D $< $@

STATIC_SUPPORT = $(call objects,common/static/standalone.c) $(BUILD)/libbusglue.a $(BUILD)/libcommon.a
# The linker's warnings are about plug-ins, TCP and name services, none of which they use.
link_static = $(LINK) -static -s $(filter-out -lsystemd,$(call libs,$(1) $(COMMON_PACKAGES))) -ldl \
	2>$@.log || { cat $@.log >&2; false; }; status=$$?; rm $@.log; exit $$status

$(BUILD)/static/%: PKG_CONFIG_FLAGS += --static

$(BUILD)/static/ringtap: $(call objects,client/main.c) $(BUILD)/libclient.a $(STATIC_SUPPORT)
	@mkdir -p $(@D)
	$(call link_static,$(CLIENT_PACKAGES))

$(BUILD)/static/ringtapd: $(call objects,daemon/main.c) $(BUILD)/libdaemon.a $(STATIC_SUPPORT)
	@mkdir -p $(@D)
	$(call link_static,$(DAEMON_PACKAGES))
