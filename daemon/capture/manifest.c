#include "daemon/capture/manifest.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

#include "common/util/ini_file.h"
#include "common/util/units.h"
#include "daemon/store/catalog.h"
#include "daemon/util/files.h"

#define CHECKSUM_KEY "checksum"
#define OPTION_PREFIX "option."
#define NUMBER(key, member)                                                                        \
	{                                                                                          \
		key, offsetof(struct manifest, member), 0                                          \
	}
#define TEXT(member)                                                                               \
	{                                                                                          \
#member, offsetof(struct manifest, member), sizeof(((struct manifest *)0)->member) \
	}

static const char *const state_names[] = { "starting", "running", "stopping",
					   "stopped",  "saved",   "damaged" };

static const struct field {
	const char *key;
	size_t offset;
	size_t text_size; /* 0 for a uint64_t */
} fields[] = {
	NUMBER("uid", uid),
	NUMBER("statistics", statistics),
	NUMBER("start_ns", interval.start_ns),
	NUMBER("end_ns", interval.end_ns),
	NUMBER("stopped_at_ms", stopped_at_ms),
	NUMBER("held_bytes", contents.held_bytes),
	NUMBER("held_ms", contents.held_ms),
	NUMBER("events", contents.tally.events),
	NUMBER("lost", contents.tally.lost),
	NUMBER("evicted", contents.tally.evicted),
	NUMBER("updating_ns", updating_ns),
	NUMBER("hit_ns", hit_ns),
	NUMBER("hit_length_ns", hit_length_ns),
	NUMBER("dropped_saves", dropped_saves),
	NUMBER("skipped_hits", skipped_hits),
	NUMBER("stamp", stamp),
	NUMBER("synced_ns", synced_ns),
	NUMBER("horizon_ns", inventory.horizon),
	TEXT(hit),
	TEXT(instance),
	TEXT(boot_id),
	TEXT(caller),
	TEXT(parent),
	TEXT(reason),
};

const char *capture_state_name(enum capture_state state)
{
	return state_names[state];
}

void reason_set(char reason[REASON_SIZE], const char *prefix, const char *text)
{
	snprintf(reason, REASON_SIZE, "%s%.1000s", prefix, text);
	for (char *c = reason; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = ' ';
}

static void print_option(FILE *out, const struct capture_options *options, enum option_id id)
{
	const char *key = option_specs[id].key;
	const void *value = options_value(options, id);
	const struct string_list *list = value;

	switch (option_specs[id].type) {
	case OPTION_TYPE_WORD:
		fprintf(out, OPTION_PREFIX "%s = \"%s\"\n", key, *(char *const *)value);
		break;
	case OPTION_TYPE_WORDS:
	case OPTION_TYPE_LINES:
		for (size_t i = 0; i < list->count; i++)
			fprintf(out, OPTION_PREFIX "%s = \"%s\"\n", key, list->items[i]);
		break;
	case OPTION_TYPE_PIDS:
		for (size_t i = 0; i < options->pids.count; i++)
			fprintf(out, OPTION_PREFIX "%s = %" PRIu32 "\n", key,
				options->pids.items[i]);
		break;
	case OPTION_TYPE_SWITCH:
		fprintf(out, OPTION_PREFIX "%s = %d\n", key, *(const bool *)value);
		break;
	default:
		fprintf(out, OPTION_PREFIX "%s = %" PRIu64 "\n", key, *(const uint64_t *)value);
	}
}

static void print_manifest(FILE *out, const struct manifest *manifest)
{
	fprintf(out, "state = %s\n", state_names[manifest->state]);
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		const void *value = (const char *)manifest + field->offset;

		if (field->text_size)
			fprintf(out, "%s = %s\n", field->key, (const char *)value);
		else
			fprintf(out, "%s = %" PRIu64 "\n", field->key, *(const uint64_t *)value);
	}
	for (size_t i = 0; i < manifest->contents.gaps.count; i++)
		fprintf(out, "gap = %s\n", manifest->contents.gaps.items[i]);
	for (size_t i = 0; i < manifest->inventory.count; i++) {
		const struct inventory_entry *entry = &manifest->inventory.entries[i];

		fprintf(out, "file = %s %" PRIu64 " %" PRIu64 "\n", entry->name, entry->size,
			entry->evicted);
	}
	for (size_t i = 0; i < manifest->contents.missing.count; i++)
		fprintf(out, "missing = \"%s\"\n", manifest->contents.missing.items[i]);
	/* Defaults are written too, since a later release may have others. */
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (id != OPTION_NAME &&
		    (options_given(&manifest->options, id) || option_specs[id].fallback))
			print_option(out, &manifest->options, id);
}

static uint64_t checksum_of(const char *text)
{
	return XXH32(text, strlen(text), 0) | UINT64_C(1) << 32;
}

