/*
 * Captures, and the registry that holds them. Everything here runs on the event loop, and knows
 * nothing of the bus.
 *
 * A capture is a directory: in memory for a ring or a fill, on disk for a stream or a save. Each
 * change of state is written to its manifest before the kernel is touched, so a daemon that finds
 * the directory can finish whatever was under way.
 */
#pragma once

#include "daemon/capture/leftovers.h"
#include "daemon/capture/manifest.h"
#include "daemon/capture/settings.h"
#include "daemon/capture/source_group.h"
#include "daemon/fetch/subject.h"

enum {
	MAX_MARK_BYTES = 1000
};

struct registry_observer {
	void (*stopped)(void *context, const char *name, const char *reason);
	void (*saved)(void *context, const char *name, const char *saved_name, const char *reason);
	/* A capture or a save has come, stopped or gone. */
	void (*changed)(void *context);
	void *context;
};

/* A store that its capture has let go, and that counts against a quota while it is being read. */
struct retired_store {
	struct store *store;
	uint64_t uid;
	bool is_on_disk;
	struct retired_store *next;
};

struct registry {
	struct event_base *loop;
	const struct settings *settings;
	struct registry_observer observer;
	int memory_dir;
	int disk_dir; /* -1 until something needs it */
	char boot_id[BOOT_ID_LENGTH + 1];
	struct marker_relay *relay;
	struct leftovers leftovers;
	struct capture *captures;
	struct save *saves; /* being written */
	struct retired_store *retired;
};

/* From a trigger's hit until its surroundings have been saved. */
struct trigger_state {
	struct event *due;           /* set from the hit until the end of its interval */
	uint64_t quota_bytes;        /* saved_bytes, as it was checked at the hit */
	uint64_t cooled_ns;          /* earlier hits are ignored */
	uint64_t began_ns, armed_ns; /* of the last writing; what lies between may be its fault */
	/* One that came before that writing, but was noticed too late. Its `ts_ns` is 0 for none.
	 */
	struct {
		uint64_t ts_ns, onset_ns;
		char reason[256];
	} next;
	uint64_t skipped_onset_ns; /* of the last hit that was ignored */
	char save_error[256];      /* why the last save failed; empty if it did not */
};

struct checkpoint {
	struct event *due; /* set while a stream runs */
	struct job *job;
	/* Of the one that is under way. */
	struct inventory inventory;
	struct snapshot *snapshot;
	struct interval news; /* since the last one */
	bool is_of_this_boot;
};

struct capture {
	struct registry *registry;
	char name[CAPTURE_NAME_SIZE];
	bool is_on_disk;
	struct manifest manifest; /* capture_enter() changes its state */
	struct store *store;      /* of one that an earlier daemon stopped, NULL until it is read */
	struct source_group sources;
	struct trigger_state trigger;
	struct checkpoint checkpoint;
	struct event *timer;  /* stops a running capture, and deletes a stopped one in memory */
	uint64_t measured_ns; /* when manifest.contents was brought up to date, on `mono` */
	struct capture *prev, *next;
};

static inline bool capture_is_running(const struct capture *capture)
{
	return capture->manifest.state == CAPTURE_RUNNING;
}

/* What its options ask for and the device lacks, or lacked at its end. */
static inline const struct string_list *capture_missing(const struct capture *capture)
{
	return capture_is_running(capture) ? &capture->sources.context.missing
					   : &capture->manifest.contents.missing;
}

static inline bool options_are_of_stream(const struct capture_options *options)
{
	return strcmp(options->mode, "stream") == 0;
}

static inline bool options_are_of_ring(const struct capture_options *options)
{
	return strcmp(options->mode, "ring") == 0;
}

static inline bool capture_is_of_this_boot(const struct capture *capture)
{
	return strcmp(capture->manifest.boot_id, capture->registry->boot_id) == 0;
}

static inline int capture_parent_dir(const struct capture *capture)
{
	return capture->is_on_disk ? capture->registry->disk_dir : capture->registry->memory_dir;
}

/* registry.c */

/* Takes in the captures of an earlier daemon. `run_dir` is borrowed. */
int registry_init(struct registry *registry, struct event_base *loop,
		  const struct settings *settings, int run_dir,
		  const struct registry_observer *observer, struct error *err);
/* Stops every capture, keeping its data, and waits for the saves. */
void registry_deinit(struct registry *registry);
/* NULL if there is none. */
struct capture *registry_find(const struct registry *registry, const char *name);
/* Whether nothing runs, is being saved or waits to expire. */
bool registry_is_idle(const struct registry *registry);
/* Makes an empty directory, and returns a descriptor. A name in use anywhere is EEXIST. */
int registry_make_directory(struct registry *registry, const char *name, uint32_t uid, bool on_disk,
			    struct error *err);
