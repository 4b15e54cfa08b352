#include "common/util/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "", NS_PER_S },          { "ns", 1 },
	{ "us", NS_PER_US },       { "µs", NS_PER_US },
	{ "ms", NS_PER_MS },       { "s", NS_PER_S },
	{ "sec", NS_PER_S },       { "m", 60 * NS_PER_S },
	{ "min", 60 * NS_PER_S },  { "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S }, { NULL, 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },     { "b", 1 },     { "k", KIB }, { "kb", KIB }, { "kib", KIB }, { "m", MIB },
	{ "mb", MIB }, { "mib", MIB }, { "g", GIB }, { "gb", GIB }, { "gib", GIB }, { NULL, 0 },
};

static const struct unit no_units[] = { { "", 1 }, { NULL, 0 } };

/* Integer arithmetic, because a timestamp in nanoseconds has more digits than a double. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
	static const char digits[] = "0123456789";
	size_t whole_length = strspn(text, digits);
	const char *fraction =
		text + whole_length + (text[whole_length] == '.' && units != no_units);
	size_t fraction_length = strspn(fraction, digits);
	const char *name = fraction + fraction_length;
	uint64_t whole = 0, part = 0;

	while (isblank((unsigned char)*name))
		name++;
	while (units->name && strcasecmp(units->name, name) != 0)
		units++;
	if (!units->name || whole_length + fraction_length == 0)
		return false;

	for (size_t i = 0; i < whole_length; i++) {
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, text[i] - '0', &whole))
			return false;
	}
	for (size_t i = fraction_length; i-- > 0;)
		part = (part + (fraction[i] - '0') * units->scale) / 10;
	if (__builtin_mul_overflow(whole, units->scale, &whole) ||
	    __builtin_add_overflow(whole, part, &whole))
		return false;
	*value = whole;
	return true;
}

int parse_time_ns(const char *text, uint64_t *ns, struct error *err)
{
	if (!parse_scaled(text, time_units, ns))
		return error_set(err, EINVAL,
				 "'%s' is not a time; write it like 500ms, 10s or 2min", text);
	return 0;
}

int parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	if (!parse_scaled(text, size_units, bytes))
		return error_set(err, EINVAL, "'%s' is not a size; write it like 512K, 64M or 1G",
				 text);
	return 0;
}

int parse_count(const char *text, uint64_t *count, struct error *err)
{
	if (!parse_scaled(text, no_units, count))
		return error_set(err, EINVAL, "'%s' is not a whole number", text);
	return 0;
}

/* `units` falls to a scale of 1. */
static struct quantity format_scaled(uint64_t value, const struct unit *units)
{
	struct quantity result;

	while (units->scale > 1 && value < units->scale)
		units++;
	if (value % units->scale == 0)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " %s", value / units->scale,
			 units->name);
	else
		snprintf(result.text, sizeof(result.text), "%.1f %s",
			 (double)value / (double)units->scale, units->name);
	return result;
}

struct quantity format_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "GiB", GIB }, { "MiB", MIB }, { "KiB", KIB }, { "B", 1 }
	};

	return format_scaled(bytes, units);
}

struct quantity format_time_ns(uint64_t ns)
{
	static const struct unit units[] = {
		{ "h", 3600 * NS_PER_S }, { "min", 60 * NS_PER_S }, { "s", NS_PER_S },
		{ "ms", NS_PER_MS },      { "us", NS_PER_US },      { "ns", 1 },
	};

	return format_scaled(ns, units);
}

struct quantity format_seconds(uint64_t ns)
{
	struct quantity seconds;

	snprintf(seconds.text, sizeof(seconds.text), "%" PRIu64 ".%06" PRIu64, ns / NS_PER_S,
		 ns % NS_PER_S / NS_PER_US);
	return seconds;
}
