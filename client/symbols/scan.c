#include "client/symbols/scan.h"

#include <limits.h>
#include <utarray.h>
#include <utstring.h>

#include "client/symbols/dat_header.h"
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
	struct dat_header header;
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

/* Gives size 0 for a field that is not within the event. */
static const uint8_t *field_bytes(const struct page_event *event, const struct dat_field *field,
				  uint32_t *size)
{
	uint64_t offset = field->offset, length = field->size;

	if (field->dynamic && offset + sizeof(uint32_t) <= event->size) {
		uint32_t location = page_u32(event->data + offset, false);

		offset = location & 0xffff;
		length = location >> 16;
	}
	*size = offset + length <= event->size ? length : 0;
	return event->data + (*size ? offset : 0);
}

static uint64_t field_number(const struct page_event *event, const struct dat_field *field)
{
	uint32_t size;
	const uint8_t *bytes = field_bytes(event, field, &size);
	uint64_t value = 0;

	if (size <= sizeof(value))
		memcpy((uint8_t *)&value + (page_is_big_endian(false) ? sizeof(value) - size : 0),
		       bytes, size);
	return value;
}

static char *field_text(const struct page_event *event, const struct dat_field *field, char *text,
			size_t capacity)
{
	uint32_t size;
	const uint8_t *bytes = field_bytes(event, field, &size);

	snprintf(text, capacity, "%.*s", (int)size, (const char *)bytes);
	return text;
}

static void visit_event(const struct scan *scan, const struct page_event *event)
{
	const struct scan_visitor *visitor = &scan->visitor;
	const struct dat_field *fields = scan->header.fields;
	const uint64_t id = field_number(event, &(struct dat_field){ .size = sizeof(uint16_t) });
	char text[PATH_MAX];

	if (id == 0)
		return;
	if (id == scan->header.event_ids[SAMPLER_SAMPLE]) {
		struct user_stack stack;
		uint32_t size;
		const uint8_t *frames = field_bytes(event, &fields[SAMPLE_USER_STACK], &size);

		user_stack_decode(&stack, frames, size);
		visitor->sample(visitor->context, &stack);
	} else if (id == scan->header.event_ids[SAMPLER_SAMPLING]) {
		visitor->boot_id(visitor->context,
				 field_text(event, &fields[SAMPLING_BOOT_ID], text, sizeof(text)));
	} else if (id == scan->header.event_ids[SAMPLER_MAPPING]) {
		struct mapped_file file = {
			.path = field_text(event, &fields[MAPPING_PATH], text, sizeof(text)),
			.inode = field_number(event, &fields[MAPPING_INODE]),
			.seen_realtime_ns = field_number(event, &fields[MAPPING_SEEN]),
			.tgid = field_number(event, &fields[MAPPING_TGID]),
		};

		field_text(event, &fields[MAPPING_BUILD_ID], file.build_id, sizeof(file.build_id));
		visitor->mapping(visitor->context, field_number(event, &fields[MAPPING_ID]), &file);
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
	struct dat_header *header = &scan->header;
	enum dat_header_result result;
	UT_string so_far;

	utstring_bincpy(&scan->piece, data, size);
	so_far = scan->piece;
	result = dat_header_parse((uint8_t *)utstring_body(&so_far), utstring_len(&so_far), header);
	if (result == DAT_HEADER_INCOMPLETE && utstring_len(&so_far) < max_header_bytes)
		return;
	scan->in_header = false;
	utstring_init(&scan->piece);

	if (result == DAT_HEADER_READ && header->samples_offset &&
	    header->event_ids[SAMPLER_SAMPLE]) {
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
