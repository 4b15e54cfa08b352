PACKAGES += libsystemd

EXAMPLES = $(BUILD)/tests/fetch-recent $(BUILD)/tests/collect-saves

test-programs: $(EXAMPLES)

$(EXAMPLES): $(BUILD)/tests/%: $(BUILD)/obj/dbus/examples/%.o
	@mkdir -p $(@D)
	$(LINK) $(call libs,libsystemd)
