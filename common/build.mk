COMMON_PACKAGES := popt inih json-c libxxhash
PACKAGES += $(COMMON_PACKAGES)

$(BUILD)/libcommon.a: $(call objects,$(filter-out common/static/%,$(call sources_under,common)))

# Data files are built in as string literals, so that a lone binary works.
AS_STRING := sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/'

generated: $(BUILD)/generated/redaction_policy.inc

$(BUILD)/generated/redaction_policy.inc: $(wildcard common/redact/policy/*.conf)
	@mkdir -p $(@D)
	@for file in $^; do $(AS_STRING) $$file; echo ,; done >$@

include common/static/build.mk
