/*
 * Each CPU has one ring, into which all its sampling events write. It belongs to a dummy event of
 * our own thread, because that one neither hangs up when a sampled thread exits nor ends when the
 * CPU goes offline.
 */
#include "daemon/sources/sampler/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "common/util/units.h"
#include "daemon/sources/sampler/proc.h"
#include "daemon/sources/sampler/records.h"
#include "daemon/store/ledger.h"
#include "daemon/tracefs/rings.h"
#include "daemon/util/files.h"
#include "daemon/util/timer.h"

#define MIN_RING_BYTES (64 * KIB)
#define USUAL_RING_BYTES (512 * KIB) /* what the kernel lets anyone lock for each CPU */
#define LARGE_RING_BYTES (4 * MIB)
#define MAX_RING_BYTES (16 * MIB)
#define SHARE_OF_MEMORY 64 /* that rings may take to be larger than large */
#define SAMPLE_BYTES 256   /* without its copy of the stack */
/* A ring should hold half a second. The copies shrink so that it holds at least an eighth. */
#define RINGS_A_SECOND 8
#define LEAST_STACK_BYTES KIB
#define PATIENCE_MS 30 /* for the helper, while the rings fill */

struct stack_cpu {
	int ring_fd;
	struct event *readable;
	int *fds; /* the sampling events */
	size_t fd_count;
	bool attached;
	uint64_t lost_by_closed; /* what events that are now closed had lost */
};

struct stacks {
	struct source_context *context;
	struct perf_event_attr attr;
	struct stack_cpu *cpus;
	uint32_t cpu_count;
	size_t ring_bytes;
	uint64_t drained_ns, tended_ns;
	struct own_payload announcement; /* the `sampling` event */
	struct record_reader reader;
};

static bool is_narrowed(const struct stacks *stacks)
{
	return stacks->context->options->pids.count > 0;
}

static uint64_t now_ns(const struct stacks *stacks)
{
	return trace_clock_now(&stacks->context->clock);
}

static void on_readable(int fd UNUSED, short what UNUSED, void *stacks)
{
	stacks_drain(stacks, now_ns(stacks));
}

static uint64_t wanted_ring_bytes(const struct stacks *stacks)
{
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	const uint64_t share = memory / SHARE_OF_MEMORY / 2 / sysconf(_SC_NPROCESSORS_ONLN);
	const uint64_t needed =
		stacks->attr.sample_freq * MAX(SAMPLE_BYTES, stacks->attr.sample_stack_user / 2);

	return MIN(needed, MIN(MAX(share, LARGE_RING_BYTES), MAX_RING_BYTES));
}

static int open_ring(struct stacks *stacks, uint32_t index, struct error *err)
{
	struct stack_cpu *cpu = &stacks->cpus[index];
	const struct perf_event_attr owner = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY,
					       .disabled = true,
					       .watermark = true,
					       .wakeup_watermark = MIN(stacks->ring_bytes / 4, MIB),
					       .use_clockid = true,
					       .clockid = stacks->attr.clockid };

	closep(&cpu->ring_fd);
	cpu->ring_fd = perf_open(&owner, PERF_THIS_THREAD, index);
	if (cpu->ring_fd < 0)
		return perf_explain("sampling", err);
	if (perf_ring_map(&stacks->reader.lanes[index].ring, cpu->ring_fd, stacks->ring_bytes) < 0)
		return error_set(err, EDQUOT,
				 "no locked memory is left for sampling (%s); stop another "
				 "capture, or raise ringtapd's RLIMIT_MEMLOCK",
				 strerror(errno));
	cpu->readable = event_new(stacks->context->loop, cpu->ring_fd, EV_READ | EV_PERSIST,
				  on_readable, stacks);
	if (!cpu->readable || event_add(cpu->readable, NULL) < 0)
		return error_set(err, ENOMEM, "out of memory for sampling");
	return 0;
}

