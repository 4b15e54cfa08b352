#include "daemon/sources/sampler/unwinding.h"

#include <string.h>
#include <sys/mman.h>

#include "common/util/units.h"
#include "daemon/tracefs/trace_clock.h"

enum {
	WAIT_STEP_MS = 5,
	LONGEST_WAIT_MS = 250, /* the daemon's other rings wait too */
	GREETING_MS = 30,
	ABANDON_S = 6,
	NOT_SHARED = BATCH_SAMPLES,
};

/* The daemon's own copy, since the helper can write to all that it shares. */
struct waiting_sample {
	struct sample_place place;
	uint32_t slot; /* in the batch */
	uint32_t first_range, range_count;
	uint32_t kernel_depth, user_depth;
	uint64_t kernel[MAX_STACK_DEPTH], user[MAX_STACK_DEPTH];
};

struct unwinding {
	const struct sampler_output *output;
	struct address_spaces *spaces;
	bool (*has_time)(void *context);
	void *context;
	struct worker worker;
	int batch_fd;
	struct batch *batch;
	uint64_t behind_since_ns; /* the worker is still at a batch whose samples are written; or 0
				   */
	uint32_t count, shared_count;
	struct range_list ranges;
	struct waiting_sample waiting[BATCH_SAMPLES];
};

/* A worker that was given up on may yet write to its batch, so the next gets another. */
static void dismiss_worker(struct unwinding *unwinding)
{
	worker_close(&unwinding->worker);
	closep(&unwinding->batch_fd);
	if (unwinding->batch)
		munmap(TAKE(unwinding->batch), sizeof(struct batch));
	unwinding->behind_since_ns = 0;
}

static void share_batch(struct unwinding *unwinding)
{
	CLEANUP(closep) int fd = memfd_create("ringtap-unwinding", MFD_CLOEXEC);
	void *shared = fd < 0 || ftruncate(fd, sizeof(struct batch)) < 0
			       ? MAP_FAILED
			       : mmap(NULL, sizeof(struct batch), PROT_READ | PROT_WRITE,
				      MAP_SHARED, fd, 0);

	if (shared == MAP_FAILED)
		return;
	unwinding->batch = shared;
	unwinding->batch_fd = TAKE_FD(fd);
}

static void take_answer(struct unwinding *unwinding)
{
	struct error err;

	unwinding->behind_since_ns = 0;
	worker_receive(&unwinding->worker, OPERATION_UNWIND, &(struct parcel){ 0 }, &err);
}

static bool is_batch_free(struct unwinding *unwinding)
{
	if (unwinding->behind_since_ns && worker_has_answered(&unwinding->worker, 0))
		take_answer(unwinding);
	if (unwinding->behind_since_ns &&
	    clock_now_ns(CLOCK_MONOTONIC) > unwinding->behind_since_ns + ABANDON_S * NS_PER_S)
		dismiss_worker(unwinding);
	if (!unwinding->batch)
		share_batch(unwinding);
	return unwinding->batch && !unwinding->behind_since_ns;
}

/* Returns how many of the shared samples are unwound. */
static uint32_t ask_worker(struct unwinding *unwinding)
{
	struct batch *batch = unwinding->batch;
	bool has_answered = false;

	batch->sample_count = unwinding->shared_count;
	atomic_store(&batch->done_count, 0);
	if (!worker_send(&unwinding->worker, OPERATION_UNWIND,
			 &(struct parcel){ .fd = unwinding->batch_fd }))
		return 0;
	for (int waited_ms = 0; !has_answered && waited_ms < LONGEST_WAIT_MS &&
				unwinding->has_time(unwinding->context);
	     waited_ms += WAIT_STEP_MS)
		has_answered = worker_has_answered(&unwinding->worker, WAIT_STEP_MS);
	if (has_answered)
		take_answer(unwinding);
	else
		unwinding->behind_since_ns = clock_now_ns(CLOCK_MONOTONIC);
	return atomic_load(&batch->done_count);
}

struct unwinding *unwinding_new(const struct sampler_output *output, struct address_spaces *spaces,
				bool (*has_time)(void *context), void *context)
{
	struct unwinding *unwinding = calloc(1, sizeof(*unwinding));

	if (!unwinding)
		return NULL;
	unwinding->output = output;
	unwinding->spaces = spaces;
	unwinding->has_time = has_time;
	unwinding->context = context;
	unwinding->worker = (struct worker){ .socket = -1, .patience_ms = GREETING_MS };
	unwinding->batch_fd = -1;
	/* An empty batch gets the worker ready. */
	if (SAMPLED_REGISTERS && is_batch_free(unwinding))
		ask_worker(unwinding);
	return unwinding;
}

