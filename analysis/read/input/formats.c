/* The formats that are read, and those that are known and refused. */
#include <errno.h>

#include "analysis/read/chrome/chrome.h"
#include "analysis/read/dat/dat.h"
#include "analysis/read/html/html.h"
#include "analysis/read/input/input.h"
#include "analysis/read/perf/perf.h"
#include "analysis/read/perfetto/perfetto.h"
#include "analysis/read/text/text.h"
#include "common/util/scan.h"

/* The first that recognises a file reads it. Text comes last, since the others may hold some. */
static const struct input_format *const formats[] = {
	&dat_format, &perf_format, &perfetto_format, &chrome_format, &html_format, &text_format,
};

const struct input_format *input_format_of(struct span head)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i]->recognises(head))
			return formats[i];
	return NULL;
}

int input_refuse(struct span head, struct error *err)
{
	g_autoptr(GString) names = g_string_new(NULL);

	if (head.length == 0)
		return error_set(err, EINVAL, "it is empty");
	if (span_starts_with(head, "\xfd"
				   "7zXZ") ||
	    span_starts_with(head, "BZh"))
		return error_set(err, EINVAL, "it is packed with xz or bzip2; unpack it first");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
	return error_set(err, EINVAL,
			 "it is not a trace; ringtap reads %s, also in gzip, zstd or zip",
			 names->str);
}