/* Takes the capture's store, if it has one, and frees it once nothing reads it. */
void registry_retire_store(struct registry *registry, struct capture *capture);

/* state.c */

/*
 * The one way to change a capture's state. Writes the manifest, and if that fails keeps the old
 * state. Without `err`, the change goes ahead even on a full disk.
 */
int capture_enter(struct capture *capture, enum capture_state state, struct error *err);
/* Makes a capture that has no sources damaged. */
void capture_give_up(struct capture *capture, const struct error *cause);
int capture_write_manifest(const struct capture *capture, struct error *err);
/* For a change that goes ahead even on a full disk. */
void capture_try_writing_manifest(const struct capture *capture);

/* capture.c */

/* Adds a capture that has only its name. NULL when out of memory. */
struct capture *capture_new(struct registry *registry, const char *name);
/* Leaves its files. It has no sources. */
void capture_free(struct capture *capture);
/* Gives it a store that can be added to: a new one, or for a NULL layout the one in its files. */
int capture_open_store(struct capture *capture, const struct page_layout *layout, uint32_t cpus,
		       struct error *err);
/* Starts its sources, which adopt what a dead daemon left in the kernel if `selection` is NULL. */
int capture_start_sources(struct capture *capture, struct selection *selection,
			  struct string_list *warnings, struct error *err);
/* Has the store's limit and the deadline follow the manifest. */
void capture_apply_limits(struct capture *capture);
/* Does nothing to a capture that is not running. */
void capture_stop(struct capture *capture, const char *reason);
/* The last step of stopping, once the sources are gone. No event is later than `sealed_ns`. */
void capture_seal(struct capture *capture, uint64_t sealed_ns);
/* How long it is kept once it has stopped; 0 for until it is released. */
uint64_t capture_lifetime_ms(const struct capture *capture);
/* Until a stopped capture is deleted; 0 if it is not going to be. */
uint64_t capture_expires_ms(const struct capture *capture);
/* Stops it, deletes its files and frees it. */
void capture_release(struct capture *capture);
int capture_mark(struct capture *capture, const char *text, struct error *err);

/* start.c */

struct start_request {
	uint32_t uid;
	const char *caller;             /* the token of whoever asks */
	struct capture_options options; /* taken over on success */
};

/* Zeroed, it is empty. */
struct start_report {
	struct capture *capture;
	struct selection selection;
	struct string_list warnings;
};

/* Starts a capture or, with `replace`, changes or resumes the one of that name. */
int capture_start(struct registry *registry, struct start_request *request,
		  struct start_report *report, struct error *err);
/* After a change that failed or was cut short, makes the kernel follow the manifest again. */
void capture_restore_options(struct capture *capture);
void start_report_deinit(struct start_report *report);

/* checkpoint.c */

/* Has a stream make a checkpoint now and then, off the event loop. */
int capture_begin_checkpoints(struct capture *capture, struct error *err);
/* Waits for one that is under way. */
void capture_end_checkpoints(struct capture *capture);
/* Makes one at once, of a store that is whole up to `until_ns`. The caller writes the manifest. */
void capture_checkpoint(struct capture *capture, uint64_t until_ns);

/* recover.c */

/* Takes in the directory `name` under `parent_dir`, finishing what was under way. */
void capture_recover(struct registry *registry, int parent_dir, const char *name);

/* last_boot.c */

/* Saves what an earlier boot left in the persistent ring, or clears a mirror that nobody keeps. */
void last_boot_collect(struct registry *registry);

/* reading.c */

/* Everything up to now, and what a trace of it needs to know. */
int capture_snapshot(struct capture *capture, struct snapshot **snapshot,
		     struct subject_facts *facts, struct error *err);
/* Measures the store that it has just sealed. The caller writes the manifest. */
void capture_measure_sealed(struct capture *capture);
/* Brings manifest.contents up to date, unless that was done a moment ago. */
void capture_refresh(struct capture *capture);

/* triggers.c */

/* One that is ignored is EAGAIN. */
int capture_hit(struct capture *capture, const struct hit *hit, struct error *err);
/* Waits for the end of the interval of the manifest's hit, then saves it. */
int capture_await_save(struct capture *capture, struct error *err);
/* A save has been written, or has failed. */
void capture_rearm(struct capture *capture);
/* If a hit waits for the end of its interval, saves what there is. */
void capture_save_now(struct capture *capture);
/* From a hit until its save is written, or has failed. */
bool capture_is_saving(const struct capture *capture);
