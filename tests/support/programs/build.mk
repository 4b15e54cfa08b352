# Workloads for the tests: tests/support/programs/NAME.c becomes $(BUILD)/tests/NAME.

WORKLOADS := $(patsubst tests/support/programs/%.c,$(BUILD)/tests/%,$(wildcard tests/support/programs/*.c))

.PHONY: workloads
workloads: $(WORKLOADS)
test-programs: workloads

$(WORKLOADS): $(BUILD)/tests/%: $(BUILD)/obj/tests/support/programs/%.o
	@mkdir -p $(@D)
	$(LINK) $(WORKLOAD_LIBS)

$(BUILD)/obj/tests/support/programs/split.o: PROJECT_CFLAGS += -fno-omit-frame-pointer -fno-ipa-icf

workloads: $(BUILD)/tests/libEGL.so.1

$(BUILD)/tests/libEGL.so.1: tests/support/programs/presenter.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<

workloads: $(BUILD)/tests/libinterfere.so

$(BUILD)/tests/libinterfere.so: tests/support/programs/preload/interfere.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -fPIC -shared -o $@ $<
$(BUILD)/obj/tests/support/programs/stock.o: PROJECT_CFLAGS += -fomit-frame-pointer -funwind-tables
