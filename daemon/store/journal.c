#include "daemon/store/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/util/files.h"

enum {
	ALIGNMENT = 8,
	/* Bounds the work for each place that is tried inside damage. */
	MAX_BYTES_AFTER_DAMAGE = 64 * 1024,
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

static size_t record_bytes(size_t data_size)
{
	return sizeof(struct record_header) + roundup(data_size, ALIGNMENT);
}

void journal_records_add(struct journal_records *records, uint32_t type, const void *head,
			 size_t head_size, const void *tail, size_t tail_size)
{
	const size_t size = head_size + tail_size;
	const size_t total = record_bytes(size);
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
	for (size_t at = *offset; at + sizeof(struct record_header) <= records->size;
	     at += ALIGNMENT) {
		const struct record_header *header = (const void *)(records->bytes + at);
		const uint32_t size = header->type_and_size & SIZE_MASK;
		const uint32_t type = header->type_and_size >> TYPE_SHIFT;

		if (!type || record_bytes(size) > records->size - at ||
		    (at > *offset && size > MAX_BYTES_AFTER_DAMAGE) ||
		    header->checksum != record_checksum(header))
			continue;
		*record = (struct journal_record){ type, size, (const uint8_t *)(header + 1) };
		*offset = at + record_bytes(size);
		return true;
	}
	return false;
}

size_t journal_records_sound_bytes(const struct journal_records *records)
{
	struct journal_record record;
	size_t bytes = 0;

	for (size_t offset = 0; journal_records_next(records, &offset, &record);)
		bytes += record_bytes(record.size);
	return bytes;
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
	*view = (struct journal_view){ .fd = TAKE_FD(fd), .size = status.st_size };
	return 0;
}

int journal_view_open(struct journal_view *view, int dir, const char *name, struct error *err)
{
	return open_view(view, dir, name, O_RDONLY, err);
}

int journal_load(const struct journal_view *view, struct journal_records *records,
		 struct error *err)
{
	/* Part of a word is no record, and would misalign those that are added. */
	const size_t size = view->size - view->size % ALIGNMENT;
	CLEANUP(freep) uint8_t *bytes = malloc(size + 1);

	if (!bytes || pread_all(view->fd, bytes, size, 0) < 0)
		return error_errno(err, "reading the store");
	*records = (struct journal_records){ TAKE(bytes), size, size, false };
	return 0;
}

int journal_view_survey(struct journal_view *view, uint64_t *sound_bytes, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };

	if (journal_load(view, &records, err) < 0)
		return error_result(err);
	*sound_bytes = journal_records_sound_bytes(&records);
	view->is_damaged |= *sound_bytes < view->size;
	return 0;
}

int journal_open(struct journal *journal, int dir, const char *name, uint64_t least_size,
		 struct error *err)
{
	struct journal_view view;

	if (open_view(&view, dir, name, O_RDWR | O_CREAT, err) < 0)
		return error_result(err);
	*journal = (struct journal){ .name = name, .fd = view.fd, .size = view.size };
	if (journal_view_survey(&view, &journal->sound_bytes, err) < 0)
		return error_result(err);
	journal->is_damaged = view.is_damaged || view.size < least_size;
	return 0;
}

int journal_append(struct journal *journal, const struct journal_records *records,
		   struct error *err)
{
	const uint64_t offset = roundup(journal->size, ALIGNMENT); /* after damage, too */

	journal->is_damaged |= records->failed;
	if (records->failed)
		return error_set(err, ENOMEM, "out of memory for the %s", journal->name);
	if (pwrite_all(journal->fd, records->bytes, records->size, offset) < 0) {
		journal->is_damaged = true;
		error_format_errno(err, "adding to the %s", journal->name);
		if (ftruncate(journal->fd, journal->size) < 0)
			error_format_errno(err, "repairing the %s", journal->name);
		return error_result(err);
	}
	if (records->size)
		journal->size = offset + records->size;
	journal->sound_bytes += records->size;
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
	journal->size = journal->rewritten_size = journal->sound_bytes = view.size;
	/* A word that is no record tells later readers, too, that some are missing. */
	if (journal->is_damaged && ftruncate(journal->fd, view.size + ALIGNMENT) == 0)
		journal->size += ALIGNMENT;
	return 0;
}
