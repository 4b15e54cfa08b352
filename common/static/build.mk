# `make static`: a client and a daemon that need no libraries, to copy to any device.
# The linker's warnings are about plug-ins, TCP and name services, none of which they use.

.PHONY: static
static: $(BUILD)/static/ringtap $(BUILD)/static/ringtapd
	@echo "Copy $^ to one folder on the device."

test-programs: static

STATIC_SUPPORT = $(call objects,common/static/standalone.c) $(BUILD)/libbusglue.a $(BUILD)/libcommon.a
static_libs = -static -s $(filter-out -lsystemd,$(call libs,$(1) $(COMMON_PACKAGES)))

$(BUILD)/static/%: PKG_CONFIG_FLAGS += --static

$(BUILD)/static/ringtap: $(call objects,client/main.c) $(BUILD)/libclient.a $(STATIC_SUPPORT)
	@mkdir -p $(@D)
	$(LINK) $(call static_libs,$(CLIENT_PACKAGES))

$(BUILD)/static/ringtapd: $(call objects,daemon/main.c) $(BUILD)/libdaemon.a $(STATIC_SUPPORT)
	@mkdir -p $(@D)
	$(LINK) $(call static_libs,$(DAEMON_PACKAGES))
