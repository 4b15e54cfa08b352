DAEMON_PACKAGES := dbus-1 libdw libelf libevent_core libseccomp libsystemd libtracefs libzstd
PACKAGES += $(DAEMON_PACKAGES)
DAEMON_ARCHIVES = $(BUILD)/libdaemon.a $(BUILD)/libbusglue.a

all: $(BUILD)/ringtapd

$(BUILD)/libdaemon.a: $(call objects,$(filter-out daemon/main.c,$(call sources_under,daemon)))

$(BUILD)/ringtapd: $(call objects,daemon/main.c) $(DAEMON_ARCHIVES) $(BUILD)/libcommon.a
	$(LINK) $(call libs,$(DAEMON_PACKAGES) $(COMMON_PACKAGES))

generated: $(BUILD)/generated/event_sets.inc $(BUILD)/generated/interface.inc

# The set NAME also includes whichever are present of the sets in a folder NAME/.
$(BUILD)/generated/event_sets.inc: $(shell find daemon/sets)
	@mkdir -p $(@D)
	@for set in $(sort $(filter %.set,$^)); do \
		echo "{ \"$$(basename $$set .set)\","; $(AS_STRING) $$set; \
		for part in $${set%.set}/*.set; do [ ! -e "$$part" ] || \
			printf '"include_present = %s\\n"\n' $$(basename $$part .set); done; \
		echo '},'; done >$@

$(BUILD)/generated/interface.inc: dbus/org.ringtap.Tracer1.xml
	@mkdir -p $(@D)
	@$(AS_STRING) $< >$@

UNIT_ARCHIVES_daemon = $(DAEMON_ARCHIVES)
UNIT_PACKAGES_daemon = $(DAEMON_PACKAGES)