static int attach(struct stacks *stacks, uint32_t index, int32_t tid, struct error *err)
{
	struct stack_cpu *cpu = &stacks->cpus[index];
	int *fds = reallocarray(cpu->fds, cpu->fd_count + 1, sizeof(*fds));
	CLEANUP(closep) int fd = -1;

	if (!fds)
		return error_set(err, ENOMEM, "out of memory for sampling");
	cpu->fds = fds;
	fd = perf_open(&stacks->attr, tid, index);
	if (fd < 0)
		return errno == ESRCH ? 0 : perf_explain("sampling", err);
	if (fd > sysconf(_SC_OPEN_MAX) / 4 * 3)
		return error_set(
			err, EDQUOT,
			"sampling takes a descriptor for each thread and CPU, and too few are "
			"left; name fewer processes, or sample them all without pids");
	/* The event of a thread that has exited in between is refused. */
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring_fd) < 0)
		return errno == ENODEV && tid > 0 ? 0 : error_errno(err, "joining a ring of perf");
	cpu->fds[cpu->fd_count++] = TAKE_FD(fd);
	return 0;
}

static uint64_t count_lost(const struct stack_cpu *cpu)
{
	uint64_t lost = cpu->lost_by_closed;

	for (size_t i = 0; i < cpu->fd_count; i++)
		lost += perf_read(cpu->fds[i]).lost;
	return lost;
}

static void detach(struct stack_cpu *cpu)
{
	while (cpu->fd_count)
		close(cpu->fds[--cpu->fd_count]);
	cpu->attached = false;
}

/* The kernel keeps the filter up to date with forks and exits, even while the daemon is down. */
static int list_threads(const struct stacks *stacks, struct string_list *tids, struct error *err)
{
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;
	CLEANUP(freep) char *text = NULL;
	char name[INSTANCE_NAME_SIZE], *rest;

	snprintf(name, sizeof(name), "%s" INSTANCE_OF_SCHED, stacks->context->instance_name);
	if (instance_open(&instance, name, err) < 0)
		return error_result(err);
	text = file_read_text(instance.dir, "set_event_pid");
	if (!text)
		return error_errno(err, "reading the pid filter");
	for (char *tid = strtok_r(text, "\n", &rest); tid; tid = strtok_r(NULL, "\n", &rest))
		if (string_list_add(tids, tid) < 0)
			return error_set(err, ENOMEM, "out of memory for sampling");
	return 0;
}

/* Puts the thread, or all threads, on the CPUs that have a ring and are not attached yet. */
static int attach_to_new_cpus(struct stacks *stacks, int32_t tid, struct error *err)
{
	for (uint32_t index = 0; index < stacks->cpu_count; index++) {
		struct stack_cpu *cpu = &stacks->cpus[index];

		if (!cpu->readable || cpu->attached ||
		    (tid == PERF_ALL_THREADS && !cpu_is_online(index)))
			continue;
		if (attach(stacks, index, tid, err) < 0)
			return error_result(err);
	}
	return 0;
}

/* The second round is for threads that were born in the first, to a parent it had not reached. */
static int attach_threads(struct stacks *stacks, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list first = { 0 }, second = { 0 };

	for (int round = 0; round < 2; round++) {
		struct string_list *tids = round ? &second : &first;

		if (list_threads(stacks, tids, err) < 0)
			return error_result(err);
		for (size_t i = 0; i < tids->count; i++) {
			const int32_t tid = (int32_t)strtol(tids->items[i], NULL, 10);

			if (tid <= 0 || (round && (string_list_has(&first, tids->items[i]) ||
						   records_show_birth(&stacks->reader, tid))))
				continue;
			if (attach_to_new_cpus(stacks, tid, err) < 0)
				return error_result(err);
			spaces_read(&stacks->reader.spaces, proc_tgid(tid), tid);
		}
	}
	return 0;
}

