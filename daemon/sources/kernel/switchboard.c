#include "daemon/sources/kernel/switchboard.h"

#include <errno.h>
#include <xxhash.h>

#include "common/util/units.h"
#include "daemon/sources/hitches/hitches.h"
#include "daemon/sources/persistent/mirror.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/sources/triggers/watch.h"
#include "daemon/store/ledger.h"
#include "daemon/tracefs/uprobes.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

static const struct instance *instance_for(const struct switchboard *board, const char *event)
{
	return board->sched && strncmp(event, "sched:", 6) == 0 ? board->sched : board->main;
}

static uint64_t now_ns(const struct switchboard *board)
{
	return trace_clock_now(&board->context->clock);
}

static bool is_recorded(const struct switchboard *board, const char *event)
{
	const struct roster_entry *entry = roster_find(&board->roster, event);

	return entry && entry->standing == EVENT_RECORDED;
}

static int catalog_event(const struct switchboard *board, const char *event, struct error *err)
{
	return source_catalog_event(board->context->store, instance_for(board, event), event, err);
}

static int switch_event(struct switchboard *board, const char *event, enum event_standing standing,
			struct error *err)
{
	if (instance_write_event(instance_for(board, event), event, "enable",
				 standing == EVENT_RECORDED ? "1" : "0", err) < 0)
		return error_result(err);
	return roster_set(&board->roster, event, standing)
		       ? 0
		       : error_set(err, ENOMEM, "out of memory for the list of events");
}

/* Only an event that has been on can have a filter to take away, which costs a wait for RCU. */
static int record_event(struct switchboard *board, const struct selection *selection,
			const char *event, struct error *err)
{
	const struct instance *instance = instance_for(board, event);
	const char *filter = selection_filter(selection, event);
	CLEANUP(freep)
	char *old = roster_find(&board->roster, event)
			    ? instance_read_event(instance, event, "filter", err)
			    : NULL;

	if (old)
		old[strcspn(old, "\n")] = '\0';
	if (strcmp(old ?: "none", filter ?: "none") != 0 &&
	    instance_write_event(instance, event, "filter", filter ?: "0", err) < 0)
		return error_result(err);
	return switch_event(board, event, EVENT_RECORDED, err);
}

/* A trigger keeps its event listed as on, so this goes before the switches do. */
static int choose_sleep_stacks(struct switchboard *board, struct error *err)
{
	const struct string_list *enabled = &board->context->selection->enabled;
	const struct instance *instance = instance_for(board, SWITCH_EVENT);
	const bool wanted = string_list_has(enabled, SLEEP_STACK_EVENT) &&
			    string_list_has(enabled, SWITCH_EVENT);
	struct error refusal; /* then there are none, or none are left */

	if (wanted && catalog_event(board, SLEEP_STACK_EVENT, err) < 0)
		return error_result(err);
	if (wanted || is_recorded(board, SWITCH_EVENT))
		instance_write_event(instance, SWITCH_EVENT, "trigger",
				     wanted ? "stacktrace if prev_state == 2" : "!stacktrace",
				     &refusal);
	return 0;
}

static uint64_t digest_of(const struct string_list *events)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < events->count; i++)
		digest = XXH3_64bits_withSeed(events->items[i], strlen(events->items[i]), digest);
	return digest;
}

static void publish_missing(struct switchboard *board, const struct selection *selection)
{
	string_list_assign(&board->context->missing, &selection->missing);
	string_list_sort_unique(&board->context->missing);
}

/* What the kernel says is on, sorted. */
static int list_enabled(const struct switchboard *board, struct string_list *events,
			struct error *err)
{
	const struct instance *const instances[] = { board->main, board->sched };

	for (size_t i = 0; i < ARRAY_SIZE(instances) && instances[i]; i++)
		if (instance_list_events(instances[i], "set_event", events, err) < 0)
			return error_result(err);
	string_list_sort_unique(events);
	return 0;
}

