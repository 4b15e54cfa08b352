#include "daemon/capture/quota.h"

#include <errno.h>
#include <inttypes.h>

#include "common/util/units.h"
#include "daemon/store/pins.h"
#include "daemon/util/log.h"

/* About what each CPU has for the names of threads, for triggers and for samples. */
#define SIDE_RING_BYTES (2 * MIB)

enum {
	MAX_SAVES_OF_CAPTURE = 1000,
	MAX_SAVES_OF_USER = 4000,
};

struct usage {
	uint64_t captures, saves, memory_bytes, disk_bytes;
};

/* The table of threads is compacted whenever it has doubled. */
static uint64_t table_room(const struct capture_options *options)
{
	return 2 * store_thread_table_bytes(options->buffer_bytes);
}

/* A running capture is charged what it may grow to. */
static void add_running(struct usage *usage, const struct capture_options *options)
{
	const uint64_t rings = options->pids.count ? 2 : 1;
	const uint64_t side_rings = 1 + (options->triggers.count > 0) + (options->sample_hz > 0);

	usage->captures++;
	usage->memory_bytes += (rings * options->cpu_buffer_bytes + side_rings * SIDE_RING_BYTES) *
			       sysconf(_SC_NPROCESSORS_ONLN);
	if (options_are_of_stream(options))
		usage->disk_bytes += options->buffer_bytes;
	else
		usage->memory_bytes += options->buffer_bytes + table_room(options);
}

/* Its journals, and whatever only readers keep. */
static uint64_t bytes_beside_chunks(const struct store *store)
{
	return store_journal_bytes(store) + store_pinned_bytes(store);
}

/* The part of a running capture's journals and pins that add_running() has not charged. */
static uint64_t excess_bytes(const struct capture *capture)
{
	const uint64_t bytes = bytes_beside_chunks(capture->store);

	return bytes -
	       (capture->is_on_disk ? 0 : MIN(bytes, table_room(&capture->manifest.options)));
}

/* A save's held_bytes, and a damaged capture's, are those of all its files. */
static uint64_t stopped_bytes(const struct capture *capture)
{
	const struct manifest *manifest = &capture->manifest;
	uint64_t bytes = manifest->contents.held_bytes;

	if (manifest->state == CAPTURE_STOPPED)
		bytes += inventory_find(&manifest->inventory, STORE_THREADS).size +
			 inventory_find(&manifest->inventory, STORE_LEDGER).size;
	return bytes + (capture->store ? store_pinned_bytes(capture->store) : 0);
}

static uint64_t *bytes_in(struct usage *usage, bool is_on_disk)
{
	return is_on_disk ? &usage->disk_bytes : &usage->memory_bytes;
}

static struct usage usage_of(const struct registry *registry, uint64_t uid,
			     const struct capture *left_out)
{
	struct usage usage = { 0 };

	for (const struct capture *each = registry->captures; each; each = each->next) {
		const struct manifest *manifest = &each->manifest;

		if (each == left_out || manifest->uid != uid)
			continue;
		if (capture_is_saving(each))
			usage.disk_bytes += each->trigger.quota_bytes;
		if (capture_is_running(each)) {
			add_running(&usage, &manifest->options);
			*bytes_in(&usage, each->is_on_disk) += excess_bytes(each);
			continue;
		}
		*(manifest->state == CAPTURE_SAVED ? &usage.saves : &usage.captures) += 1;
		*bytes_in(&usage, each->is_on_disk) += stopped_bytes(each);
	}
	for (const struct retired_store *each = registry->retired; each; each = each->next)
		if (each->uid == uid && each->store->snapshots)
			*bytes_in(&usage, each->is_on_disk) +=
				each->store->held_bytes + store_pinned_bytes(each->store);
	return usage;
}

