#include "daemon/store/event_ids.h"

#include <errno.h>
#include <stdio.h>
#include <xxhash.h>

#include "common/util/macros.h"

#define ID_LABEL "\nID: "

enum {
	/* Spares count down from below ringtap's own events, far from where the kernel counts. */
	FIRST_SPARE_ID = 31999
};

struct known_format {
	uint64_t digest; /* of all but the id */
	uint16_t id;
};

/* A format's text around its id. */
struct split_format {
	struct known_format known;
	int head_length;
	char *tail;
};

static int split(const char *system, const char *text, struct split_format *format,
		 struct error *err)
{
	const char *label = strstr(text, ID_LABEL);
	uint64_t digest = XXH3_64bits(system, strlen(system));

	if (!label)
		return error_set(err, EBADMSG, "the format that begins '%.*s' has no id",
				 (int)strcspn(text, "\n"), text);
	format->head_length = label + strlen(ID_LABEL) - text;
	format->known.id = strtoul(text + format->head_length, &format->tail, 10);
	digest = XXH3_64bits_withSeed(text, format->head_length, digest);
	format->known.digest = XXH3_64bits_withSeed(format->tail, strlen(format->tail), digest);
	return 0;
}

int event_ids_add(struct event_ids *ids, const char *system, const char *text, struct error *err)
{
	struct split_format format = { 0 };
	struct known_format *grown;

	if (split(system, text, &format, err) < 0)
		return error_result(err);
	grown = reallocarray(ids->formats, ids->count + 1, sizeof(*grown));
	if (!grown)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	ids->formats = grown;
	ids->formats[ids->count++] = format.known;
	return 0;
}

static bool is_taken(const struct event_ids *ids, uint16_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->formats[i].id == id)
			return true;
	return false;
}

static uint16_t stored_id(const struct event_ids *ids, uint16_t kernel_id)
{
	return ids->stored_ids && ids->stored_ids[kernel_id] ? ids->stored_ids[kernel_id]
							     : kernel_id;
}

/* 0 if there is none left. */
static uint16_t free_id(const struct event_ids *ids, uint16_t wanted)
{
	uint16_t spare = FIRST_SPARE_ID;

	if (!is_taken(ids, wanted))
		return wanted;
	while (spare && is_taken(ids, spare))
		spare--;
	return spare;
}

int event_ids_choose(const struct event_ids *ids, const char *system, const char *text,
		     struct event_renumbering *choice, char **new_text, struct error *err)
{
	struct split_format format = { 0 };

	*new_text = NULL;
	if (split(system, text, &format, err) < 0)
		return error_result(err);
	*choice = (struct event_renumbering){ .kernel_id = format.known.id };
	for (size_t i = 0; i < ids->count && !choice->stored_id; i++)
		if (ids->formats[i].digest == format.known.digest)
			choice->stored_id = ids->formats[i].id;
	if (!choice->stored_id) {
		choice->stored_id = free_id(ids, choice->kernel_id);
		if (!choice->stored_id)
			return error_set(err, ERANGE, "the capture has too many kinds of event");
		if (asprintf(new_text, "%.*s%u%s", format.head_length, text, choice->stored_id,
			     format.tail) < 0) {
			*new_text = NULL;
			return error_set(err, ENOMEM, "out of memory for an event's format");
		}
	}
	return choice->stored_id != stored_id(ids, choice->kernel_id);
}

int event_ids_apply(struct event_ids *ids, struct event_renumbering choice, struct error *err)
{
	if (!ids->stored_ids && !(ids->stored_ids = calloc(UINT16_MAX + 1, sizeof(uint16_t))))
		return error_set(err, ENOMEM, "out of memory for an event's format");
	ids->stored_ids[choice.kernel_id] = choice.stored_id;
	return 0;
}

/* The pages stay as they are, because after a crash they may be stored again. */
const uint8_t *event_ids_renumber(struct event_ids *ids, const struct page_layout *layout,
				  const uint8_t *pages, uint32_t count)
{
	const size_t size = (size_t)count * layout->size;
	struct page_reader reader;
	struct page_event event;
	uint16_t id;

	if (!ids->stored_ids)
		return pages;
	if (size > ids->capacity) {
		free(ids->pages);
		ids->pages = malloc(size);
		ids->capacity = ids->pages ? size : 0;
	}
	if (!ids->pages)
		return NULL;
	memcpy(ids->pages, pages, size);
	for (size_t at = 0; at < size; at += layout->size) {
		page_reader_init(&reader, layout, pages + at);
		while (page_reader_next(&reader, &event)) {
			if (event.size < sizeof(id))
				continue;
			memcpy(&id, event.data, sizeof(id));
			id = stored_id(ids, id);
			memcpy(ids->pages + (event.data - pages), &id, sizeof(id));
		}
	}
	return ids->pages;
}

void event_ids_deinit(struct event_ids *ids)
{
	free(ids->formats);
	free(ids->stored_ids);
	free(ids->pages);
	*ids = (struct event_ids){ 0 };
}
