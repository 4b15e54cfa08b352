/* A profile as a flame graph: a picture with tooltips and no script. */
#include <inttypes.h>

#include "analysis/samples/profile.h"
#include "common/util/units.h"

/* In pixels. */
enum {
	WIDTH = 1200,
	MARGIN = 10,
	ROW_HEIGHT = 18,
	HEADING_HEIGHT = 34,
	TEXT_INSET = 3,
};

static const double character_width = 7.25, min_box_width = 0.1;

struct picture {
	const struct profile *profile;
	FILE *out;
	double sample_width;
};

/* Prints at most `limit` characters. What XML cannot hold becomes U+FFFD. */
static void print_text(FILE *out, const char *bytes, long limit)
{
	g_autofree char *text = g_utf8_make_valid(bytes, -1);
	const bool cut = g_utf8_strlen(text, -1) > limit;
	long left = cut ? limit - 1 : limit;

	for (const char *at = text; *at && left-- > 0; at = g_utf8_next_char(at)) {
		const gunichar character = g_utf8_get_char(at);

		if (g_unichar_iscntrl(character) || character == 0xfffe || character == 0xffff)
			fputs("&#xfffd;", out);
		else if (character > '~' || strchr("<>&", (int)character))
			fprintf(out, "&#%" PRIu32 ";", character);
		else
			fputc((int)character, out);
	}
	if (cut)
		fputs("&#8230;", out);
}

/* Warm for programs, blue for the kernel, grey for the rest. A name keeps its shade. */
static uint32_t colour_of(const struct profile_node *node)
{
	const uint32_t shade = (g_str_hash(node->name) * 0x9e3779b1u) >> 26;

	if (!node->function)
		return 0xd5dae0;
	if (!node->function->named)
		return 0xd8cfc4;
	if (node->function->module->kernel)
		return 0x80b0f0 + (shade / 2 << 16) + (shade / 2 << 8);
	return 0xf89050 + (shade * 5 / 4 << 8) + shade / 2;
}

static void print_box(const struct picture *picture, const struct profile_node *node, double x,
		      uint32_t y)
{
	const double width = (double)node->total * picture->sample_width;
	const long characters = (long)((width - 2 * TEXT_INSET) / character_width);
	FILE *out = picture->out;

	if (width < min_box_width)
		return;
	fputs("<g><title>", out);
	print_text(out, node->name, G_MAXLONG);
	fprintf(out, " (%" PRIu64 " samples, %.1f%%)", node->total,
		profile_percent(picture->profile, node->total));
	if (node->function) {
		fputc('\n', out);
		print_text(out, node->function->module->path, G_MAXLONG);
	}
	fprintf(out,
		"</title><rect x=\"%.1f\" y=\"%" PRIu32
		"\" width=\"%.1f\" height=\"%d\" fill=\"#%06" PRIx32 "\"/>",
		x, y, width, ROW_HEIGHT, colour_of(node));
	if (characters >= 3) {
		fprintf(out, "<text x=\"%.1f\" y=\"%" PRIu32 "\">", x + TEXT_INSET,
			y + ROW_HEIGHT - 5);
		print_text(out, node->name, characters);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);

	for (guint i = 0; node->children && i < node->children->len; i++) {
		const struct profile_node *child = node->children->pdata[i];

		print_box(picture, child, x, y - ROW_HEIGHT);
		x += (double)child->total * picture->sample_width;
	}
}

static void print_heading(const struct profile *profile, FILE *out)
{
	fprintf(out, "<text x=\"%d\" y=\"22\" class=\"heading\">%" PRIu64 " samples in %s", MARGIN,
		profile->root.total, format_time_ns(profile->end_ns - profile->start_ns).text);
	if (profile->lost || profile->gaps)
		fprintf(out, "; %" PRIu64 " lost, %" PRIu64 " gaps", profile->lost, profile->gaps);
	fputs("</text>\n", out);
}

void profile_print_svg(const struct profile *profile, FILE *out)
{
	const uint32_t root_y = HEADING_HEIGHT + profile->depth * ROW_HEIGHT;
	const uint32_t height = root_y + ROW_HEIGHT + MARGIN;
	const struct picture picture = { profile, out,
					 (WIDTH - 2 * MARGIN) / (double)profile->root.total };

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
		"\" viewBox=\"0 0 %d %" PRIu32 "\">\n"
		"<style>text{font:12px monospace;fill:#1b1f24} .heading{font:bold 15px sans-serif} "
		"g rect{stroke:#fff;stroke-width:.5} g:hover rect{filter:brightness(.88)}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height);
	print_heading(profile, out);
	print_box(&picture, &profile->root, MARGIN, root_y);
	fputs("</svg>\n", out);
}
