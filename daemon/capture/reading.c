/* What a capture holds: as a snapshot to make traces from, and as the figures of its status. */
#include "common/util/units.h"
#include "daemon/capture/capture.h"
#include "daemon/util/log.h"

/* Draining makes short chunks, which pack badly, so callers who ask often share one. */
#define REFRESH_NS (250 * NS_PER_MS)

int capture_snapshot(struct capture *capture, struct snapshot **snapshot,
		     struct subject_facts *facts, struct error *err)
{
	const struct manifest *manifest = &capture->manifest;
	struct interval interval = manifest->interval;

	if (capture_is_running(capture)) {
		interval.end_ns =
			MIN(interval.end_ns, trace_clock_now(&capture->sources.context.clock));
		source_group_flush(&capture->sources);
	} else if (!capture->store) {
		if (capture_open_store(capture, NULL, 0, err) < 0)
			return error_prefix(err, "the capture '%s' cannot be read", capture->name);
		store_seal(capture->store, interval.end_ns);
	}
	interval.start_ns =
		MIN(MAX(interval.start_ns, capture->store->horizon + 1), interval.end_ns);
	*facts = (struct subject_facts){
		.interval = interval,
		.clock = trace_clock_named(manifest->options.clock, NULL).name,
		.date = manifest->options.date,
		.same_boot = capture_is_of_this_boot(capture),
	};
	return snapshot_take(capture->store, snapshot, err);
}

static int measure(struct capture *capture, struct error *err)
{
	struct contents *contents = &capture->manifest.contents;
	CLEANUP(snapshot_freep) struct snapshot *snapshot = NULL;
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	struct subject_facts facts;
	struct tally tally = { 0 };

	if (capture_snapshot(capture, &snapshot, &facts, err) < 0 ||
	    ledger_load(&snapshot->ledger, &ledger, err) < 0)
		return error_result(err);
	reader.layout = snapshot->layout;
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream_excerpt excerpt;

		if (i / snapshot->cpus == BUFFER_RINGTAP)
			continue;
		if (stream_excerpt_measure(&excerpt, &snapshot->streams[i], facts.interval, &reader,
					   err) < 0)
			return error_result(err);
		tally_add(&tally, &excerpt.tally);
	}
	contents->held_bytes = capture->store->held_bytes;
	contents->held_ms = (facts.interval.end_ns - facts.interval.start_ns) / NS_PER_MS;
	contents->tally = tally;
	string_list_clear(&contents->gaps);
	ledger_describe_gaps(&ledger, facts.interval.start_ns, facts.interval.end_ns,
			     &contents->gaps);
	return 0;
}

void capture_measure(struct capture *capture)
{
	struct error err;

	if (measure(capture, &err) < 0)
		log_warning("capture %s: %s", capture->name, err.message);
	capture->measured_ns = clock_now_ns(CLOCK_MONOTONIC);
}

void capture_refresh(struct capture *capture)
{
	if (capture_is_running(capture) &&
	    clock_now_ns(CLOCK_MONOTONIC) - capture->measured_ns >= REFRESH_NS)
		capture_measure(capture);
}
