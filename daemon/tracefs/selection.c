#include "daemon/tracefs/selection.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>

#include "common/frames/flip_events.h"
#include "common/options/trigger_spec.h"
#include "common/util/units.h"
#include "daemon/tracefs/event_sets.h"
#include "daemon/tracefs/instance.h"
#include "daemon/tracefs/near_names.h"
#include "daemon/tracefs/trace_clock.h"
#include "daemon/tracefs/uprobes.h"

#define VBLANK_EVENTS "drm:drm_vblank_event*"

enum {
	MAX_INCLUDE_DEPTH = 8,
	MAX_SETS_READ = 1024,
};

/* In the order of the bits of enum statistic. */
static const char *const statistic_events[] = { "ringtap:meminfo", "ringtap:vmstat",
						"ringtap:cpu_times", "ringtap:forks" };

bool event_is_switchable(const char *event)
{
	return strncmp(event, "ftrace:", 7) != 0 && strncmp(event, "ringtap:", 8) != 0 &&
	       !event_is_of_apps(event);
}

/* A connector, whether or not a screen is on it now, or a frame buffer. */
bool device_has_display(void)
{
	CLEANUP(globfree) glob_t found = { 0 };

	return glob("/sys/class/{drm/card*-*,graphics/fb[0-9]*}", GLOB_BRACE, NULL, &found) == 0;
}

/* Returns whether there were any. */
static bool remove_events_of_apps(struct string_list *events)
{
	const size_t count = events->count;

	for (size_t i = count; i-- > 0;)
		if (event_is_of_apps(events->items[i]))
			string_list_remove(events, events->items[i]);
	return events->count < count;
}

int selection_list_available(struct selection *selection, struct error *err)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	int result;

	if (instance_open(&top, NULL, err) < 0)
		return error_result(err);
	if (instance_list_events(&top, "available_events", &selection->available, err) < 0)
		return error_result(err);
	/* Each capture has its own probes, and asks for them by kind. */
	remove_events_of_apps(&selection->available);
	result = string_list_add(&selection->available, MARKER_EVENT);
	/* Kernels from before the error log put such a stack into the top-level buffer. */
	if (instance_has(&top, "error_log") && instance_has(&top, "options/stacktrace"))
		result |= string_list_add(&selection->available, SLEEP_STACK_EVENT);
	for (size_t i = 0; i < APP_EVENT_COUNT; i++)
		result |= string_list_addf(&selection->available, APP_EVENT_SYSTEM ":%s",
					   app_event_prefixes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(statistic_events); i++)
		result |= string_list_add(&selection->available, statistic_events[i]);
	return result ? error_set(err, ENOMEM, "out of memory for the list of events") : 0;
}

/* Most patterns are plain names, for which fnmatch is needlessly slow. */
static bool glob_matches(const char *glob, bool is_plain, const char *text)
{
	return is_plain ? strcasecmp(glob, text) == 0 : fnmatch(glob, text, FNM_CASEFOLD) == 0;
}

/* Takes SYSTEM:EVENT, SYSTEM/EVENT, or one word that is either. Returns how many match. */
static size_t add_matches(const struct selection *selection, const char *pattern,
			  struct string_list *events)
{
	const int length = strcspn(pattern, ":/");
	char glob[OPTIONS_MAX_TEXT + 8], as_event[sizeof(glob)];
	const bool is_one_word = pattern[length] == '\0';
	size_t count = 0;
	bool is_plain;

	snprintf(glob, sizeof(glob), "%.*s:%s", length ?: 1, length ? pattern : "*",
		 is_one_word || !pattern[length + 1] ? "*" : pattern + length + 1);
	snprintf(as_event, sizeof(as_event), "*:%s", pattern);
	is_plain = !strpbrk(glob, "*?[");
	for (size_t i = 0; i < selection->available.count; i++) {
		const char *event = selection->available.items[i];

		/* Probes change other programs' code, so no wide pattern brings them. */
		if ((glob_matches(glob, is_plain, event) ||
		     (is_one_word && glob_matches(as_event, false, event))) &&
		    (!event_is_of_apps(event) ||
		     strncasecmp(glob, event, sizeof(APP_EVENT_SYSTEM)) == 0)) {
			string_list_add(events, event);
			count++;
		}
	}
	/* Repeated wide patterns must not pile up. */
	if (events->count > 2 * selection->available.count)
		string_list_sort_unique(events);
	return count;
}

