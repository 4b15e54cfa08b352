/* Turns the kernel's records, in order of time, into samples, tracepoints, threads and gaps. */
#include <errno.h>
#include <sys/utsname.h>

#include "analysis/read/perf/reading.h"

enum {
	MISC_FILTERED = 1 << 15, /* of lost samples: the user's filter dropped them */
};

struct importing {
	struct reading *reading;
	GHashTable *types; /* of tracepoints, by id */
	const struct attribute *sampled;
	bool has_tracepoints, has_kernel_frames, is_too_large;
	uint64_t lost_in_gaps, lost_in_all;
	uint64_t last_ns[LIMIT_CPUS];
};

static void push(struct importing *importing, struct imported_sample *sample, uint64_t context,
		 uint64_t address)
{
	importing->has_kernel_frames |= context == PERF_CONTEXT_KERNEL;
	if (context == PERF_CONTEXT_KERNEL)
		imported_sample_push(sample, true, address);
	else if (context == PERF_CONTEXT_USER)
		imported_sample_push(sample, false,
				     mappings_frame(importing->reading, sample->tgid, address));
}

static void add_stack(struct importing *importing, const struct record *record,
		      struct sample_fields fields)
{
	struct reading *reading = importing->reading;
	const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const uint64_t own = mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
			     : mode == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER
							     : PERF_CONTEXT_GUEST;
	struct imported_sample sample = { fields.ts_ns,
					  fields.cpu,
					  fields.tid,
					  fields.pid,
					  span_of(attribute_name(reading, fields.attribute)),
					  !fields.chain.length || fields.attribute->sample_type &
									  PERF_SAMPLE_STACK_USER };

	for (uint64_t context = own; fields.chain.length;) {
		const uint64_t entry = take_number(reading, &fields.chain, 8);

		if (entry >= PERF_CONTEXT_MAX)
			context = entry;
		else
			push(importing, &sample, context, entry);
	}
	if (!(own == PERF_CONTEXT_KERNEL ? sample.kernel_depth : sample.user_depth))
		push(importing, &sample, own, fields.address);
	if (fields.attribute->sample_type & PERF_SAMPLE_STACK_USER)
		trace_warn(reading->trace,
			   "its call stacks were left for perf to unwind (--call-graph dwarf), "
			   "which ringtap does not do; it shows only what was running");
	importing->sampled = importing->sampled ?: fields.attribute;
	stack_import_sample(reading->stacks, &sample);
}

static void add_tracepoint(struct importing *importing, const struct sample_fields *fields)
{
	struct reading *reading = importing->reading;
	const struct event event = {
		fields->ts_ns,
		g_hash_table_lookup(importing->types, GUINT_TO_POINTER(fields->attribute->config)),
		.cpu = fields->cpu, .data = (const uint8_t *)fields->raw.data,
		.size = fields->raw.length
	};

	if (event.type && event.size)
		import_record(reading->import, &event);
	else
		trace_count_skipped(reading->trace, "tracepoints without their format or fields");
}

static void add_sample(struct importing *importing, const struct record *record,
		       const struct sample_fields *fields)
{
	struct trace *trace = importing->reading->trace;
	struct listed_thread *thread =
		fields->tid > 0 ? trace_add_thread(trace, fields->tid, fields->ts_ns) : NULL;

	if (!fields->attribute) {
		trace_count_skipped(trace, "samples of no known event");
		return;
	}
	if (thread && fields->pid > 0)
		thread->tgid = fields->pid;
	importing->last_ns[fields->cpu] = fields->ts_ns;
	if (fields->attribute->type == PERF_TYPE_TRACEPOINT)
		add_tracepoint(importing, fields);
	if (fields->attribute->type != PERF_TYPE_TRACEPOINT || fields->chain.length)
		add_stack(importing, record, *fields);
}

static void name_thread(struct reading *reading, struct record record, uint64_t ts_ns)
{
	const int32_t pid = (int32_t)take_number(reading, &record.body, 4);
	const int32_t tid = (int32_t)take_number(reading, &record.body, 4);
	struct listed_thread *thread =
		tid > 0 ? trace_add_thread(reading->trace, tid, ts_ns) : NULL;

	if (record.misc & PERF_RECORD_MISC_COMM_EXEC)
		mappings_forget(reading, pid);
	if (!thread)
		return;
	thread->tgid = pid;
	thread->comm = trace_intern(reading->trace, up_to_nul(take_bytes(&record.body, 16)));
}

/* perf makes up a birth for each thread that was there before. */
static bool add_thread(struct reading *reading, struct record record, uint64_t ts_ns)
{
	const int32_t pid = (int32_t)take_number(reading, &record.body, 4);
	const int32_t parent = (int32_t)take_number(reading, &record.body, 4);
	const int32_t tid = (int32_t)take_number(reading, &record.body, 4);
	const struct listed_thread *creator = trace_find_thread(
		reading->trace, (int32_t)take_number(reading, &record.body, 4), ts_ns);
	const bool is_reused = ts_ns && trace_find_thread(reading->trace, tid, ts_ns);
	struct listed_thread *thread =
		tid > 0 ? trace_add_thread(reading->trace, tid, ts_ns) : NULL;

	if (thread && is_reused)
		thread = trace_add_successor(reading->trace, thread, ts_ns);
	if (thread) {
		thread->tgid = pid;
		thread->ppid = pid == parent ? 0 : parent;
		thread->comm = creator && !*thread->comm ? creator->comm : thread->comm;
	}
	return pid == parent || record.misc & PERF_RECORD_MISC_COMM_EXEC ||
	       mappings_inherit(reading, pid, parent);
}