static int attach_new_cpus(struct stacks *stacks, struct error *err)
{
	bool any_is_new = false;
	int result = 0;

	for (uint32_t index = 0; index < stacks->cpu_count; index++) {
		const struct stack_cpu *cpu = &stacks->cpus[index];

		if (!stacks->reader.output->writers[index] || cpu->attached)
			continue;
		any_is_new = true;
		if (!cpu->readable && open_ring(stacks, index, err) < 0)
			return error_result(err);
	}
	if (any_is_new)
		result = is_narrowed(stacks) ? attach_threads(stacks, err)
					     : attach_to_new_cpus(stacks, PERF_ALL_THREADS, err);
	for (uint32_t index = 0; index < stacks->cpu_count; index++) {
		struct stack_cpu *cpu = &stacks->cpus[index];

		if (cpu->attached || !cpu->readable)
			continue;
		cpu->attached = cpu->fd_count || (is_narrowed(stacks) && result == 0);
		if (cpu->attached && stacks->tended_ns)
			sampler_output_note_return(stacks->reader.output, GAP_OF_SAMPLES, index,
						   stacks->tended_ns, now_ns(stacks));
	}
	return result;
}

static void close_cpus(struct stacks *stacks)
{
	for (uint32_t index = 0; index < stacks->cpu_count; index++) {
		struct stack_cpu *cpu = &stacks->cpus[index];

		detach(cpu);
		free(TAKE(cpu->fds));
		timer_free(TAKE(cpu->readable));
		perf_ring_unmap(&stacks->reader.lanes[index].ring);
		closep(&cpu->ring_fd);
	}
}

static bool is_accepted(const struct perf_event_attr *attr)
{
	CLEANUP(closep) int fd = perf_open(attr, PERF_THIS_THREAD, PERF_ANY_CPU);

	return fd >= 0;
}

static uint64_t allowed_hz(const struct source_context *context)
{
	const uint64_t hz = context->options->sample_hz;
	char text[24] = "";
	uint64_t most;

	file_read_short(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", text,
			sizeof(text));
	most = strtoull(text, NULL, 10);
	if (!most || hz <= most)
		return hz;
	string_list_addf(context->warnings,
			 "sampling %" PRIu64 " times a second, which is all that "
			 "kernel.perf_event_max_sample_rate allows",
			 most);
	return most;
}

/*
 * What the events have in common, whatever drives them. `build_id` stays off: the kernel leaves its
 * flag set in the records of other programs' events, which crashes a `perf record` beside us.
 */
static struct perf_event_attr choose_records(const struct source_context *context)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = RECORDS_SAMPLE_TYPE,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.inherit = context->options->pids.count > 0,
		.use_clockid = true,
		.read_format = PERF_READ_TIMES | PERF_FORMAT_LOST, /* Linux 6.0 */
	};

	if (!is_accepted(&attr))
		attr.read_format = PERF_READ_TIMES;

	struct perf_event_attr with_stack = attr;

	with_stack.sample_type |= RECORDS_FOR_UNWINDING;
	with_stack.sample_regs_user = SAMPLED_REGISTERS;
	with_stack.sample_stack_user = MAX_STACK_BYTES;
	if (is_accepted(&with_stack))
		attr = with_stack;
	/* perf's own clock is not tracefs's `local`: on x86 they can be 0.1 s apart. */
	attr.clockid = context->clock.id == TRACE_CLOCK_SCHEDULER ? CLOCK_MONOTONIC_RAW
								  : context->clock.id;
	attr.freq = true;
	attr.sample_freq = allowed_hz(context);
	return attr;
}

/* All are of one size: the largest for which the locked memory suffices. */
static int open_rings(struct stacks *stacks, struct error *err)
{
	struct perf_event_attr *attr = &stacks->attr;
	const uint64_t wanted = wanted_ring_bytes(stacks);
	int result = 0;

	for (stacks->ring_bytes = USUAL_RING_BYTES; stacks->ring_bytes < wanted;)
		stacks->ring_bytes *= 2;
	for (;; stacks->ring_bytes /= 2, result = 0) {
		close_cpus(stacks);
		for (uint32_t index = 0; index < stacks->cpu_count && result == 0; index++)
			result = stacks->reader.output->writers[index]
					 ? open_ring(stacks, index, err)
					 : 0;
		if (result != -EDQUOT || stacks->ring_bytes == MIN_RING_BYTES)
			break;
	}
	while (attr->sample_stack_user > LEAST_STACK_BYTES &&
	       attr->sample_stack_user / RINGS_A_SECOND * attr->sample_freq > stacks->ring_bytes)
		attr->sample_stack_user /= 2;
	return result;
}

