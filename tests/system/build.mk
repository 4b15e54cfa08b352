.PHONY: demo check-arm

# DEMO_ARGS=--emulated records the emulated device, which has a display, wherever it runs.
demo: all workloads
	@RINGTAP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m support.demo \
		$(BUILD)/demo $(DEMO_ARGS)

check-arm:
	.ci/install-packages .ci/packages-arm.txt
	RINGTAP_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest tests/system/on_arm.py $(CHECK_ARGS)
