# Name a further library in ANALYSIS_PACKAGES. A subfolder's own build.mk may add generated objects
# to the archive's prerequisites.
ANALYSIS_PACKAGES := glib-2.0 icu-uc libarchive libzstd zlib libdw libelf -liberty
PACKAGES += $(ANALYSIS_PACKAGES)

# These stay out of the archive, which tests link with their own main() and allocators.
ANALYSIS_PROGRAM := analysis/main.c analysis/out_of_memory.c
ANALYSIS_SOURCES := $(filter-out $(ANALYSIS_PROGRAM),$(call sources_under,analysis))

all: $(BUILD)/ringtap-analysis

$(BUILD)/libanalysis.a: $(call objects,$(ANALYSIS_SOURCES))

$(BUILD)/ringtap-analysis: $(call objects,$(ANALYSIS_PROGRAM)) $(BUILD)/libanalysis.a \
		$(BUILD)/libcommon.a
	$(LINK) $(call libs,$(ANALYSIS_PACKAGES) $(COMMON_PACKAGES)) -lm

UNIT_ARCHIVES_analysis = $(BUILD)/libanalysis.a
UNIT_PACKAGES_analysis = $(ANALYSIS_PACKAGES)

include $(wildcard analysis/*/build.mk)
