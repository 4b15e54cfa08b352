SYMBOLS_PACKAGES := libdw libelf libzstd
PACKAGES += $(SYMBOLS_PACKAGES)

$(BUILD)/libsymbols.a: $(call objects,$(call sources_under,client/symbols))

UNIT_ARCHIVES_symbols = $(BUILD)/libsymbols.a
UNIT_PACKAGES_symbols = $(SYMBOLS_PACKAGES)
