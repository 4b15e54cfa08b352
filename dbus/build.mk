PACKAGES += dbus-1

$(BUILD)/libbusglue.a: $(call objects,$(wildcard dbus/*.c))

UNIT_ARCHIVES_dbus = $(BUILD)/libbusglue.a
UNIT_PACKAGES_dbus := dbus-1

include dbus/examples/build.mk
