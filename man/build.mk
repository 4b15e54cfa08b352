MANUAL_PAGES := $(patsubst %.scd,$(BUILD)/%,$(wildcard man/*.scd)) $(BUILD)/man/org.ringtap.Tracer1.5
MANUAL_FILES = $(foreach page,$(MANUAL_PAGES), \
	$(page):$(DATADIR)/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))

.PHONY: manual
manual: $(MANUAL_PAGES)

$(BUILD)/man/%: man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(BUILD)/man/org.ringtap.Tracer1.5: man/interface_page.py dbus/org.ringtap.Tracer1.xml
	@mkdir -p $(@D)
	$(PYTHON) $^ >$@
