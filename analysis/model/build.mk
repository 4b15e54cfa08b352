# Each file of gpu/ is the adapter of a GPU family, and is enlisted by its name.
generated: $(BUILD)/generated/gpu_families.inc

$(BUILD)/generated/gpu_families.inc: analysis/model/gpu
	@mkdir -p $(@D)
	@printf 'FAMILY(%s_family)\n' $(sort $(basename $(notdir $(wildcard $</*.c)))) >$@