int selection_match(const struct selection *selection, const char *pattern,
		    struct string_list *events, struct error *err)
{
	if (add_matches(selection, pattern, events))
		return 0;
	error_format(err, EINVAL, "no event on this device matches '%.200s'", pattern);
	suggest_near_names(pattern, &selection->available,
			   "is its driver loaded? `ringtap list` shows what there is", err);
	return -EINVAL;
}

struct expansion {
	const struct selection *selection;
	const char *sets_dir;
	struct string_list *faults; /* of the sets that are present; may be NULL */
	unsigned int sets_read;
	bool has_display, awaits_display;
};

static int load_set(const char *sets_dir, const char *name, struct event_set *set,
		    struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	const int result = event_set_load(sets_dir, name, set, err);

	if (result != -ENOENT)
		return result;
	err->code = EINVAL;
	event_set_names(sets_dir, &names);
	suggest_near_names(name, &names, "`ringtap list` shows those there are", err);
	return -EINVAL;
}

static void add_all(struct string_list *list, const struct string_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		string_list_add(list, more->items[i]);
}

/* Adds the events with their filters, after a space. Returns whether there are any. */
static bool add_filtered(const struct selection *selection, const char *text,
			 struct string_list *enabled)
{
	CLEANUP(string_list_clear) struct string_list events = { 0 };
	struct trigger_spec spec;
	struct error ignored;

	if (trigger_spec_parse(text, &spec, &ignored) == 0)
		add_matches(selection, spec.subject, &events);
	for (size_t i = 0; i < events.count; i++)
		string_list_addf(enabled, "%s%s%s", events.items[i], *spec.filter ? " " : "",
				 spec.filter);
	return events.count;
}

/* Leaves plain names in `enabled`. An event that is wanted in two ways gets no filter. */
static void set_filters_apart(struct selection *selection)
{
	struct string_list *enabled = &selection->enabled;
	const char *name = "";

	string_list_sort_unique(enabled);
	for (size_t i = 0; i < enabled->count; i++) {
		char *item = enabled->items[i];
		const size_t length = strcspn(item, " ");
		const char *next = i + 1 < enabled->count ? enabled->items[i + 1] : "";

		if (item[length] && (strlen(name) != length || strncmp(name, item, length) != 0) &&
		    strncmp(next, item, length + 1) != 0)
			string_list_add(&selection->filters, item);
		item[length] = '\0';
		name = item;
	}
	string_list_sort_unique(enabled);
}

const char *selection_filter(const struct selection *selection, const char *event)
{
	const size_t length = strlen(event);

	for (size_t i = 0; i < selection->filters.count; i++)
		if (strncmp(selection->filters.items[i], event, length) == 0 &&
		    selection->filters.items[i][length] == ' ')
			return selection->filters.items[i] + length + 1;
	return NULL;
}

/* Returns whether the device has any of the set's events, or an error. */
static int expand(struct expansion *expansion, const char *name, int depth,
		  struct string_list *enabled, struct string_list *missing, struct error *err)
{
	CLEANUP(event_set_deinit) struct event_set set = { 0 };
	CLEANUP(string_list_clear) struct string_list of_absent_sets = { 0 };
	const struct selection *selection = expansion->selection;
	bool present = false;

