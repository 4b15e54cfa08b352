DAEMON_PACKAGES := dbus-1 libevent_core libsystemd libtracefs libtraceevent libxxhash libzstd
PACKAGES += $(DAEMON_PACKAGES)

$(BUILD)/libdaemon.a: $(call objects,$(filter-out daemon/main.c,$(call sources_under,daemon)))

UNIT_ARCHIVES_daemon = $(BUILD)/libdaemon.a $(BUILD)/libbusglue.a
UNIT_PACKAGES_daemon = $(DAEMON_PACKAGES)
