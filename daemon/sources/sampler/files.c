#include "daemon/sources/sampler/files.h"

#include <errno.h>
#include <limits.h>
#include <uthash.h>

#include "daemon/store/ledger.h"
#include "daemon/util/log.h"

struct code_file {
	UT_hash_handle hh;
	uint64_t serial, seen_realtime_ns, mentioned_ns;
	uint32_t holders, id;
	bool described;    /* this sampler has written its `mapping` event */
	bool was_unmapped; /* at a sweep, so it may have been overwritten since */
	struct file_identity identity;
	char path[]; /* continues the key */
};

struct code_files {
	const struct sampler_output *output;
	struct code_file *table;
	uint64_t last_serial;
	uint32_t taken_count, last_id;
	uint8_t taken[howmany(MAX_MAPPING_ID + 1, CHAR_BIT)];
};

static struct ledger_key key_of(uint32_t id)
{
	return (struct ledger_key){ ringtap_events[RINGTAP_MAPPING].id, id };
}

/* `cp` keeps the inode, so a program that is run again gets a new id, while ids are plentiful. */
static bool is_outdated(const struct code_files *files, const struct code_file *file)
{
	return file->was_unmapped && !file->holders && file->identity.inode &&
	       files->taken_count < MAX_MAPPING_ID / 2;
}

struct code_file *code_files_get(struct code_files *files, const struct file_identity *identity,
				 const char *path, uint64_t seen_realtime_ns)
{
	const size_t length = strlen(path), key_size = sizeof(*identity) + length;
	CLEANUP(freep) struct code_file *added = calloc(1, sizeof(*added) + length + 1);
	struct code_file *found;

	if (!added)
		return NULL;
	added->seen_realtime_ns = seen_realtime_ns;
	added->identity = *identity;
	memcpy(added->path, path, length + 1);
	HASH_FIND(hh, files->table, &added->identity, key_size, found);
	if (found && !is_outdated(files, found))
		return found;
	if (found) {
		/* It keeps its id for earlier samples, under a key that nothing matches. */
		HASH_DEL(files->table, found);
		found->identity.generation = UINT64_MAX - found->id;
		HASH_ADD(hh, files->table, identity, key_size, found);
	}
	added->serial = ++files->last_serial;
	HASH_ADD(hh, files->table, identity, key_size, added);
	return TAKE(added);
}

struct code_file *code_files_get_as(struct code_files *files, const struct code_file *file,
				    const struct file_identity *identity)
{
	return code_files_get(files, identity, file->path, file->seen_realtime_ns);
}

uint64_t code_file_inode(const struct code_file *file)
{
	return file->identity.inode;
}

const char *code_file_path(const struct code_file *file)
{
	return file->path;
}

uint64_t code_file_serial(const struct code_file *file)
{
	return file->serial;
}

void code_file_hold(struct code_file *file)
{
	file->holders++;
}

void code_file_drop(struct code_file *file)
{
	file->holders--;
}

static uint32_t take_id(struct code_files *files, uint32_t id)
{
	files->taken_count += isclr(files->taken, id);
	setbit(files->taken, id);
	if (files->taken_count == MAX_MAPPING_ID)
		log_warning("a capture has sampled %d files, and cannot name code in more",
			    MAX_MAPPING_ID);
	return files->last_id = id;
}

static uint32_t take_free_id(struct code_files *files)
{
	uint32_t id = files->last_id;

	if (files->taken_count == MAX_MAPPING_ID)
		return 0;
	do
		id = id % MAX_MAPPING_ID + 1;
	while (isset(files->taken, id));
	return take_id(files, id);
}

static void describe(const struct code_file *file, int32_t tgid, struct own_payload *payload)
{
	own_payload_init(payload, &ringtap_events[RINGTAP_MAPPING],
			 &(struct mapping_record){ .id = file->id,
						   .tgid = tgid,
						   .inode = file->identity.inode,
						   .seen_realtime_ns = file->seen_realtime_ns });
	own_payload_attach_string(payload, offsetof(struct mapping_record, build_id),
				  file->identity.build_id);
	own_payload_attach_string(payload, offsetof(struct mapping_record, path), file->path);
}

uint32_t code_files_mention(struct code_files *files, struct code_file *file,
			    const struct sample_place *place)
{
	const bool is_new = !file->id;
	struct own_payload payload;

	file->mentioned_ns = place->ts;
	if (file->described || (is_new && !(file->id = take_free_id(files))))
		return file->id;
	describe(file, place->tgid, &payload);
	/* The ledger comes first, so that after a crash no id is given out twice. */
	if (is_new)
		ledger_put(files->output->store, key_of(file->id), BUFFER_SAMPLES, place->ts,
			   &payload);
	event_writer_add_own(files->output->writers[place->cpu], place->ts, &payload);
	file->described = true;
	return file->id;
}

void code_files_sweep(struct code_files *files)
{
	struct store *store = files->output->store;

	for (struct code_file *file = files->table, *next; file; file = next) {
		next = file->hh.next;
		file->was_unmapped = !file->holders;
		if (file->holders || (file->id && file->mentioned_ns >= store->horizon))
			continue;
		if (file->id) {
			ledger_retire(store, key_of(file->id), file->mentioned_ns);
			clrbit(files->taken, file->id);
			files->taken_count--;
		}
		HASH_DEL(files->table, file);
		free(file);
	}
}

static void restore(struct code_files *files, const struct ledger_item *item, uint64_t now_ns)
{
	const struct mapping_record *record = (const struct mapping_record *)(item->entry + 1);
	const char *text = (const char *)record;
	struct file_identity identity = { .inode = record->inode };
	const uint32_t build_id_at = record->build_id & 0xffff, path_at = record->path & 0xffff;
	struct code_file *file;

	if (!record->id || record->id > MAX_MAPPING_ID || text[item->payload_size - 1] != '\0' ||
	    MAX(build_id_at, path_at) >= item->payload_size)
		return;
	take_id(files, record->id);
	snprintf(identity.build_id, sizeof(identity.build_id), "%s", text + build_id_at);
	file = code_files_get(files, &identity, text + path_at, record->seen_realtime_ns);
	if (file) {
		file->id = record->id;
		file->mentioned_ns = now_ns;
	}
}

int code_files_new(const struct sampler_output *output, uint64_t now_ns, struct code_files **out,
		   struct error *err)
{
	const struct journal_view view = journal_borrow_view(&output->store->ledger);
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	struct code_files *files;

	if (ledger_load(&view, &ledger, err) < 0)
		return error_result(err);
	files = calloc(1, sizeof(*files));
	if (!files)
		return error_set(err, ENOMEM, "out of memory for sampling");
	files->output = output;
	for (size_t i = 0; i < ledger.count; i++) {
		const struct ledger_item *item = &ledger.items[i];

		if (item->entry->key.kind == key_of(0).kind && item->entry->until == UINT64_MAX &&
		    item->payload_size > sizeof(struct mapping_record))
			restore(files, item, now_ns);
	}
	*out = files;
	return 0;
}

void code_files_free(struct code_files *files)
{
	struct code_file *file;

	if (!files)
		return;
	file = files->table;
	HASH_CLEAR(hh, files->table);
	while (file)
		free(TAKE_VALUE(file, file->hh.next));
	free(files);
}