	if (depth > MAX_INCLUDE_DEPTH || ++expansion->sets_read > MAX_SETS_READ)
		return error_set(
			err, EINVAL,
			"the event set '%s' includes itself, or lies over %d includes deep", name,
			MAX_INCLUDE_DEPTH);
	if (load_set(expansion->sets_dir, name, &set, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < set.events.count; i++) {
		if (add_matches(selection, set.events.items[i], enabled))
			present = true;
		else
			string_list_add(missing, set.events.items[i]);
	}
	for (size_t i = 0; i < set.optional.count; i++)
		present |= add_matches(selection, set.optional.items[i], enabled) > 0;
	for (size_t i = 0; i < set.filtered.count; i++)
		present |= add_filtered(selection, set.filtered.items[i], enabled);

	/* amdgpu includes fence, which does not make every device with fences one of AMD's. */
	const bool judged_by_includes = !set.events.count || depth == 0;

	for (size_t i = 0; i < set.include.count + set.include_present.count; i++) {
		CLEANUP(string_list_clear)
		struct string_list its_events = { 0 }, its_missing = { 0 };
		const bool is_required = i < set.include.count;
		const int result =
			expand(expansion,
			       is_required ? set.include.items[i]
					   : set.include_present.items[i - set.include.count],
			       depth + 1, &its_events, &its_missing, err);

		if (result < 0)
			return result;
		if (!is_required && !expansion->has_display && remove_events_of_apps(&its_events)) {
			expansion->awaits_display = true;
			if (!its_events.count)
				continue;
		}
		present |= result && judged_by_includes;
		if (result || is_required)
			add_all(enabled, &its_events);
		string_list_sort_unique(enabled);
		add_all(result || is_required ? missing : &of_absent_sets, &its_missing);
	}
	/* Someone who asked for just this set should see what it looked for. */
	if (!present && depth == 0)
		add_all(missing, &of_absent_sets);
	if (present && expansion->faults)
		add_all(expansion->faults, &set.faults);
	return present;
}

static int add_set(struct selection *selection, const char *sets_dir, const char *name,
		   struct error *err)
{
	struct expansion expansion = { selection, sets_dir, .has_display = device_has_display() };
	const int result =
		expand(&expansion, name, 0, &selection->enabled, &selection->missing, err);

	selection->awaits_display |= expansion.awaits_display;
	string_list_sort_unique(&selection->enabled);
	string_list_sort_unique(&selection->missing);
	return MIN(result, 0);
}

int selection_add_set(struct selection *selection, const char *sets_dir, const char *name,
		      struct error *err)
{
	const int result = add_set(selection, sets_dir, name, err);

	set_filters_apart(selection);
	return result;
}

bool selection_flip_events(const struct selection *selection, struct string_list *events)
{
	size_t count = add_matches(selection, VBLANK_EVENTS, events);

	for (size_t i = 0; i < flip_event_count; i++)
		count += add_matches(selection, flip_events[i].name, events);
	return count > 0;
}

void selection_gpu_faults(const struct selection *selection, const char *sets_dir,
			  struct string_list *faults)
{
	CLEANUP(string_list_clear) struct string_list events = { 0 }, missing = { 0 };
	struct expansion expansion = { selection, sets_dir, .faults = faults };
	struct error ignored;

