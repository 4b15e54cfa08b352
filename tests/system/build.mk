.PHONY: demo

# DEMO_ARGS=--emulated records the emulated device, which has a display, wherever it runs.
demo: all workloads
	@RINGTAP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m support.demo \
		$(BUILD)/demo $(DEMO_ARGS)
