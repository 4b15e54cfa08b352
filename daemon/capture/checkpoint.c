/*
 * A checkpoint takes the inventory of a store. For a stream it also puts all up to that moment on
 * the disk, with the kernel's symbols for it, which no later boot could look up.
 */
#include <errno.h>

#include "daemon/capture/capture.h"
#include "daemon/capture/folder.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/util/job.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"

enum {
	PERIOD_MS = 10000
};

static int learn_symbols(const struct checkpoint *checkpoint, struct error *err)
{
	const struct snapshot *snapshot = checkpoint->snapshot;
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader = { .layout = snapshot->layout };
	CLEANUP(mention_set_deinit) struct mention_set mentions = { 0 };
	CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols;
	struct stream_excerpt excerpt;

	kernel_symbols_init(&symbols, snapshot->dir, checkpoint->is_of_this_boot);
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++)
		if (stream_excerpt_measure(&excerpt, &snapshot->streams[i], checkpoint->news,
					   &reader, err) < 0 ||
		    stream_excerpt_collect_mentions(&excerpt, &reader, &mentions, err) < 0)
			return error_result(err);
	return kernel_symbols_learn(&symbols, &mentions, err);
}

static int write_out(void *context, struct error *err)
{
	const struct checkpoint *checkpoint = &((struct capture *)context)->checkpoint;

	if (learn_symbols(checkpoint, err) < 0)
		log_warning("looking up the kernel's symbols: %s", err->message);
	return folder_sync(checkpoint->snapshot->dir, err);
}

static int write_out_as_job(void *context, const atomic_bool *cancelled UNUSED, struct error *err)
{
	return write_out(context, err);
}

static int begin(struct capture *capture, uint64_t until_ns, struct error *err)
{
	struct checkpoint *checkpoint = &capture->checkpoint;

	checkpoint->news = (struct interval){ capture->manifest.synced_ns, until_ns };
	checkpoint->is_of_this_boot = capture_is_of_this_boot(capture);
	if (store_take_inventory(capture->store, &checkpoint->inventory, err) < 0)
		return error_result(err);
	return capture->is_on_disk ? snapshot_take(capture->store, &checkpoint->snapshot, err) : 0;
}

/* The inventory holds even after a failure, since it is what counts the events that were lost. */
static void end(struct capture *capture, const struct error *failure)
{
	struct checkpoint *checkpoint = &capture->checkpoint;
	struct manifest *manifest = &capture->manifest;

	snapshot_free(TAKE(checkpoint->snapshot));
	if (checkpoint->inventory.count) {
		inventory_deinit(&manifest->inventory);
		manifest->inventory = TAKE_VALUE(checkpoint->inventory, (struct inventory){ 0 });
	}
	if (failure)
		log_warning("capture %s: %s", capture->name, failure->message);
	else if (capture->is_on_disk)
		manifest->synced_ns = checkpoint->news.end_ns;
}

static void on_written_out(void *context, const struct error *failure)
{
	struct capture *capture = context;

	capture->checkpoint.job = NULL;
	end(capture, failure);
	capture_try_writing_manifest(capture);
	timer_start(capture->checkpoint.due, PERIOD_MS);
}

static void on_due(int fd UNUSED, short what UNUSED, void *argument)
{
	struct capture *capture = argument;
	const uint64_t now_ns = trace_clock_now(&capture->sources.context.clock);
	struct error err;

	source_group_flush(&capture->sources);
	if (begin(capture, now_ns, &err) < 0 ||
	    job_start(capture->registry->loop, write_out_as_job, on_written_out, capture,
		      &capture->checkpoint.job, &err) < 0)
		on_written_out(capture, &err);
}

int capture_begin_checkpoints(struct capture *capture, struct error *err)
{
	struct checkpoint *checkpoint = &capture->checkpoint;

	if (!capture->is_on_disk)
		return 0;
	checkpoint->due = evtimer_new(capture->registry->loop, on_due, capture);
	if (!checkpoint->due)
		return error_set(err, ENOMEM, "out of memory for a timer");
	return timer_start(checkpoint->due, PERIOD_MS);
}

void capture_end_checkpoints(struct capture *capture)
{
	if (capture->checkpoint.job)
		job_finish(capture->checkpoint.job, false);
	timer_free(TAKE(capture->checkpoint.due));
}

void capture_checkpoint(struct capture *capture, uint64_t until_ns)
{
	struct error err;
	const bool is_done = begin(capture, until_ns, &err) == 0 &&
			     (!capture->checkpoint.snapshot ||
			      ring_drains_serve_while(write_out, capture, &err) == 0);

	end(capture, is_done ? NULL : &err);
}
