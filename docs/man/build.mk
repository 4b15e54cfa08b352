MANUAL_PAGES := $(patsubst docs/%.scd,$(BUILD)/%,$(wildcard docs/man/*.scd)) \
	$(BUILD)/man/org.ringtap.Tracer1.5
MANUAL_FILES = $(foreach page,$(MANUAL_PAGES), \
	$(page):$(DATADIR)/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))

.PHONY: manual
manual: $(MANUAL_PAGES)

$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(BUILD)/man/org.ringtap.Tracer1.5: docs/man/interface_page.py dbus/org.ringtap.Tracer1.xml
	@mkdir -p $(@D)
	$(PYTHON) $^ >$@
