#include "common/options/trigger_spec.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "common/util/units.h"

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static int parse_limit(const char *text, struct trigger_spec *spec, struct error *err)
{
	if (parse_time_ns(text, &spec->limit_ns, err) < 0)
		return error_set(err, EINVAL, "%s", err->message);
	return spec->limit_ns ? 0 : error_set(err, EINVAL, "a frame's limit must be above zero");
}

static bool parse_event(const char *text, struct trigger_spec *spec)
{
	const int length = strcspn(text, " ");
	const char *rest = text + length + strspn(text + length, " ");
	const char *filter = *rest ? after_prefix(rest, "if ") : "";

	if (!filter || !memchr(text, ':', length))
		return false;
	snprintf(spec->subject, sizeof(spec->subject), "%.*s", length, text);
	snprintf(spec->filter, sizeof(spec->filter), "%s", filter);
	return true;
}

int trigger_spec_parse(const char *text, struct trigger_spec *spec, struct error *err)
{
	const char *rest, *colon;

	*spec = (struct trigger_spec){ .kind = TRIGGER_EVENT };
	if ((rest = after_prefix(text, "optional:"))) {
		spec->is_optional = true;
		text = rest;
	}
	if (strcasecmp(text, "gpu-fault") == 0) {
		spec->kind = TRIGGER_GPU_FAULT;
		return 0;
	}
	if ((rest = after_prefix(text, "hitch")) && strchr(":", *rest)) {
		spec->kind = TRIGGER_HITCH;
		return *rest ? parse_limit(rest + 1, spec, err) : 0;
	}
	if ((rest = after_prefix(text, "flip:"))) {
		spec->kind = TRIGGER_FLIP;
		return parse_limit(rest, spec, err);
	}
	if ((rest = after_prefix(text, "marker:"))) {
		spec->kind = TRIGGER_MARKER;
		snprintf(spec->subject, sizeof(spec->subject), "%s", rest);
		if (*rest)
			return 0;
	} else if ((rest = after_prefix(text, "slice:"))) {
		spec->kind = TRIGGER_SLICE;
		colon = strrchr(rest, ':');
		if (colon && colon > rest) {
			snprintf(spec->subject, sizeof(spec->subject), "%.*s", (int)(colon - rest),
				 rest);
			return parse_limit(colon + 1, spec, err);
		}
	} else if (parse_event(text, spec)) {
		return 0;
	}
	return error_set(err, EINVAL,
			 "'%.200s' is no trigger: use 'hitch', 'hitch:TIME', 'flip:TIME', "
			 "'slice:NAME:TIME', 'gpu-fault', 'marker:PATTERN', 'SYSTEM:EVENT' or "
			 "'SYSTEM:EVENT if FILTER'",
			 text);
}
