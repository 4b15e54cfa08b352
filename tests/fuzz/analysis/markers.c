/* A marker on each line, in atrace's syntax or gpuvis's, written by two threads in turn. */
#include <glib.h>

#include "common/util/scan.h"
#include "tests/fuzz/analysis/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) text = g_string_new("# tracer: nop\n");
	struct span rest = { (const char *)data, size };

	for (int n = 0; rest.length; n++) {
		const struct span marker = scan_until(&rest, '\n');

		g_string_append_printf(
			text, "task-%d [000] 1.%06d: tracing_mark_write: ", 1 + n / 4 % 2, n / 2);
		g_string_append_len(text, marker.data, marker.length);
		g_string_append_c(text, '\n');
	}
	exercise(text->str, text->len, choice_of(data, size) % 4);
	return 0;
}
