CLIENT_PACKAGES += dbus-1 libzstd libdw libelf libxxhash
PACKAGES += $(CLIENT_PACKAGES)

CLIENT_SOURCES := $(filter-out client/main.c,$(call sources_under,client))

COMPAT_TOOLS := record_cros_trace capture_trace.sh systrace.py

all: $(BUILD)/ringtap $(COMPAT_TOOLS:%=$(BUILD)/compat/%)

$(COMPAT_TOOLS:%=$(BUILD)/compat/%): | $(BUILD)/ringtap
	@mkdir -p $(@D)
	ln -sf ../ringtap $@

# The assembler includes the script, so the compiler's list of dependencies lacks it.
$(call objects,client/link/device_shell.c): client/link/device_shell.sh

$(BUILD)/libclient.a: $(call objects,$(CLIENT_SOURCES))

$(BUILD)/ringtap: $(call objects,client/main.c) $(BUILD)/libclient.a $(BUILD)/libbusglue.a \
		$(BUILD)/libcommon.a
	$(LINK) $(call libs,$(CLIENT_PACKAGES) $(COMMON_PACKAGES))

UNIT_ARCHIVES_client = $(BUILD)/libclient.a $(BUILD)/libbusglue.a
UNIT_PACKAGES_client = $(CLIENT_PACKAGES)
