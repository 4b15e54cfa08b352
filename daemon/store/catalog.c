#include "daemon/store/catalog.h"

#include <errno.h>
#include <sys/utsname.h>

#include "daemon/store/store.h"

enum {
	MAX_CPUS = 8192
};

static int append(struct store *store, enum catalog_record type, const void *head, size_t head_size,
		  const char *tail, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };

	journal_records_add(&records, type, head, head_size, tail, tail ? strlen(tail) + 1 : 0);
	return journal_append(&store->catalog, &records, err)
		       ?: journal_append(&store->spare_catalog, &records, err);
}

int catalog_add_text(struct store *store, enum catalog_record type, const char *text,
		     struct error *err)
{
	return append(store, type, text, strlen(text) + 1, NULL, err);
}

static int add_format(struct store *store, const char *system, const char *text, struct error *err)
{
	if (append(store, CATALOG_FORMAT, system, strlen(system) + 1, text, err) < 0)
		return error_result(err);
	return event_ids_add(&store->ids, system, text, err);
}

int catalog_add_format(struct store *store, const char *system, const char *text, struct error *err)
{
	CLEANUP(freep) char *new_text = NULL;
	struct event_renumbering choice;
	const int is_change = event_ids_choose(&store->ids, system, text, &choice, &new_text, err);

	if (is_change < 0 ||
	    (new_text && (mention_rules_add(&store->rules, system, new_text, err) < 0 ||
			  add_format(store, system, new_text, err) < 0)))
		return error_result(err);
	if (!is_change)
		return 0;
	return append(store, CATALOG_RENUMBERING, &choice, sizeof(choice), NULL, err)
		       ?: event_ids_apply(&store->ids, choice, err);
}

int catalog_add_own(struct store *store, const struct own_event *event, struct error *err)
{
	CLEANUP(freep) char *text = own_event_format(event);
	int added;

	if (!text)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	added = mention_rules_add(&store->rules, OWN_SYSTEM, text, err);
	return added <= 0 ? added : add_format(store, OWN_SYSTEM, text, err);
}

int catalog_begin(struct store *store, struct error *err)
{
	const struct catalog_shape shape = { STORE_FORMAT_VERSION, store->layout.size,
					     store->layout.long_size, store->cpus };
	struct utsname system;
	char text[sizeof(system)];

	if (uname(&system) < 0)
		return error_errno(err, "uname");
	snprintf(text, sizeof(text), "%s %s %s %s", system.sysname, system.nodename, system.release,
		 system.machine);
	return append(store, CATALOG_SHAPE, &shape, sizeof(shape), NULL, err)
		       ?: catalog_add_text(store, CATALOG_UNAME, text, err);
}

const char *catalog_record_text(const struct journal_record *record, const char **system)
{
	const char *text = (const char *)record->data;

	if (record->type == CATALOG_SHAPE || record->type == CATALOG_RENUMBERING ||
	    record->size == 0 || text[record->size - 1] != '\0')
		return NULL;
	if (record->type != CATALOG_FORMAT)
		return text;
	if (strlen(text) + 1 == record->size)
		return NULL;
	if (system)
		*system = text;
	return text + strlen(text) + 1;
}

static int restore_shape(struct store *store, const struct journal_record *record,
			 struct error *err)
{
	const struct catalog_shape *shape = (const struct catalog_shape *)record->data;

	if (record->type != CATALOG_SHAPE || record->size < sizeof(*shape))
		return error_set(err, EBADMSG, "its catalog is damaged");
	if (shape->version < 1 || shape->version > STORE_FORMAT_VERSION)
		return error_set(err, ENOTSUP, "its store has format %u, and this daemon reads %d",
				 shape->version, STORE_FORMAT_VERSION);
	if (shape->page_size < 4096 || shape->page_size > PACK_MAX_RAW_BYTES / 4 ||
	    !powerof2(shape->page_size) || (shape->long_size != 4 && shape->long_size != 8) ||
	    shape->cpus == 0 || shape->cpus > MAX_CPUS)
		return error_set(err, EBADMSG, "its catalog is damaged");
	store->layout = (struct page_layout){ shape->page_size, shape->long_size, false };
	store->cpus = shape->cpus;
	return 0;
}

/* Both catalogs grow from now on, so one that lacks records first gets the other's. */
static int match_catalogs(struct store *store, struct journal *worse, const struct journal *better,
			  const struct journal_records *records, struct error *err)
{
	if (store->stage_dir < 0 || worse->sound_bytes == better->sound_bytes)
		return 0;
	worse->is_damaged = better->is_damaged;
	return journal_rewrite(worse, store->dir, records, err);
}

int catalog_restore(struct store *store, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };
	const bool spare_is_better = store->spare_catalog.sound_bytes > store->catalog.sound_bytes;
	struct journal *better = spare_is_better ? &store->spare_catalog : &store->catalog;
	struct journal *worse = spare_is_better ? &store->catalog : &store->spare_catalog;
	const struct journal_view view = journal_borrow_view(better);
	struct journal_record record;
	size_t offset = 0;

	if (journal_load(&view, &records, err) < 0)
		return error_result(err);
	if (!journal_records_next(&records, &offset, &record))
		return error_set(err, EBADMSG, "its catalog is damaged");
	if (restore_shape(store, &record, err) < 0)
		return error_result(err);
	while (journal_records_next(&records, &offset, &record)) {
		const char *system = NULL, *text = catalog_record_text(&record, &system);

		if (text && system &&
		    (mention_rules_add(&store->rules, system, text, err) < 0 ||
		     event_ids_add(&store->ids, system, text, err) < 0))
			return error_result(err);
		if (record.type == CATALOG_RENUMBERING &&
		    record.size == sizeof(struct event_renumbering) &&
		    event_ids_apply(&store->ids, *(const struct event_renumbering *)record.data,
				    err) < 0)
			return error_result(err);
	}
	return match_catalogs(store, worse, better, &records, err);
}