/* At its end, perf restates without a time all that each event lost. */
static void add_loss(struct importing *importing, struct record record,
		     const struct sample_fields *fields)
{
	struct trace *trace = importing->reading->trace;
	const bool is_overflow = record.type == PERF_RECORD_LOST;

	take_bytes(&record.body, is_overflow ? 8 : 0);

	const uint64_t lost = take_number(importing->reading, &record.body, 8);
	const bool knows_cpu =
		fields->attribute && fields->attribute->sample_type & PERF_SAMPLE_CPU;
	const bool is_of_events = is_overflow && importing->has_tracepoints;

	if (record.misc & MISC_FILTERED)
		return;
	if (!fields->ts_ns) {
		importing->lost_in_all += lost;
		return;
	}
	importing->lost_in_gaps += is_overflow ? lost : 0;
	trace->info.cpu_count = MAX(trace->info.cpu_count, fields->cpu + 1);
	trace_add_gap(
		trace,
		(struct gap){ is_overflow ? importing->last_ns[fields->cpu] : fields->ts_ns,
			      fields->ts_ns,
			      knows_cpu || !is_of_events ? (int32_t)fields->cpu : GAP_ALL_CPUS,
			      is_of_events ? "" : "samples", lost,
			      .reason = is_overflow ? GAP_OVERFLOW
						    : "the processor dropped samples" });
}

static void import(struct importing *importing, const struct record *record, uint64_t ts_ns)
{
	struct reading *reading = importing->reading;
	struct sample_fields fields = record_fields(reading, record);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		fields.ts_ns = ts_ns;
		add_sample(importing, record, &fields);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		importing->is_too_large = !mappings_add(reading, record, ts_ns);
		break;
	case PERF_RECORD_COMM:
		name_thread(reading, *record, ts_ns);
		break;
	case PERF_RECORD_FORK:
		importing->is_too_large = !add_thread(reading, *record, ts_ns);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		add_loss(importing, *record, &fields);
		break;
	case PERF_RECORD_THROTTLE:
		trace_warn(reading->trace,
			   "the kernel throttled the sampling, so some samples were not taken");
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		trace_count_skipped(reading->trace, "records of --switch-events");
		break;
	case PERF_RECORD_EXIT:
	case PERF_RECORD_UNTHROTTLE:
		break;
	default:
		trace_count_skipped(reading->trace, "records of type %u", record->type);
	}
}

static bool is_this_machine(const char *recorded)
{
	struct utsname own;
	g_autofree char *words = uname(&own) ? NULL
					     : g_strjoin(" ", own.sysname, own.nodename,
							 own.release, own.machine, NULL);

	return g_strcmp0(words, recorded) == 0;
}

int events_import(struct reading *reading, struct error *err)
{
	g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
	g_autofree struct importing *importing = g_new0(struct importing, 1);
	struct trace *trace = reading->trace;
	const struct sorted_record *sorted;
	char boot_id[BOOT_ID_LENGTH + 1] = "";
	int result = 0;

	importing->reading = reading;
	importing->types = types;
	importing->has_tracepoints = trace_type_count(trace);
	for (uint32_t i = 0; i < trace_type_count(trace); i++)
		g_hash_table_insert(types, GUINT_TO_POINTER(trace_type_at(trace, i)->id),
				    (void *)trace_type_at(trace, i));
	sorter_rewind(reading->records);
	while (!importing->is_too_large &&
	       (result = sorter_next(reading->records, &sorted, err)) > 0)
		import(importing,
		       &(struct record){ sorted->kind,
					 sorted->cpu,
					 {(const char *)(sorted + 1),
					  sorted->size } },
		       sorted->ts_ns);
	if (importing->is_too_large)
		return error_set(err, EFBIG, "its processes' mappings take over %s",
				 format_size(LIMIT_STATE_BYTES).text);
	if (importing->lost_in_all > importing->lost_in_gaps)
		trace_add_gap(trace, (struct gap){ 0, UINT64_MAX, GAP_ALL_CPUS,
						   importing->has_tracepoints ? "" : "samples",
						   importing->lost_in_all - importing->lost_in_gaps,
						   true, .reason = GAP_OVERFLOW });
	if (importing->has_kernel_frames || importing->has_tracepoints)
		mappings_name_kernel(reading);
	/* With -z and in a pipe there are no build ids, so files are known by their inodes. */
	if (is_this_machine(trace->info.uname))
		boot_id_read(boot_id);
	stack_import_finish(reading->stacks, importing->sampled ? importing->sampled->hz : 0,
			    importing->sampled ? attribute_name(reading, importing->sampled) : "",
			    boot_id);
	return result;
}
