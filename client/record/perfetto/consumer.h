/* The `perfetto` program, which each of Perfetto's recorders drives, and what they all report. */
#pragma once

#include "client/link/helper.h"
#include "client/record/perfetto/intake.h"
#include "client/record/plan.h"
#include "client/record/recording.h"

enum {
	SERVICE_READY_MS = 20000,
	SERVICE_RETRY_MS = 50,
};

/* It is the first member of those recorders. Start from zeroes, and set the first two. */
struct consumer {
	struct recorder recorder;
	const struct plan *plan;
	char name[32]; /* of its session */
	int64_t started_ms;
	struct helper program;
	struct helper query; /* the last one */
	struct intake intake;
};

const char *consumer_program(const struct consumer *consumer);
/* Asks for the service's state. Returns 1 if it answered, and 0 if not. */
int consumer_query(struct consumer *consumer, struct error *err);
/* By the last query. */
bool consumer_sees_data_source(const struct consumer *consumer, const char *name_prefix);

/* Returns once it traces. Over adb, `before` is shell text that runs first. */
int consumer_start(struct consumer *consumer, bool alone, const char *before, struct error *err);
/* Before it is told to stop: warns if something else has ended it. */
void consumer_note_early_end(struct consumer *consumer);
/* After it has been told to stop: takes its trace, and queries once more. */
int consumer_collect(struct consumer *consumer, struct error *err);
/* `why_unconnected` is the warning if no program has connected, or NULL if none is missed. */
void consumer_report_track_events(struct consumer *consumer, const char *why_unconnected);
/* `why_none` may be NULL. */
void consumer_report_gpu(struct consumer *consumer, const char *why_none);
void consumer_deinit(struct consumer *consumer);

/* For a recorder whose trace is all there is. */
int consumer_watch_alone(struct recorder *recorder, struct error *err);
int consumer_save_alone(struct recorder *recorder, struct error *err);
void consumer_abandon_alone(struct recorder *recorder);
