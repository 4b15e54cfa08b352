# Name a further library in ANALYSIS_PACKAGES. A subfolder's own build.mk may add generated objects
# to the archive's prerequisites.
ANALYSIS_PACKAGES := glib-2.0 icu-uc libarchive libzstd zlib libdw libelf -liberty
PACKAGES += $(ANALYSIS_PACKAGES)

ANALYSIS_SOURCES := $(filter-out analysis/main.c,$(call sources_under,analysis))

all: $(BUILD)/ringtap-analysis

$(BUILD)/libanalysis.a: $(call objects,$(ANALYSIS_SOURCES))

$(BUILD)/ringtap-analysis: $(call objects,analysis/main.c) $(BUILD)/libanalysis.a \
		$(BUILD)/libcommon.a
	$(LINK) $(call libs,$(ANALYSIS_PACKAGES) $(COMMON_PACKAGES)) -lm

UNIT_ARCHIVES_analysis = $(BUILD)/libanalysis.a
UNIT_PACKAGES_analysis = $(ANALYSIS_PACKAGES)

include $(wildcard analysis/*/build.mk)
