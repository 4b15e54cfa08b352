#include "client/symbols/scan.h"

#include <limits.h>
#include <utarray.h>
#include <utstring.h>

#include "client/symbols/scan_header.h"
#include "common/util/units.h"

static const size_t max_header_bytes = 64 * MIB;

/* A stretch of the file that is wanted: the buffer's CPU table, or one CPU's pages. */
struct region {
	uint64_t offset, size;
	bool is_table;
};

struct scan {
	struct scan_visitor visitor;
	bool in_header;
	struct scan_header header;
	uint64_t position;
	UT_array regions; /* the nearest last */
	UT_string piece;  /* what has come of the header, a table or a page */
};

struct scan *scan_new(const struct scan_visitor *visitor)
{
	static const UT_icd element = { .sz = sizeof(struct region) };
	struct scan *scan = calloc(1, sizeof(*scan));

	if (!scan)
		return NULL;
	scan->visitor = *visitor;
	scan->in_header = true;
	utarray_init(&scan->regions, &element);
	utstring_init(&scan->piece);
	return scan;
}

void scan_free(struct scan *scan)
{
	if (!scan)
		return;
	utarray_done(&scan->regions);
	utstring_done(&scan->piece);
	free(scan);
}

bool scan_is_done(const struct scan *scan)
{
	return !scan->in_header && utarray_len(&scan->regions) == 0;
}

static void visit_event(const struct scan *scan, const struct page_event *event)
{
	const struct scan_visitor *visitor = &scan->visitor;
	const struct sampler_formats *formats = &scan->header.formats;
	const uint16_t id = event_id(event);
	char text[PATH_MAX];

	if (id == 0)
		return;
	if (id == formats->sample.id) {
		const struct span sites = event_field_bytes(formats->sample.user_stack, event);
		struct user_stack stack;

		user_stack_decode(&stack, sites.data, sites.length);
		visitor->sample(visitor->context, &stack);
	} else if (id == formats->sampling.id) {
		visitor->boot_id(visitor->context, event_field_text(formats->sampling.boot_id,
								    event, text, sizeof(text)));
	} else if (id == formats->mapping.id) {
		struct mapped_file file = {
			.path = event_field_text(formats->mapping.path, event, text, sizeof(text)),
			.inode = event_field_number(formats->mapping.inode, event),
			.seen_realtime_ns = event_field_number(formats->mapping.seen, event),
			.tgid = event_field_number(formats->mapping.tgid, event),
		};

		event_field_text(formats->mapping.build_id, event, file.build_id,
				 sizeof(file.build_id));
		visitor->mapping(visitor->context,
				 event_field_number(formats->mapping.number, event), &file);
	}
}

static int compare_regions(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->offset < b->offset) - (a->offset > b->offset);
}

static void want(struct scan *scan, struct region region)
{
	if (region.offset && region.size)
		utarray_push_back(&scan->regions, &region);
}

static void read_table(struct scan *scan)
{
	for (uint32_t cpu = 0; cpu < scan->header.cpu_count; cpu++) {
		uint64_t entry[2];

		memcpy(entry, utstring_body(&scan->piece) + cpu * sizeof(entry), sizeof(entry));
		want(scan, (struct region){ entry[0], entry[1], false });
	}
	if (utarray_len(&scan->regions) > 0)
		utarray_sort(&scan->regions, compare_regions);
}

static void read_page(const struct scan *scan)
{
	struct page_reader reader;
	struct page_event event;

	page_reader_init(&reader, &scan->header.layout, (uint8_t *)utstring_body(&scan->piece));
	while (page_reader_next(&reader, &event))
		visit_event(scan, &event);
}

static void feed_body(struct scan *scan, const uint8_t *data, size_t size)
{
	const uint64_t start = scan->position;
	struct region *region;

	scan->position += size;
	while ((region = utarray_back(&scan->regions))) {
		const bool is_table = region->is_table;
		const size_t unit = is_table ? region->size : scan->header.layout.size;
		const uint64_t next = region->offset + utstring_len(&scan->piece);

		if (next < start || region->size < unit) {
			utarray_pop_back(&scan->regions);
			continue;
		}
		if (next >= scan->position)
			return;
		const size_t length = MIN(unit - utstring_len(&scan->piece), scan->position - next);

		utstring_bincpy(&scan->piece, data + (next - start), length);
		if (utstring_len(&scan->piece) < unit)
			return;
		region->offset += unit;
		region->size -= unit;
		if (is_table) {
			utarray_pop_back(&scan->regions);
			read_table(scan);
		} else {
			read_page(scan);
		}
		utstring_clear(&scan->piece);
	}
}

static void feed_header(struct scan *scan, const uint8_t *data, size_t size)
{
	struct scan_header *header = &scan->header;
	enum scan_header_result result;
	UT_string so_far;

	utstring_bincpy(&scan->piece, data, size);
	so_far = scan->piece;
	result = scan_header_parse((struct span){ utstring_body(&so_far), utstring_len(&so_far) },
				   header);
	if (result == HEADER_INCOMPLETE && utstring_len(&so_far) < max_header_bytes)
		return;
	scan->in_header = false;
	utstring_init(&scan->piece);

	if (result == HEADER_READ && header->samples_offset && header->formats.sample.id) {
		const uint64_t table_size = header->cpu_count * 2 * sizeof(uint64_t);

		want(scan, (struct region){ header->samples_offset, table_size, true });
		feed_body(scan, (uint8_t *)utstring_body(&so_far), utstring_len(&so_far));
	}
	utstring_done(&so_far);
}

void scan_feed(struct scan *scan, const uint8_t *data, size_t size)
{
	if (scan->in_header)
		feed_header(scan, data, size);
	else
		feed_body(scan, data, size);
}
