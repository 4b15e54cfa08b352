/*
 * A source feeds one running capture's store: the kernel's rings, /proc, perf. Sources run on the
 * event loop, and know nothing of captures or of the bus.
 */
#pragma once

#include <event2/event.h>

#include "common/options/options.h"
#include "daemon/sources/hit.h"
#include "daemon/store/store.h"
#include "daemon/tracefs/instance.h"
#include "daemon/tracefs/selection.h"
#include "daemon/tracefs/trace_clock.h"

struct hitch_source;
struct kernel_source;
struct marker_relay;
struct mirror_source;
struct trigger_watch;

/* Outlives the sources that it is given to. */
struct source_context {
	struct event_base *loop;
	struct store *store;
	const struct capture_options *options; /* with defaults filled in */
	const char *instance_name;             /* further instances add a word to it */
	const char *sets_dir;
	struct trace_clock clock;
	struct marker_relay *relay;
	uint32_t statistics; /* enum statistic bits */
	/* Of the background capture: the daemon's folder on the disk. Else NULL. */
	const char *mirror_path;
	bool takes_boot_trace; /* it is the background capture, and has no history */

	/* The next three are for `start` and `update` alone. */
	struct selection *selection; /* NULL when adopting */
	/* The daemon has restarted: the capture ran before, and its instances may be there. */
	bool adopting;
	struct string_list *warnings; /* for the caller of Start */

	/* When events began to flow; set by the kernel source. */
	uint64_t started_ns;
	uint64_t boot_trace_ns; /* from when it has the events of the boot before that; or 0 */
	/* What the options ask for and the device lacks now. The kernel source keeps it true. */
	struct string_list missing;
	/* The events of the set `apps` that should be on. See source_follow_probes(). */
	struct string_list probes;
	char probe_refusal[160]; /* empty unless the kernel refuses one of them */
	/* Set by the source that makes them, while they exist. */
	struct kernel_source *kernel;
	struct trigger_watch *watch;
	struct hitch_source *hitches;
	struct mirror_source *mirror;
	const struct instance *instance; /* the main one */

	/* When the latest flush of all sources began. */
	uint64_t flushed_ns;
	/* Until when events may be missing that no page counts as lost. */
	uint64_t broken_ns;

	void (*flush_all)(struct source_context *context);
	/* Returns false if the hit is ignored for now, as during a cool-down. */
	bool (*triggered)(struct source_context *context, const struct hit *hit);
};

static inline void source_note_break(struct source_context *context)
{
	context->broken_ns = trace_clock_now(&context->clock);
}

struct source_type {
	/* Leaves *source NULL if the options do not ask for it. */
	int (*start)(struct source_context *context, void **source, struct error *err);
	/* Optional. Applies new options in place; a source without it is freed and started anew. */
	int (*update)(void *source, struct error *err);
	/* Optional. Produces nothing from now on; a last flush follows. */
	void (*halt)(void *source);
	/* Moves all that happened before this call into the store. */
	void (*flush)(void *source);
	/* Optional. A CPU has come online, or gone offline. */
	void (*cpu_added)(void *source);
	/* Undoes everything, in the kernel too. */
	void (*free)(void *source);
};

extern const struct source_type thread_source_type, apps_source_type, kernel_source_type,
	marker_source_type, statistics_source_type, watch_source_type, hitch_source_type,
	throttling_source_type, mirror_source_type, sampler_source_type;

/*
 * Adds to the capture whichever events of its options have appeared, before it returns. Without
 * this, a new module or probe is noticed a moment later. It also drains the rings, so call it
 * before removing a probe that the capture once recorded: the kernel empties them then.
 */
void source_look_for_events(const struct source_context *context);
/* Call when `probes` has changed. Before the kernel source starts, it is left to that. */
void source_follow_probes(const struct source_context *context);

/* These copy what describes an instance's pages, or one of its events, into a store's catalog. */
int source_catalog_headers(struct store *store, const struct instance *instance, struct error *err);
int source_catalog_event(struct store *store, const struct instance *instance, const char *event,
			 struct error *err);

/* Every instance that a capture may have is its instance name and one of these. */
#define INSTANCE_OF_MODULES "-modules"
#define INSTANCE_OF_SCHED "-sched"
#define INSTANCE_OF_THREADS "-tasks"
#define INSTANCE_OF_WATCH "-watch"

/*
 * For an instance beside the main one, on the capture's clock. Shrinking its rings delays the
 * start, so that is done only for a capture that asks for small ones.
 */
struct instance_settings source_side_settings(const struct source_context *context,
					      uint64_t ring_bytes);
/* Opens that instance when adopting, and otherwise, or if it is gone, makes it. Returns 1 if new.
 */
int source_take_instance(const struct source_context *context, const char *suffix,
			 const struct instance_settings *settings, struct instance *instance,
			 struct error *err);
void source_destroy_instance(struct instance *instance);
/* Removes whichever of them there are, and the capture's probes. Returns whether all are gone. */
bool source_remove_instances(const char *instance_name);