static int try_events(struct stacks *stacks, const struct perf_event_attr *attr, struct error *err)
{
	stacks->attr = *attr;
	/* With a pid filter there may be no thread left to try it on. */
	if (!is_accepted(attr))
		return perf_explain("sampling", err);
	return open_rings(stacks, err) ?: attach_new_cpus(stacks, err);
}

/* Returns whether it counts cycles. */
static int open_events(struct stacks *stacks, struct error *err)
{
	struct perf_event_attr cycles = choose_records(stacks->context), timer = cycles;

	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	if (try_events(stacks, &cycles, err) == 0)
		return true;
	/* Counters that interrupt by NMI cannot read the clocks `boot` and `tai`. */
	if (cycles.clockid == CLOCK_BOOTTIME || cycles.clockid == CLOCK_TAI) {
		cycles.clockid = CLOCK_MONOTONIC;
		if (try_events(stacks, &cycles, err) == 0)
			return true;
	}
	timer.config = PERF_COUNT_SW_CPU_CLOCK;
	timer.exclude_idle = true;
	if (try_events(stacks, &timer, err) < 0)
		return error_result(err);
	string_list_add(stacks->context->warnings,
			"this machine has no cycle counter to sample with, so the cpu-clock timer "
			"is used, which cannot see code that runs with interrupts off");
	return false;
}

static void read_clocks(struct stacks *stacks)
{
	const struct trace_clock *clock = &stacks->context->clock;

	stacks->reader.trace_offset_ns = trace_clock_offset(clock, stacks->attr.clockid);
	stacks->reader.realtime_offset_ns = -trace_clock_offset(clock, CLOCK_REALTIME);
}

static void announce(struct stacks *stacks, uint64_t ts, const char *source)
{
	const struct own_event *event = &ringtap_events[RINGTAP_SAMPLING];
	const struct ledger_key key = { event->id, 0 };
	struct own_payload *payload = &stacks->announcement;
	char boot_id[BOOT_ID_LENGTH + 1];

	boot_id_read(boot_id);
	own_payload_init(payload, event,
			 &(struct sampling_record){ .hz = stacks->attr.sample_freq });
	own_payload_attach_string(payload, offsetof(struct sampling_record, source), source);
	own_payload_attach_string(payload, offsetof(struct sampling_record, boot_id), boot_id);
	ledger_retire(stacks->context->store, key, ts);
	ledger_put(stacks->context->store, key, BUFFER_SAMPLES, ts, payload);
	event_writer_add_own(stacks->reader.output->writers[0], ts, payload);
}

/* Now, since a process may be gone by the time that its samples are drained. */
static void read_all_processes(struct stacks *stacks)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(AT_FDCWD, "/proc", &names);
	for (size_t i = 0; i < names.count; i++) {
		const int32_t tgid = (int32_t)strtol(names.items[i], NULL, 10);

		spaces_read(&stacks->reader.spaces, tgid, tgid);
		if (!records_have_room(&stacks->reader))
			stacks_drain(stacks, now_ns(stacks));
	}
}

