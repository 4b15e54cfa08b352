PACKAGES += dbus-1

$(BUILD)/libbusglue.a: $(call objects,$(call sources_under,dbus))

UNIT_ARCHIVES_dbus = $(BUILD)/libbusglue.a
UNIT_PACKAGES_dbus := dbus-1
