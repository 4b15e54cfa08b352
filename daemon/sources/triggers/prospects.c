#include "daemon/sources/triggers/prospects.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/util/files.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define PCI_CLASS_DISPLAY "0x03"

/* A card's connectors are named like card0-HDMI-A-1. Without sysfs, it may have one. */
static bool has_connector(void)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(AT_FDCWD, "/sys/class/drm", &names);
	for (size_t i = 0; i < names.count; i++)
		if (strchr(names.items[i], '-'))
			return true;
	return !file_exists(AT_FDCWD, "/sys/class");
}

/* Only on PCI does a device say what it is before it has a driver. */
static bool may_have_graphics(void)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	char path[96], class[16];

	directory_list(AT_FDCWD, PCI_DEVICES, &names);
	for (size_t i = 0; i < names.count; i++) {
		snprintf(path, sizeof(path), PCI_DEVICES "/%s/class", names.items[i]);
		file_read_short(AT_FDCWD, path, class, sizeof(class));
		if (span_starts_with(span_of(class), PCI_CLASS_DISPLAY))
			return true;
	}
	return file_exists(AT_FDCWD, "/sys/firmware/devicetree/base");
}

static bool can_load_modules(const struct selection *selection)
{
	char disabled[4];

	file_read_short(AT_FDCWD, "/proc/sys/kernel/modules_disabled", disabled, sizeof(disabled));
	return string_list_has(&selection->available, MODULE_LOAD_EVENT) && *disabled != '1';
}

/* What the device lacks now for that trigger, or NULL. */
static const char *lack_of(const struct source_context *context, const struct trigger_spec *trigger)
{
	CLEANUP(string_list_clear) struct string_list found = { 0 };

	if (trigger->kind == TRIGGER_GPU_FAULT) {
		selection_gpu_faults(context->selection, context->sets_dir, &found);
		return found.count ? NULL : "no GPU driver whose faults ringtap knows";
	}
	if (trigger->kind != TRIGGER_FLIP && trigger->kind != TRIGGER_HITCH)
		return NULL;
	if (!selection_flip_events(context->selection, &found))
		return "no events for page flips";
	return has_connector() ? NULL : "no display";
}

int trigger_check_prospects(const struct source_context *context,
			    const struct trigger_spec *trigger, struct error *err)
{
	const struct capture_options *options = context->options;
	const char *lack = trigger->is_optional ? NULL : lack_of(context, trigger);

	if (options->idle_gap_ms && trigger->limit_ns >= options->idle_gap_ms * NS_PER_MS)
		return error_set(
			err, EINVAL,
			"a gap of over %s counts as idle, so the limit must be below that; "
			"see --idle-gap",
			format_time_ns(options->idle_gap_ms * NS_PER_MS).text);
	if (options->duration_ms && options->min_history_ms >= options->duration_ms)
		return error_set(err, EINVAL,
				 "it can never fire: the capture ends before its --min-history");
	if (!lack)
		return 0;
	if (!can_load_modules(context->selection) || !may_have_graphics())
		return error_set(
			err, ENOTSUP, "it can never fire: this device has %s, and %s%s", lack,
			can_load_modules(context->selection) ? "no graphics hardware"
							     : "its kernel loads no modules",
			trigger->kind == TRIGGER_GPU_FAULT ? "" : "; try slice:NAME:TIME");
	string_list_addf(context->warnings,
			 "a trigger cannot fire until a driver is loaded: this device has %s",
			 lack);
	return 0;
}