	expand(&expansion, "gpu", 0, &events, &missing, &ignored);
	string_list_sort_unique(faults);
}

/* Of a running capture, what matches nothing has gone with its module, and may come back. */
static int add_pattern(struct selection *selection, const char *pattern, bool is_running,
		       struct error *err)
{
	if (!is_running)
		return selection_match(selection, pattern, &selection->enabled, err);
	if (!add_matches(selection, pattern, &selection->enabled))
		string_list_add(&selection->missing, pattern);
	return 0;
}

/* One with a filter may be any line of the kernel's log, which a trace should not hold. */
static void add_fault_events(struct selection *selection, const char *sets_dir)
{
	CLEANUP(string_list_clear) struct string_list faults = { 0 };
	struct trigger_spec fault;
	struct error ignored;

	selection_gpu_faults(selection, sets_dir, &faults);
	if (!faults.count)
		string_list_add(&selection->missing, "gpu-fault (as a trigger)");
	for (size_t i = 0; i < faults.count; i++)
		if (trigger_spec_parse(faults.items[i], &fault, &ignored) == 0 && !*fault.filter)
			add_matches(selection, fault.subject, &selection->enabled);
}

static int add_trigger_events(struct selection *selection, const char *sets_dir,
			      const struct capture_options *options, const char *text,
			      bool is_running, struct error *err)
{
	static const char *const of_threads[] = { SWITCH_EVENT, "sched:sched_waking",
						  "task:task_newtask", SUSPEND_EVENT,
						  "*fence:*fence_wait_*" };
	struct trigger_spec trigger;

	if (trigger_spec_parse(text, &trigger, err) < 0)
		return error_result(err);
	if (trigger.kind == TRIGGER_EVENT)
		return add_pattern(selection, trigger.subject, is_running || trigger.is_optional,
				   err);
	if (trigger.kind == TRIGGER_GPU_FAULT)
		add_fault_events(selection, sets_dir);
	if (!trigger_is_on_frames(&trigger))
		return 0;
	if (trigger.kind != TRIGGER_SLICE && !selection_flip_events(selection, &selection->enabled))
		string_list_add(&selection->missing, VBLANK_EVENTS);
	for (size_t i = 0; i < ARRAY_SIZE(of_threads); i++)
		if (!options->idle_gap_ms || trigger.kind == TRIGGER_HITCH)
			add_matches(selection, of_threads[i], &selection->enabled);
	return 0;
}

/* A period that is given decides, whatever the sets say. */
static void choose_statistics(struct selection *selection, const struct capture_options *options)
{
	struct string_list *enabled = &selection->enabled;

	for (size_t i = 0; i < ARRAY_SIZE(statistic_events); i++) {
		const bool of_memory = 1U << i & STATISTICS_OF_MEMORY;
		const bool is_given = options_given(options, of_memory ? OPTION_MEMORY_PERIOD
								       : OPTION_CPU_PERIOD);
		const bool is_listed = string_list_remove(enabled, statistic_events[i]);

		if ((is_given || is_listed) &&
		    (of_memory ? options->memory_period_ms : options->cpu_period_ms)) {
			selection->statistics |= 1U << i;
			string_list_add(enabled, statistic_events[i]);
		}
	}
}

/* The event loop waits meanwhile. Requests that people make take a few milliseconds. */
static int check_effort(uint64_t began_ns, struct error *err)
{
	if (clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns < NS_PER_S)
		return 0;
	return error_set(err, EINVAL,
			 "these patterns take too long to match; give fewer, or simpler");
}

static int match_options(struct selection *selection, const char *sets_dir,
			 const struct capture_options *options, bool is_running, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list sets = { 0 };
	const uint64_t began_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);

	add_all(&sets, &options->sets);
	if (options->sets.count + options->events.count == 0)
		string_list_add(&sets, "default");
	string_list_sort_unique(&sets);
	for (size_t i = 0; i < sets.count; i++) {
		if (add_set(selection, sets_dir, sets.items[i], err) == 0)
			continue;
		if (!is_running)
			return error_result(err);
		string_list_add(&selection->missing, sets.items[i]);
	}
	for (size_t i = 0; i < options->events.count; i++)
		if (check_effort(began_ns, err) < 0 ||
		    add_pattern(selection, options->events.items[i], is_running, err) < 0)
			return error_result(err);
	if (selection->enabled.count == 0 && !is_running)
		return error_set(
			err, EINVAL,
			"this device has no event of the set%s %s, so nothing would be "
			"recorded; is the driver loaded? `ringtap list` shows what there is",
			sets.count > 1 ? "s" : "", string_list_join(&sets).text);
	for (size_t i = 0; i < options->triggers.count; i++)
		if (check_effort(began_ns, err) < 0 ||
		    add_trigger_events(selection, sets_dir, options, options->triggers.items[i],
				       is_running, err) < 0)
			return error_prefix(err, "trigger");
	set_filters_apart(selection);
	choose_statistics(selection, options);
	string_list_sort_unique(&selection->enabled);
	string_list_sort_unique(&selection->missing);
	return 0;
}

int selection_resolve(struct selection *selection, const char *sets_dir,
		      const struct capture_options *options, struct error *err)
{
	return selection_list_available(selection, err)
		       ?: match_options(selection, sets_dir, options, false, err);
}

int selection_rematch(struct selection *selection, const char *sets_dir,
		      const struct capture_options *options, struct error *err)
{
	return match_options(selection, sets_dir, options, true, err);
}

void selection_deinit(struct selection *selection)
{
	string_list_clear(&selection->available);
	string_list_clear(&selection->enabled);
	string_list_clear(&selection->missing);
	string_list_clear(&selection->filters);
}
