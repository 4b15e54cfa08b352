#include "daemon/store/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/util/files.h"

enum {
	ALIGNMENT = 8,
	MIN_REWRITE_BYTES = 512 * 1024,
};

struct record_header {
	uint32_t checksum; /* of the rest of the header, and the data */
	uint32_t type_and_size;
};

#define TYPE_SHIFT 24
#define SIZE_MASK ((UINT32_C(1) << TYPE_SHIFT) - 1)

static uint32_t record_checksum(const struct record_header *header)
{
	return XXH32(&header->type_and_size, 4 + (header->type_and_size & SIZE_MASK), 1);
}

void journal_records_add(struct journal_records *records, uint32_t type, const void *head,
			 size_t head_size, const void *tail, size_t tail_size)
{
	const size_t size = head_size + tail_size;
	const size_t total = sizeof(struct record_header) + roundup(size, ALIGNMENT);
	struct record_header *header;

	if (records->size + total > records->capacity) {
		const size_t capacity = 2 * (records->size + total);
		uint8_t *bytes = realloc(records->bytes, capacity);

		if (!bytes) {
			records->failed = true;
			return;
		}
		records->bytes = bytes;
		records->capacity = capacity;
	}
	header = memset(records->bytes + records->size, 0, total);
	memcpy(header + 1, head, head_size);
	if (tail_size)
		memcpy((uint8_t *)(header + 1) + head_size, tail, tail_size);
	header->type_and_size = type << TYPE_SHIFT | size;
	header->checksum = record_checksum(header);
	records->size += total;
}

bool journal_records_next(const struct journal_records *records, size_t *offset,
			  struct journal_record *record)
{
	const struct record_header *header;
	size_t total;

	if (records->size - *offset < sizeof(*header))
		return false;
	header = (const struct record_header *)(records->bytes + *offset);
	total = sizeof(*header) + roundup(header->type_and_size & SIZE_MASK, ALIGNMENT);
	if (total > records->size - *offset || header->checksum != record_checksum(header))
		return false;
	*record = (struct journal_record){ header->type_and_size >> TYPE_SHIFT,
					   header->type_and_size & SIZE_MASK,
					   (const uint8_t *)(header + 1) };
	*offset += total;
	return true;
}

void journal_records_deinit(struct journal_records *records)
{
	free(records->bytes);
	*records = (struct journal_records){ 0 };
}

static int open_view(struct journal_view *view, int dir, const char *name, int flags,
		     struct error *err)
{
	CLEANUP(closep) int fd = openat(dir, name, flags | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "opening the %s", name);
	*view = (struct journal_view){ TAKE_FD(fd), status.st_size };
	return 0;
}

int journal_view_open(struct journal_view *view, int dir, const char *name, struct error *err)
{
	return open_view(view, dir, name, O_RDONLY, err);
}

int journal_load(const struct journal_view *view, struct journal_records *records,
		 struct error *err)
{
	CLEANUP(freep) uint8_t *bytes = malloc(view->size + 1);

	if (!bytes || pread_all(view->fd, bytes, view->size, 0) < 0)
		return error_errno(err, "reading the store");
	*records = (struct journal_records){ TAKE(bytes), view->size, view->size, false };
	return 0;
}

int journal_open(struct journal *journal, int dir, const char *name, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };
	struct journal_record record;
	struct journal_view view;
	size_t sound = 0;

	if (open_view(&view, dir, name, O_RDWR | O_CREAT, err) < 0)
		return error_result(err);
	*journal = (struct journal){ .name = name, .fd = view.fd };
	if (journal_load(&view, &records, err) < 0)
		return error_result(err);
	while (journal_records_next(&records, &sound, &record))
		continue;
	journal->size = sound;
	if (sound < view.size && ftruncate(journal->fd, sound) < 0)
		return error_errno(err, "repairing the %s", name);
	return 0;
}

int journal_append(struct journal *journal, const struct journal_records *records,
		   struct error *err)
{
	if (records->failed)
		return error_set(err, ENOMEM, "out of memory for the %s", journal->name);
	if (pwrite_all(journal->fd, records->bytes, records->size, journal->size) < 0) {
		error_format_errno(err, "adding to the %s", journal->name);
		if (ftruncate(journal->fd, journal->size) < 0)
			error_format_errno(err, "repairing the %s", journal->name);
		return error_result(err);
	}
	journal->size += records->size;
	return 0;
}

bool journal_wants_rewrite(const struct journal *journal)
{
	return journal->size > MAX(2 * journal->rewritten_size, MIN_REWRITE_BYTES);
}

int journal_rewrite(struct journal *journal, int dir, const struct journal_records *records,
		    struct error *err)
{
	struct journal_view view;

	journal->rewritten_size = journal->size; /* a failure is not retried at once */
	if (records->failed)
		return error_set(err, ENOMEM, "out of memory for the %s", journal->name);
	if (file_replace(dir, journal->name, records->bytes, records->size, err) < 0)
		return error_result(err);
	closep(&journal->fd);
	if (open_view(&view, dir, journal->name, O_RDWR, err) < 0)
		return error_result(err);
	journal->fd = view.fd;
	journal->size = journal->rewritten_size = view.size;
	return 0;
}