static int begin(struct stacks *stacks, struct error *err)
{
	const uint32_t cpu_count = stacks->context->store->cpus;
	struct record_reader *reader = &stacks->reader;
	int counts_cycles;

	stacks->cpus = calloc(cpu_count, sizeof(*stacks->cpus));
	reader->lanes = calloc(cpu_count, sizeof(*reader->lanes));
	if (stacks->cpus && reader->lanes)
		reader->unwinding =
			unwinding_new(reader->output, &reader->spaces, records_have_room, reader);
	if (!reader->unwinding)
		return error_set(err, ENOMEM, "out of memory for sampling");
	while (stacks->cpu_count < cpu_count)
		stacks->cpus[stacks->cpu_count++].ring_fd = -1;
	stacks->drained_ns = now_ns(stacks);
	if (code_files_new(reader->output, stacks->drained_ns, &reader->spaces.files, err) < 0)
		return error_result(err);
	counts_cycles = open_events(stacks, err);
	if (counts_cycles < 0)
		return counts_cycles;
	stacks->tended_ns = now_ns(stacks);
	read_clocks(stacks);
	announce(stacks, stacks->drained_ns, counts_cycles ? "cycles" : "cpu-clock");
	if (!is_narrowed(stacks))
		read_all_processes(stacks);
	if (reader->spaces.has_missed)
		string_list_add(
			stacks->context->warnings,
			"ringtapd's helper process does not answer, so the code of programs "
			"that are already running may go unnamed; restart ringtapd");
	reader->spaces.worker.patience_ms = PATIENCE_MS;
	return 0;
}

int stacks_new(struct source_context *context, const struct sampler_output *output,
	       struct stacks **out, struct error *err)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return error_set(err, ENOMEM, "out of memory for sampling");
	stacks->context = context;
	stacks->reader.output = output;
	stacks->reader.spaces.worker = (struct worker)WORKER_INIT;
	if (begin(stacks, err) < 0) {
		stacks_free(stacks);
		return error_result(err);
	}
	*out = stacks;
	return 0;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	close_cpus(stacks);
	unwinding_free(stacks->reader.unwinding);
	spaces_deinit(&stacks->reader.spaces);
	code_files_free(stacks->reader.spaces.files);
	free(stacks->reader.lanes);
	free(stacks->cpus);
	free(stacks);
}

/* A ring reports loss only ahead of its next record, which may never come. */
static void state_unreported_loss(struct stacks *stacks, uint32_t index, uint64_t ts)
{
	if (stacks->attr.read_format & PERF_FORMAT_LOST)
		records_state_loss(&stacks->reader, index, count_lost(&stacks->cpus[index]));
	else
		ledger_put_gap(stacks->context->store, GAP_OF_SAMPLES,
			       "ringtapd fell behind, and may have lost some", stacks->drained_ns,
			       ts);
}

void stacks_drain(struct stacks *stacks, uint64_t until_ns)
{
	struct record_reader *reader = &stacks->reader;

	records_drain(reader, until_ns);
	for (uint32_t index = 0; index < stacks->cpu_count; index++) {
		if (reader->lanes[index].was_full)
			state_unreported_loss(stacks, index, until_ns);
		/* Only a later event can carry the loss into the trace's pages. */
		if (TAKE_VALUE(reader->lanes[index].has_new_loss, false))
			event_writer_add_own(reader->output->writers[index], until_ns,
					     &stacks->announcement);
	}
	stacks->drained_ns = until_ns;
}

void stacks_tend(struct stacks *stacks)
{
	struct error err;

	for (uint32_t index = 0; index < stacks->cpu_count && !is_narrowed(stacks); index++) {
		struct stack_cpu *cpu = &stacks->cpus[index];

		if (cpu->attached && perf_has_ended(cpu->fds[0])) {
			cpu->lost_by_closed = count_lost(cpu);
			detach(cpu);
			spaces_distrust(&stacks->reader.spaces);
		}
	}
	if (attach_new_cpus(stacks, &err) < 0)
		ledger_put_gap(stacks->context->store, GAP_OF_SAMPLES, err.message,
			       stacks->tended_ns, now_ns(stacks));
	stacks->tended_ns = now_ns(stacks);
	read_clocks(stacks);
	spaces_sweep(&stacks->reader.spaces);
	code_files_sweep(stacks->reader.spaces.files);
}

void stacks_halt(struct stacks *stacks)
{
	for (uint32_t index = 0; index < stacks->cpu_count; index++)
		for (size_t i = 0; i < stacks->cpus[index].fd_count; i++)
			ioctl(stacks->cpus[index].fds[i], PERF_EVENT_IOC_DISABLE, 0);
}