static int drop_unwanted(struct switchboard *board, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list enabled = { 0 };

	if (list_enabled(board, &enabled, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < enabled.count; i++)
		if (!string_list_has(&board->context->selection->enabled, enabled.items[i]) &&
		    !event_is_of_apps(enabled.items[i]) &&
		    switch_event(board, enabled.items[i], EVENT_DROPPED, err) < 0)
			return error_result(err);
	return 0;
}

int switchboard_apply(struct switchboard *board, struct error *err)
{
	struct selection *selection = board->context->selection;

	if (catalog_event(board, MARKER_EVENT, err) < 0 || choose_sleep_stacks(board, err) < 0 ||
	    drop_unwanted(board, err) < 0)
		return error_result(err);
	for (size_t i = selection->enabled.count; i-- > 0;) {
		const char *event = selection->enabled.items[i];

		if (!event_is_switchable(event))
			continue;
		if (catalog_event(board, event, err) < 0)
			return error_result(err);
		if (record_event(board, selection, event, err) == 0)
			continue;
		if (selection->enabled.count == 1)
			return error_result(err);
		string_list_addf(board->context->warnings, "the kernel refuses to record %s: %s",
				 event, strerror(err->code));
		string_list_add(&selection->missing, event);
		string_list_remove(&selection->enabled, event);
	}
	board->roster.since_ns = now_ns(board);
	board->available_digest = digest_of(&selection->available);
	publish_missing(board, selection);
	return 0;
}

int switchboard_adopt(struct switchboard *board, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list enabled = { 0 };

	if (roster_read(&board->roster, board->context->store->stage_dir))
		return 0;
	if (list_enabled(board, &enabled, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < enabled.count; i++)
		roster_set(&board->roster, enabled.items[i], EVENT_RECORDED);
	board->roster.since_ns = now_ns(board);
	return 0;
}

static int compare_names(const void *name, const void *item)
{
	return strcmp(name, *(char *const *)item);
}

/* An event that has come back is off, whatever it was before. */
static bool has_gone(const struct switchboard *board, const struct roster_entry *entry,
		     const struct string_list *enabled)
{
	if (entry->standing == EVENT_RECORDED)
		return !enabled->count || !bsearch(entry->name, enabled->items, enabled->count,
						   sizeof(*enabled->items), compare_names);
	return entry->standing == EVENT_DROPPED && !instance_has_event(board->main, entry->name);
}

bool switchboard_find_gone(struct switchboard *board)
{
	CLEANUP(string_list_clear) struct string_list enabled = { 0 };
	struct error err;
	bool any = false;

	if (list_enabled(board, &enabled, &err) < 0) {
		log_warning("%s", err.message);
		return false;
	}
	for (struct roster_entry *entry = board->roster.entries; entry; entry = entry->hh.next) {
		if (!has_gone(board, entry, &enabled))
			continue;
		entry->standing = EVENT_GONE;
		entry->gone_ns = now_ns(board);
		board->available_digest = 0;
		any = true;
	}
	return any;
}

static void state_arrival(const struct switchboard *board, const char *subject, uint64_t gone_ns)
{
	const uint64_t joined_ns = now_ns(board);
	char reason[96];

	snprintf(reason, sizeof(reason), "%s while the capture ran, and recorded from %.6f",
		 gone_ns ? "unloaded and loaded again" : "loaded", (double)joined_ns / NS_PER_S);
	ledger_put_gap(board->context->store, subject, reason, MAX(gone_ns, board->roster.since_ns),
		       joined_ns);
}

/* The events of one system, of which a driver may bring a hundred, share a gap if all are new. */
static void admit_system(struct switchboard *board, char *const *events, size_t count,
			 struct selection *selection)
{
	bool are_all_new = true, any = false;
	uint64_t gone_ns = UINT64_MAX;
	char subject[128];
	struct error err;

	for (size_t i = 0; i < count; i++)
		are_all_new &= !is_recorded(board, events[i]);
	for (size_t i = 0; i < count; i++) {
		if (!event_is_switchable(events[i]) || is_recorded(board, events[i]))
			continue;
		if (catalog_event(board, events[i], &err) < 0 ||
		    record_event(board, selection, events[i], &err) < 0) {
			string_list_add(&selection->missing, events[i]);
			continue;
		}
		const uint64_t its_gone_ns = roster_find(&board->roster, events[i])->gone_ns;

		if (!are_all_new)
			state_arrival(board, events[i], its_gone_ns);
		gone_ns = MIN(gone_ns, its_gone_ns);
		any = true;
	}
	snprintf(subject, sizeof(subject), "%.*s events", (int)strcspn(events[0], ":"), events[0]);
	if (any && are_all_new)
		state_arrival(board, subject, gone_ns);
}

static int admit(struct switchboard *board, struct error *err)
{
	const struct source_context *context = board->context;
	CLEANUP(selection_deinit) struct selection selection = { 0 };
	const struct string_list *wanted = &selection.enabled;
	uint64_t digest;

	if (selection_list_available(&selection, err) < 0)
		return error_result(err);
	digest = digest_of(&selection.available);
	if (digest == board->available_digest)
		return 0;
	if (selection_rematch(&selection, context->sets_dir, context->options, err) < 0)
		return error_result(err);
	board->available_digest = digest;
	for (size_t first = 0, end = 0; first < wanted->count; first = end) {
		const size_t length = strcspn(wanted->items[first], ":") + 1;

		while (end < wanted->count &&
		       strncmp(wanted->items[first], wanted->items[end], length) == 0)
			end++;
		admit_system(board, wanted->items + first, end - first, &selection);
	}
	watch_follow_events(context->watch, &selection);
	hitches_follow_events(context->hitches);
	publish_missing(board, &selection);
	switchboard_save(board);
	return 0;
}

void switchboard_admit(struct switchboard *board)
{
	struct error err;

	if (admit(board, &err) < 0)
		log_warning("looking for new events for %s: %s", board->main->name, err.message);
}

struct probe_change {
	const struct instance *instance;
	struct string_list off, on;
	int refusal; /* an errno; those that it befell are no longer in `on` */
};

/* For a thread: the kernel visits every process that maps a probe's file, and waits for RCU. */
static int switch_probes(void *argument, struct error *unused UNUSED)
{
	struct probe_change *change = argument;
	struct error err;

	for (size_t i = change->on.count; i-- > 0;) {
		const char *event = change->on.items[i];
		const char *filter = app_event_filter(app_event_find(strchr(event, ':') + 1));

		if ((filter &&
		     instance_write_event(change->instance, event, "filter", filter, &err) < 0) ||
		    instance_write_event(change->instance, event, "enable", "1", &err) < 0) {
			change->refusal = err.code;
			string_list_remove(&change->on, event);
		}
	}
	for (size_t i = 0; i < change->off.count; i++)
		if (instance_write_event(change->instance, change->off.items[i], "enable", "0",
					 &err) < 0)
			log_warning("%s", err.message);
	return 0;
}

void switchboard_follow_probes(struct switchboard *board)
{
	struct source_context *context = board->context;
	struct probe_change change = { .instance = board->main };
	struct error err;

	for (struct roster_entry *entry = board->roster.entries; entry; entry = entry->hh.next)
		if (entry->standing == EVENT_RECORDED && event_is_of_apps(entry->name) &&
		    !string_list_has(&context->probes, entry->name) &&
		    string_list_add(&change.off, entry->name) == 0)
			entry->standing = EVENT_DROPPED;
	for (size_t i = 0; i < context->probes.count; i++) {
		const char *event = context->probes.items[i];

		if (is_recorded(board, event))
			continue;
		if (catalog_event(board, event, &err) < 0)
			change.refusal = err.code;
		else if (!roster_set(&board->roster, event, EVENT_DROPPED) ||
			 string_list_add(&change.on, event) < 0)
			change.refusal = ENOMEM;
	}
	if (change.on.count + change.off.count) {
		/* The roster never says that one is on which is not: that would mean it had gone.
		 */
		switchboard_save(board);
		ring_drains_serve_while(switch_probes, &change, NULL);
		for (size_t i = 0; i < change.on.count; i++)
			roster_set(&board->roster, change.on.items[i], EVENT_RECORDED);
		switchboard_save(board);
	}
	context->probe_refusal[0] = '\0';
	if (change.refusal)
		snprintf(context->probe_refusal, sizeof(context->probe_refusal),
			 "the kernel refuses a probe: %s", strerror(change.refusal));
	string_list_clear(&change.off);
	string_list_clear(&change.on);
}

void switchboard_save(const struct switchboard *board)
{
	struct store *store = board->context->store;
	struct error err;

	if (roster_write(&board->roster, store->stage_dir, &err) < 0)
		store_report(store, &err);
	mirror_follow_events(board->context->mirror);
}

void switchboard_deinit(struct switchboard *board)
{
	roster_remove(board->context->store->stage_dir);
	roster_deinit(&board->roster);
}
