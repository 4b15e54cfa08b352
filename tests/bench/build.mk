# `make bench` prints the tables of docs/performance.md. BENCH_ARGS is as in `run.py --help`.

BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))
PACKAGES += dbus-1

.PHONY: bench bench-programs
bench-programs: $(BENCH_PROGRAMS)
test-programs: bench-programs

bench: all bench-programs workloads
	@RINGTAP_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/run.py $(BENCH_ARGS)

$(BENCH_PROGRAMS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o
	@mkdir -p $(@D)
	$(LINK) $(call libs,dbus-1)
