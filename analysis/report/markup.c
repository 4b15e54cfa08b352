#include "analysis/report/markup.h"

#include <glib.h>

#include "common/util/cli.h"
#include "common/util/output_file.h"

void csv_print_text(FILE *out, const char *text)
{
	g_autoptr(GString) cell = g_string_new(text);
	const char *quote = strpbrk(text, "\",;") ? "\"" : "";

	g_string_replace(cell, "\"", "\"\"", 0);
	fprintf(out, "%s%s", quote, *text && strchr("=+-@", text[strspn(text, " ")]) ? "'" : "");
	cli_print_text(out, cell->str);
	fputs(quote, out);
}

void markdown_print_text(FILE *out, const char *text)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	for (; *text; text++)
		g_string_append_printf(escaped, "%s%c",
				       strchr("\\`*_[]<>|&~#@!:$", *text) ? "\\" : "", *text);
	cli_print_text(out, escaped->str);
}

void html_begin_page(FILE *out, const char *title)
{
	html_print(out,
		   "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
		   "<meta name=viewport content='width=device-width'>\n"
		   "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
		   "style-src 'unsafe-inline'\">\n"
		   "<title>%s</title>\n<style>\n"
		   ":root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }\n"
		   "body { max-width: 70em; margin: 2em auto; padding: 0 1em }\n"
		   "h2 { font-size: 1.15em; margin-top: 2em }\n"
		   "table { border-collapse: collapse; margin: 1em 0 }\n"
		   "td, th { padding: .2em .8em .2em 0; text-align: left; vertical-align: top; "
		   "border-bottom: 1px solid #8884 }\n"
		   "a, .figure { white-space: nowrap } .figure { text-align: right; "
		   "font-variant-numeric: tabular-nums }\n"
		   "svg text { fill: currentColor; font-size: 12px }\n"
		   "</style>\n<h1>%s</h1>\n",
		   title, title);
}

void html_print(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_markup_vprintf_escaped(format, arguments);

	va_end(arguments);
	fputs(text, out);
}

int report_write(const char *path, void (*print)(FILE *out, const void *subject),
		 const void *subject, struct error *err)
{
	CLEANUP(output_file_deinit) struct output_file file = OUTPUT_FILE_INIT;
	CLEANUP(freep) char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (out)
		print(out, subject);
	if (!out || fclose(out) != 0)
		return error_errno(err, "writing %s", path);
	return output_file_open(&file, path, err) ?: output_file_write(&file, text, size, err) ?: output_file_commit(&file, err);
}
