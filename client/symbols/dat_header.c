#include "client/symbols/dat_header.h"

#include "common/trace/tracedat.h"
#include "common/util/macros.h"

enum {
	SECTION_TAG_BYTES = 10,
	MIN_PAGE_BYTES = 512,
	MAX_PAGE_BYTES = 1 << 24,
	MAX_CPUS = 1 << 16,
};

static const char *const event_names[SAMPLER_EVENT_COUNT] = {
	[SAMPLER_SAMPLE] = "sample",
	[SAMPLER_SAMPLING] = "sampling",
	[SAMPLER_MAPPING] = "mapping",
};

static const struct {
	enum sampler_event event;
	const char *name;
} field_names[SAMPLER_FIELD_COUNT] = {
	[SAMPLE_USER_STACK] = { SAMPLER_SAMPLE, "user_stack" },
	[SAMPLING_BOOT_ID] = { SAMPLER_SAMPLING, "boot_id" },
	[MAPPING_ID] = { SAMPLER_MAPPING, "id" },
	[MAPPING_TGID] = { SAMPLER_MAPPING, "tgid" },
	[MAPPING_INODE] = { SAMPLER_MAPPING, "inode" },
	[MAPPING_SEEN] = { SAMPLER_MAPPING, "seen_realtime_ns" },
	[MAPPING_BUILD_ID] = { SAMPLER_MAPPING, "build_id" },
	[MAPPING_PATH] = { SAMPLER_MAPPING, "path" },
};

/* Once it has run out, every read gives zero or an empty string. */
struct cursor {
	const uint8_t *next, *end;
	bool ran_out;
};

static const char *take(struct cursor *cursor, uint64_t size)
{
	cursor->ran_out |= size > (uint64_t)(cursor->end - cursor->next);
	if (cursor->ran_out)
		return NULL;
	cursor->next += size;
	return (const char *)cursor->next - size;
}

#define TAKE_NUMBER(cursor, type)                                                                  \
	({                                                                                         \
		type value_ = 0;                                                                   \
		const char *at_ = take(cursor, sizeof(value_));                                    \
		if (at_)                                                                           \
			memcpy(&value_, at_, sizeof(value_));                                      \
		value_;                                                                            \
	})

static const char *take_string(struct cursor *cursor)
{
	return take(cursor, strnlen((const char *)cursor->next, cursor->end - cursor->next) + 1)
		       ?: "";
}

/* A copy, for free(), of text that follows its size. */
static char *take_text(struct cursor *cursor)
{
	uint64_t size = TAKE_NUMBER(cursor, uint64_t);
	const char *text = take(cursor, size);

	return text ? strndup(text, size) : NULL;
}

static uint32_t number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

/* In a line such as "field:char name[16];  offset:8;  size:16;". */
static struct dat_field find_field(const char *format, const char *name)
{
	const size_t length = strlen(name);

	for (const char *line = format; (line = strstr(line, "field:")); line++) {
		const char *end = strchrnul(line, ';');
		const char *word = memrchr(line, ' ', end - line);

		if (word && strncmp(word + 1, name, length) == 0 && word[1 + length] &&
		    strchr(";[", word[1 + length]))
			return (struct dat_field){ number_after(end, "offset:"),
						   number_after(end, "size:"),
						   memmem(line, end - line, "__data_loc", 10) };
	}
	return (struct dat_field){ 0 };
}

static void read_own_format(struct cursor *cursor, struct dat_header *header)
{
	CLEANUP(freep) char *format = take_text(cursor);
	char name[32];

	if (!format || sscanf(format, "name: %31s", name) != 1)
		return;
	for (size_t i = 0; i < SAMPLER_FIELD_COUNT; i++) {
		if (strcmp(name, event_names[field_names[i].event]) != 0)
			continue;
		header->event_ids[field_names[i].event] = number_after(format, "ID:");
		header->fields[i] = find_field(format, field_names[i].name);
	}
}

static void read_system(struct cursor *cursor, const char *name, struct dat_header *header)
{
	for (uint32_t n = TAKE_NUMBER(cursor, uint32_t); n > 0 && !cursor->ran_out; n--) {
		if (strcmp(name, "ringtap") == 0)
			read_own_format(cursor, header);
		else
			take(cursor, TAKE_NUMBER(cursor, uint64_t));
	}
}

static void read_options(struct cursor *cursor, struct dat_header *header)
{
	for (uint16_t id; (id = TAKE_NUMBER(cursor, uint16_t));) {
		uint32_t size = TAKE_NUMBER(cursor, uint32_t);
		const uint8_t *data = (const uint8_t *)take(cursor, size);

		if (id != TRACEDAT_BUFFER || cursor->ran_out)
			continue;
		struct cursor option = { data, data + size, false };
		uint64_t table_offset = TAKE_NUMBER(&option, uint64_t) + SECTION_TAG_BYTES;
		const char *name = take_string(&option);

		if (strcmp(name, "samples") == 0)
			header->samples_offset = table_offset;
	}
}

enum dat_header_result dat_header_parse(const uint8_t *data, size_t size, struct dat_header *header)
{
	static const char magic[] = "\x17\x08\x44tracing6";
	struct cursor cursor = { data, data + size, false };
	CLEANUP(freep) char *header_page = NULL;
	const char *tag;

	*header = (struct dat_header){ 0 };
	take(&cursor, sizeof(magic) + 2);
	if (cursor.ran_out)
		return DAT_HEADER_INCOMPLETE;
	if (memcmp(data, magic, sizeof(magic)) != 0 ||
	    data[sizeof(magic)] != page_is_big_endian(false))
		return DAT_HEADER_FOREIGN;
	header->layout.size = TAKE_NUMBER(&cursor, uint32_t);
	take_string(&cursor);
	header_page = take_text(&cursor);
	take_string(&cursor);
	take(&cursor, TAKE_NUMBER(&cursor, uint64_t)); /* header_event */
	read_system(&cursor, "ftrace", header);
	for (uint32_t n = TAKE_NUMBER(&cursor, uint32_t); n > 0 && !cursor.ran_out; n--)
		read_system(&cursor, take_string(&cursor), header);
	take(&cursor, TAKE_NUMBER(&cursor, uint32_t)); /* kallsyms */
	take(&cursor, TAKE_NUMBER(&cursor, uint32_t)); /* printk formats */
	take(&cursor, TAKE_NUMBER(&cursor, uint64_t)); /* command lines */
	header->cpu_count = TAKE_NUMBER(&cursor, uint32_t);
	tag = take(&cursor, SECTION_TAG_BYTES);
	if (tag && memcmp(tag, "options  ", SECTION_TAG_BYTES) == 0)
		read_options(&cursor, header);
	if (cursor.ran_out || !header_page)
		return DAT_HEADER_INCOMPLETE;

	header->layout.long_size = find_field(header_page, "commit").size == 4 ? 4 : 8;
	if (header->layout.size < MIN_PAGE_BYTES || header->layout.size > MAX_PAGE_BYTES ||
	    header->cpu_count == 0 || header->cpu_count > MAX_CPUS)
		return DAT_HEADER_FOREIGN;
	return DAT_HEADER_READ;
}
