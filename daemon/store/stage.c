#include "daemon/store/stage.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "daemon/store/ledger.h"
#include "daemon/util/files.h"

#define STAGE_PREFIX "stage."

enum {
	PAGES_OFFSET = 4096
};

struct stage_header {
	_Atomic uint32_t in_use;
	uint32_t stream_index;
	uint64_t tail;
};

static int map_file(struct stage *stage, int fd, struct error *err)
{
	void *memory = mmap(NULL, stage->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_errno(err, "mapping the staging area");
	stage->header = memory;
	stage->pages = (uint8_t *)memory + PAGES_OFFSET;
	return 0;
}

/* One page more than the capacity, so that an empty page can always follow the last. */
static size_t file_size(const struct store *store, uint32_t capacity)
{
	return PAGES_OFFSET + (size_t)(capacity + 1) * store->layout.size;
}

int stage_init(struct stage *stage, struct store *store, const char *name, uint32_t capacity,
	       struct error *err)
{
	CLEANUP(closep) int fd = -1;

	*stage = (struct stage){ .store = store,
				 .capacity = capacity,
				 .mapped_bytes = file_size(store, capacity) };
	snprintf(stage->name, sizeof(stage->name), STAGE_PREFIX "%s", name);
	fd = openat(store->stage_dir, stage->name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	/* Taking the space now turns a later SIGBUS into an error here. */
	if (fd < 0 || (errno = posix_fallocate(fd, 0, stage->mapped_bytes)) != 0)
		return error_errno(err, "making the staging area");
	return map_file(stage, fd, err);
}

void stage_deinit(struct stage *stage)
{
	if (stage->header)
		munmap(stage->header, stage->mapped_bytes);
	if (stage->store)
		unlinkat(stage->store->stage_dir, stage->name, 0);
	*stage = (struct stage){ 0 };
}

void stage_discard_page(struct stage *stage)
{
	memset(stage_page(stage), 0, page_header_size(&stage->store->layout));
}

static void empty_page_after_next(struct stage *stage)
{
	const struct page_layout *layout = &stage->store->layout;

	if (stage->count < stage->capacity)
		memset(stage_page(stage) + layout->size, 0, page_header_size(layout));
}

void stage_begin(struct stage *stage, struct stream *stream)
{
	stage->stream = stream;
	stage->count = 0;
	stage_discard_page(stage);
	empty_page_after_next(stage);
	stage->header->stream_index = stream - stage->store->streams;
	stage->header->tail = stream->view.tail;
	stage->header->in_use = true;
}

void stage_clear_pages(struct stage *stage, uint32_t count)
{
	const struct page_layout *layout = &stage->store->layout;

	for (size_t i = 0; i <= count; i++)
		memset(stage_page(stage) + i * layout->size, 0, page_header_size(layout));
}

void stage_keep_pages(struct stage *stage, uint32_t count)
{
	stage->count += count;
	empty_page_after_next(stage);
}

void stage_commit(struct stage *stage)
{
	if (stage->count)
		store_append(stage->store, stage->stream, stage->pages, stage->count);
	stage->header->in_use = false;
	stage->stream = NULL;
	stage->count = 0;
}

/* Pages have no checksum here, so their form has to vouch for them. */
static bool is_sound_page(const struct stage *stage, uint64_t *last_ts)
{
	struct page_reader reader;
	struct page_event event;

	page_reader_init(&reader, &stage->store->layout, stage_page(stage));
	/* The dead daemon had yet to count that loss, which its successor does. */
	if (reader.loss && !reader.lost)
		return false;
	while (page_reader_next(&reader, &event))
		*last_ts = event.ts;
	return !reader.corrupt && *last_ts >= stage->stream->view.last_ts;
}

/* Returns false if it may have held pages that are not stored now. */
static bool recover(struct store *store, const char *name)
{
	CLEANUP(stage_deinit) struct stage stage = { .store = store };
	CLEANUP(closep) int fd = openat(store->stage_dir, name, O_RDWR | O_CLOEXEC);
	uint64_t last_ts = 0;
	struct stat status;
	struct error err;
	bool is_whole;

	snprintf(stage.name, sizeof(stage.name), "%s", name);
	if (fd < 0 || fstat(fd, &status) < 0 || (size_t)status.st_size < file_size(store, 1))
		return false;
	stage.capacity = MIN((status.st_size - PAGES_OFFSET) / store->layout.size - 1,
			     MIN(CHUNK_MAX_PAGES, PACK_MAX_RAW_BYTES / store->layout.size));
	stage.mapped_bytes = file_size(store, stage.capacity);
	if (map_file(&stage, fd, &err) < 0 ||
	    stage.header->stream_index >= store_stream_count(store))
		return false;
	stage.stream = &store->streams[stage.header->stream_index];
	if (!stage.header->in_use || stage.header->tail != stage.stream->view.tail)
		return stage.header->tail <= stage.stream->view.tail;
	while (stage.count < stage.capacity && page_length(&store->layout, stage_page(&stage)) &&
	       is_sound_page(&stage, &last_ts))
		stage.count++;
	is_whole = !page_length(&store->layout, stage_page(&stage));
	/* If a torn chunk was cut off here, these are its pages. */
	if (stage.count && is_whole)
		stage.stream->view.pending_lost = 0;
	stage_commit(&stage);
	return is_whole;
}

/* The kernel's statistics count what is missing of its own rings, and nothing counts the rest. */
static void state_gap(struct store *store, const char *stream_name, uint64_t now_ns)
{
	for (size_t i = 0; i < store_stream_count(store); i++)
		if (strcmp(store->streams[i].name, stream_name) == 0 &&
		    store->streams[i].view.last_ts < now_ns)
			ledger_put_gap(store, buffer_subject(i / store->cpus),
				       "what had not been stored yet is damaged",
				       MAX(store->streams[i].view.last_ts, 1), now_ns);
}

void stage_recover_all(struct store *store, uint64_t now_ns)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(store->stage_dir, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		if (strncmp(names.items[i], STAGE_PREFIX, strlen(STAGE_PREFIX)) == 0 &&
		    !recover(store, names.items[i]))
			state_gap(store, names.items[i] + strlen(STAGE_PREFIX), now_ns);
}