void unwinding_free(struct unwinding *unwinding)
{
	if (unwinding)
		dismiss_worker(unwinding);
	free(unwinding);
}

/* Returns false if the batch has no room for them. */
static bool share_ranges(struct unwinding *unwinding, struct waiting_sample *sample)
{
	for (const struct waiting_sample *earlier = unwinding->waiting; earlier < sample; earlier++)
		if (earlier->slot != NOT_SHARED && earlier->place.tgid == sample->place.tgid) {
			sample->first_range = earlier->first_range;
			sample->range_count = earlier->range_count;
			return true;
		}
	sample->first_range = unwinding->ranges.count;
	if (!spaces_list(unwinding->spaces, &sample->place, unwinding->batch, &unwinding->ranges))
		return false;
	sample->range_count = unwinding->ranges.count - sample->first_range;
	return true;
}

static void share(struct unwinding *unwinding, struct waiting_sample *sample,
		  const struct raw_sample *raw)
{
	struct batch_sample *shared =
		&unwinding->batch->samples[sample->slot = unwinding->shared_count++];

	shared->pid = raw->place.tgid;
	shared->is_32_bit = raw->is_32_bit;
	shared->first_range = sample->first_range;
	shared->range_count = sample->range_count;
	shared->stack_size = MIN(raw->stack_size, MAX_STACK_BYTES);
	shared->chain_depth = raw->user_depth;
	memcpy(shared->registers, raw->registers,
	       __builtin_popcountll(SAMPLED_REGISTERS) * sizeof(uint64_t));
	memcpy(shared->chain, raw->user, raw->user_depth * sizeof(uint64_t));
	memcpy(shared->stack, raw->stack, shared->stack_size);
}

void unwinding_add(struct unwinding *unwinding, const struct raw_sample *raw)
{
	struct waiting_sample *sample = &unwinding->waiting[unwinding->count++];

	sample->place = raw->place;
	sample->slot = NOT_SHARED;
	sample->kernel_depth = raw->kernel_depth;
	sample->user_depth = raw->user_depth;
	memcpy(sample->kernel, raw->kernel, raw->kernel_depth * sizeof(uint64_t));
	memcpy(sample->user, raw->user, raw->user_depth * sizeof(uint64_t));
	if (raw->registers && raw->user_depth && is_batch_free(unwinding) &&
	    share_ranges(unwinding, sample))
		share(unwinding, sample, raw);
	if (unwinding->count == BATCH_SAMPLES || unwinding->ranges.count > BATCH_RANGES / 2)
		unwinding_flush(unwinding);
}

static void write_sample(const struct unwinding *unwinding, struct waiting_sample *sample,
			 uint32_t done_count)
{
	const struct sample_place *place = &sample->place;
	uint32_t depth = MIN(sample->user_depth, MAX_STACK_DEPTH - 1);
	enum stack_end end = STACK_NOT_UNWOUND;
	uint64_t sites[MAX_STACK_DEPTH];
	struct own_payload payload;

	if (sample->slot < done_count) {
		const volatile struct batch_sample *shared =
			&unwinding->batch->samples[sample->slot];
		const uint32_t stated = shared->depth;

		end = shared->is_whole ? STACK_WHOLE : STACK_BROKEN;
		for (depth = 1; depth < MIN(stated, MAX_STACK_DEPTH - 1); depth++)
			sample->user[depth] = shared->addresses[depth];
	}
	depth = spaces_translate(unwinding->spaces, place, sample->user, depth, sites);
	if (depth && SAMPLED_REGISTERS != 0)
		sites[depth++] = frame_make(0, end);
	own_payload_init(&payload, &ringtap_events[RINGTAP_SAMPLE],
			 &(struct sample_record){ .header.pid = place->tid, .tgid = place->tgid });
	own_payload_attach(&payload, offsetof(struct sample_record, kernel_stack), sample->kernel,
			   sample->kernel_depth * sizeof(*sample->kernel));
	own_payload_attach(&payload, offsetof(struct sample_record, user_stack), sites,
			   depth * sizeof(*sites));
	event_writer_add_own(unwinding->output->writers[place->cpu], place->ts, &payload);
}

void unwinding_flush(struct unwinding *unwinding)
{
	const uint32_t stated = unwinding->shared_count ? ask_worker(unwinding) : 0;

	for (uint32_t i = 0; i < unwinding->count; i++)
		write_sample(unwinding, &unwinding->waiting[i],
			     MIN(stated, unwinding->shared_count));
	unwinding->count = unwinding->shared_count = 0;
	unwinding->ranges = (struct range_list){ 0 };
}
