#include "common/trace/trace_format.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

/* Of the formats that share an ending, the first is the one that it picks. */
static const struct {
	const char *names[3];
	const char *endings[4];
} formats[TRACE_FORMAT_COUNT] = {
	[TRACE_FORMAT_DAT] = { { "dat", "dat6" }, { ".dat" } },
	[TRACE_FORMAT_DAT_ZST] = { { "dat.zst" }, { ".dat.zst" } },
	[TRACE_FORMAT_DAT7] = { { "dat7" }, { ".dat" } },
	[TRACE_FORMAT_GPUVIS] = { { "gpuvis" }, { ".dat" } },
	[TRACE_FORMAT_ZIP] = { { "zip" }, { ".zip" } },
	[TRACE_FORMAT_PERFETTO] = { { "perfetto", "pftrace" },
				    { ".pftrace", ".perfetto-trace", ".perfetto", ".pb" } },
	[TRACE_FORMAT_TEXT] = { { "text", "txt", "systrace" }, { ".txt", ".systrace" } },
	[TRACE_FORMAT_JSON] = { { "json", "chrome" }, { ".json" } },
	[TRACE_FORMAT_HTML] = { { "html" }, { ".html", ".htm" } },
};

const char *trace_format_name(enum trace_format format)
{
	return formats[format].names[0];
}

const char *trace_format_ending(enum trace_format format)
{
	return formats[format].endings[0];
}

bool trace_format_suits_terminal(enum trace_format format)
{
	return format == TRACE_FORMAT_TEXT || format == TRACE_FORMAT_JSON;
}

static bool has_name(enum trace_format format, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats->names) && formats[format].names[i]; i++)
		if (strcasecmp(name, formats[format].names[i]) == 0)
			return true;
	return false;
}

static bool has_ending(enum trace_format format, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats->endings) && formats[format].endings[i]; i++) {
		const char *ending = formats[format].endings[i];

		if (strlen(path) >= strlen(ending) &&
		    strcasecmp(path + strlen(path) - strlen(ending), ending) == 0)
			return true;
	}
	return false;
}

int trace_format_choose(const char *name, const char *path, enum trace_format *format,
			struct error *err)
{
	for (enum trace_format each = 0; each < TRACE_FORMAT_COUNT; each++) {
		if (name ? has_name(each, name) : has_ending(each, path)) {
			/* gpuvis tells a file's kind by its ending. */
			bool zipped =
				each == TRACE_FORMAT_GPUVIS && has_ending(TRACE_FORMAT_ZIP, path);

			*format = zipped ? TRACE_FORMAT_ZIP : each;
			return 0;
		}
	}
	if (name)
		return error_set(err, EINVAL, "unknown format '%s': use " TRACE_FORMAT_NAMES, name);
	if (strchr(basename(path), '.'))
		return error_set(
			err, EINVAL,
			"the ending of '%s' names no format: use .dat, .dat.zst, .pftrace, "
			".txt, .json, .html or .zip, or give --format",
			path);
	*format = TRACE_FORMAT_DAT;
	return 0;
}
