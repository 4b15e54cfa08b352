PACKAGES += libsystemd

test-programs: $(BUILD)/tests/fetch-recent

$(BUILD)/tests/fetch-recent: $(call objects,dbus/examples/fetch-recent.c)
	@mkdir -p $(@D)
	$(LINK) $(call libs,libsystemd)