char *manifest_format(const struct manifest *manifest, struct error *err)
{
	CLEANUP(freep) char *body = NULL;
	size_t size;
	FILE *out = open_memstream(&body, &size);
	char *text;

	if (out)
		print_manifest(out, manifest);
	if (!out || fclose(out) != 0 || !body ||
	    asprintf(&text, "[manifest]\nversion = %d\n" CHECKSUM_KEY " = %" PRIu64 "\n%s",
		     STORE_FORMAT_VERSION, checksum_of(body), body) < 0) {
		error_format(err, ENOMEM, "out of memory for the manifest");
		return NULL;
	}
	if (strlen(text) <= INI_FILE_MAX_BYTES)
		return text;
	free(text);
	error_format(err, EINVAL, "the options come to more than %s",
		     format_size(INI_FILE_MAX_BYTES).text);
	return NULL;
}

int manifest_store(const char *text, int dir, struct error *err)
{
	CLEANUP(closep) int parent = directory_open(dir, "..");

	if (file_replace(dir, MANIFEST_FILE, text, strlen(text), err) < 0)
		return error_result(err);
	if (parent < 0 || fsync(dir) < 0 || fsync(parent) < 0)
		return error_errno(err, "writing the " MANIFEST_FILE);
	return 0;
}

/* Quotes keep the blanks at the ends of a text. */
static const char *unquote(char *value)
{
	const size_t length = strlen(value);

	if (length < 2 || value[0] != '"' || value[length - 1] != '"')
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

static int read_option(struct capture_options *options, const char *key, char *value,
		       struct error *err)
{
	uint64_t number;

	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const enum option_type type = option_specs[id].type;

		if (strcmp(option_specs[id].key, key) != 0)
			continue;
		if (type == OPTION_TYPE_WORD || type == OPTION_TYPE_WORDS ||
		    type == OPTION_TYPE_LINES)
			return options_set_text(options, id, unquote(value), err);
		return parse_count(value, &number, err)
			       ?: options_set_number(options, id, number, err);
	}
	return 0;
}

/* NAME SIZE EVICTED */
static int read_inventory_entry(struct inventory *inventory, char *value, struct error *err)
{
	const char *name = strsep(&value, " "), *size_text = strsep(&value, " ");
	uint64_t size, evicted;

	if (!value)
		return error_set(err, EINVAL, "expected a name and two counts");
	if (parse_count(size_text, &size, err) < 0 || parse_count(value, &evicted, err) < 0)
		return error_result(err);
	return inventory_add(inventory, name, size, evicted, err);
}

struct reading {
	struct manifest *manifest;
	uint64_t version, checksum; /* 0 until they are read */
	bool has_state;
};

/* Keys that we do not know are a later release's, and do no harm. */
static int read_pair(void *context, const char *key, char *value, struct error *err)
{
	struct reading *reading = context;
	struct manifest *manifest = reading->manifest;

	if (strcmp(key, "version") == 0)
		return parse_count(value, &reading->version, err);
	if (reading->version < 1 || reading->version > STORE_FORMAT_VERSION)
		return error_set(err, EINVAL, "its format is version %" PRIu64 ", and ours is %d",
				 reading->version, STORE_FORMAT_VERSION);
	if (strncmp(key, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0)
		return read_option(&manifest->options, key + strlen(OPTION_PREFIX), value, err);
	if (strcmp(key, CHECKSUM_KEY) == 0)
		return parse_count(value, &reading->checksum, err);
	if (strcmp(key, "file") == 0)
		return read_inventory_entry(&manifest->inventory, value, err);
	if (strcmp(key, "gap") == 0)
		string_list_add(&manifest->contents.gaps, value);
	if (strcmp(key, "missing") == 0)
		string_list_add(&manifest->contents.missing, unquote(value));
	for (size_t i = 0; i < CAPTURE_DAMAGED; i++) {
		if (strcmp(key, "state") == 0 && strcmp(value, state_names[i]) == 0) {
			manifest->state = i;
			reading->has_state = true;
		}
	}
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		void *place = (char *)manifest + field->offset;

		if (strcmp(field->key, key) != 0)
			continue;
		if (!field->text_size)
			return parse_count(value, place, err);
		snprintf(place, field->text_size, "%s", value);
	}
	return 0;
}

int manifest_read(struct manifest *manifest, int dir, struct error *err)
{
	static const struct ini_schema schema = { "manifest", read_pair };
	CLEANUP(freep) char *text = file_read_text(dir, MANIFEST_FILE);
	struct reading reading = { .manifest = manifest };
	const char *line;

	*manifest = (struct manifest){ 0 };
	if (!text)
		return error_errno(err, "cannot read its " MANIFEST_FILE);
	if (ini_text_parse(MANIFEST_FILE, text, strlen(text), &schema, &reading, err) < 0)
		return error_result(err);
	line = strstr(text, "\n" CHECKSUM_KEY);
	line = line ? strchr(line + 1, '\n') : NULL;
	if (reading.checksum && (!line || reading.checksum != checksum_of(line + 1)))
		return error_set(err, EBADMSG, "its manifest does not match its checksum");
	if (!reading.has_state)
		return error_set(err, EINVAL, "its manifest gives no state");
	return options_fill_defaults(&manifest->options, err);
}

void manifest_deinit(struct manifest *manifest)
{
	options_deinit(&manifest->options);
	string_list_clear(&manifest->contents.gaps);
	inventory_deinit(&manifest->inventory);
	string_list_clear(&manifest->contents.missing);
}
