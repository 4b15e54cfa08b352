$(BUILD)/libanalysis.a: $(call objects,$(call sources_under,client/symbols))
ANALYSIS_PACKAGES += libdw libelf -liberty
