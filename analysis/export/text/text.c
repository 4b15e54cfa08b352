#include "analysis/export/export.h"
#include "analysis/export/text/lines.h"

int export_text(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
		struct error *err)
{
	return text_lines_write(
		trace, TEXT_PLAIN,
		&(struct text_route){ .write = text_write_to_stream, .context = out }, err);
}