static int too_much(const char *what, uint64_t bytes, uint64_t limit, struct error *err)
{
	return error_set(err, EDQUOT,
			 "your captures would take %s of %s, and your quota is %s; ask for smaller "
			 "buffers, or release a capture",
			 format_size(bytes).text, what, format_size(limit).text);
}

int quota_check_start(const struct registry *registry, uint64_t uid,
		      const struct capture_options *options, const struct capture *replaced,
		      struct error *err)
{
	const struct quota *quota = quota_of(registry->settings, uid);
	struct usage usage = usage_of(registry, uid, replaced);

	add_running(&usage, options);
	if (usage.captures > quota->captures)
		return error_set(err, EDQUOT,
				 "your quota is %" PRIu64
				 " captures, running or stopped; release one",
				 quota->captures);
	if (usage.memory_bytes > quota->memory_bytes)
		return too_much("memory, with kernel rings, tables of threads and open fetches",
				usage.memory_bytes, quota->memory_bytes, err);
	if (options_are_of_stream(options) && usage.disk_bytes > quota->disk_bytes)
		return too_much("disk", usage.disk_bytes, quota->disk_bytes, err);
	return 0;
}

bool quota_allows_pins(const struct capture *capture)
{
	const uint64_t uid = capture->manifest.uid;

	return excess_bytes(capture) == 0 ||
	       usage_of(capture->registry, uid, NULL).memory_bytes <=
		       quota_of(capture->registry->settings, uid)->memory_bytes;
}

static bool is_save_of(const struct capture *capture, const char *parent, uint64_t uid)
{
	return capture->manifest.state == CAPTURE_SAVED && capture->manifest.uid == uid &&
	       strcmp(capture->manifest.parent, parent) == 0;
}

int quota_check_save(const struct capture *capture, struct error *err)
{
	const struct registry *registry = capture->registry;
	const uint64_t uid = capture->manifest.uid;
	const uint64_t limit = quota_of(registry->settings, uid)->disk_bytes;
	struct usage usage = usage_of(registry, uid, NULL);

	/* Its own saves make room for each other, within what it asked for. */
	for (const struct capture *each = registry->captures; each; each = each->next) {
		if (is_save_of(each, capture->name, uid)) {
			usage.saves--;
			usage.disk_bytes -= each->manifest.contents.held_bytes;
		}
	}
	usage.disk_bytes += capture->manifest.options.saved_bytes;
	if (usage.saves >= MAX_SAVES_OF_USER)
		return error_set(err, EDQUOT, "you have %d saves of other captures; release some",
				 MAX_SAVES_OF_USER);
	return usage.disk_bytes > limit ? too_much("disk with saves", usage.disk_bytes, limit, err)
					: 0;
}

/* A late frame is as mild as it is short. Any other hit was asked for by name, so it outranks them.
 */
static bool is_milder(const struct manifest *save, const struct manifest *other)
{
	return (COMPARE(save->hit_length_ns ?: UINT64_MAX, other->hit_length_ns ?: UINT64_MAX)
			?: COMPARE(save->stopped_at_ms, other->stopped_at_ms)) < 0;
}

void quota_drop_mildest_saves(struct capture *newest, uint64_t bytes)
{
	struct capture *parent = registry_find(newest->registry, newest->manifest.parent);

	for (;;) {
		struct capture *mildest = NULL;
		uint64_t count = 0, held_bytes = 0;

		for (struct capture *each = newest->registry->captures; each; each = each->next) {
			if (!is_save_of(each, newest->manifest.parent, newest->manifest.uid))
				continue;
			count++;
			held_bytes += each->manifest.contents.held_bytes;
			if (each != newest &&
			    (!mildest || is_milder(&each->manifest, &mildest->manifest)))
				mildest = each;
		}
		if (!mildest || (held_bytes <= bytes && count <= MAX_SAVES_OF_CAPTURE))
			return;
		log_info("dropping %s to stay within the quota of saves", mildest->name);
		capture_release(mildest);
		if (parent)
			parent->manifest.dropped_saves++;
	}
}
