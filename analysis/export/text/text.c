#include "analysis/export/export.h"
#include "analysis/export/text/lines.h"

static bool write_lines(void *out, struct span lines)
{
	return fwrite(lines.data, 1, lines.length, out) == lines.length;
}

int export_text(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
		struct error *err)
{
	return text_lines_write(trace, TEXT_PLAIN, write_lines, out, err);
}
