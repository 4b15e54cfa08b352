COMMON_PACKAGES := popt inih json-c
PACKAGES += $(COMMON_PACKAGES)

$(BUILD)/libcommon.a: $(call objects,$(call sources_under,common))
