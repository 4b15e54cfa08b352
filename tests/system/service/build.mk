test-programs: deb-native $(BUILD)/tests/forbidden_call.so

$(BUILD)/tests/forbidden_call.so: tests/system/service/forbidden_call.c
	@mkdir -p $(@D)
	$(LINK) -shared -fPIC
