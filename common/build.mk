COMMON_PACKAGES := popt inih json-c
PACKAGES += $(COMMON_PACKAGES)

$(BUILD)/libcommon.a: $(call objects,$(filter-out common/static/%,$(call sources_under,common)))

include common/static/build.mk
