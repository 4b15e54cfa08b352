#include "daemon/sources/sampler/counters.h"

#include <ctype.h>
#include <errno.h>

#include "daemon/sources/sampler/perf.h"
#include "daemon/store/ledger.h"
#include "daemon/tracefs/near_names.h"
#include "daemon/tracefs/rings.h"

enum {
	MAX_COUNTERS = 32,
	MAX_RAW_DIGITS = 16,
};

struct counter_kind {
	char name[24];
	const char *alias;
	uint32_t type;
	uint64_t config;
};

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE_READ(cache, result)                                                                  \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |       \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct counter_kind named_kinds[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-loads", NULL, CACHE_READ(L1D, ACCESS) },
	{ "L1-dcache-load-misses", NULL, CACHE_READ(L1D, MISS) },
	{ "L1-icache-load-misses", NULL, CACHE_READ(L1I, MISS) },
	{ "LLC-loads", NULL, CACHE_READ(LL, ACCESS) },
	{ "LLC-load-misses", NULL, CACHE_READ(LL, MISS) },
	{ "dTLB-load-misses", NULL, CACHE_READ(DTLB, MISS) },
	{ "iTLB-load-misses", NULL, CACHE_READ(ITLB, MISS) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
};

struct counter {
	int fd;
	struct perf_reading written, latest;
	uint64_t written_ns;
};

struct counter_cpu {
	bool is_open;
	struct counter counters[MAX_COUNTERS];
};

struct counters {
	const struct source_context *context;
	const struct sampler_output *output;
	struct counter_kind kinds[MAX_COUNTERS];
	uint32_t kind_count;
	uint64_t tended_ns;
	struct counter_cpu cpus[];
};

static int refuse_name(const char *name, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	char advice[sizeof(struct joined_strings) + 40];

	for (size_t i = 0; i < ARRAY_SIZE(named_kinds); i++)
		string_list_add(&names, named_kinds[i].name);
	snprintf(advice, sizeof(advice), "use rHEX or one of %s", string_list_join(&names).text);
	error_format(err, EINVAL, "counters: there is no counter \"%.64s\"", name);
	suggest_near_names(name, &names, advice, err);
	return error_result(err);
}

static int find_kind(const char *name, struct counter_kind *kind, struct error *err)
{
	const size_t digits = *name ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	for (size_t i = 0; i < ARRAY_SIZE(named_kinds); i++) {
		*kind = named_kinds[i];
		if (strcasecmp(kind->name, name) == 0 ||
		    (kind->alias && strcasecmp(kind->alias, name) == 0))
			return 0;
	}
	if (tolower((unsigned char)*name) != 'r' || !digits || digits > MAX_RAW_DIGITS ||
	    name[1 + digits])
		return refuse_name(name, err);
	*kind = (struct counter_kind){ .type = PERF_TYPE_RAW,
				       .config = strtoull(name + 1, NULL, 16) };
	snprintf(kind->name, sizeof(kind->name), "r%s", name + 1);
	return 0;
}

static int add_kind(struct counters *counters, const char *name, struct error *err)
{
	struct counter_kind kind;

	if (find_kind(name, &kind, err) < 0)
		return error_result(err);
	for (uint32_t i = 0; i < counters->kind_count; i++)
		if (counters->kinds[i].type == kind.type &&
		    counters->kinds[i].config == kind.config)
			return 0;
	if (counters->kind_count == MAX_COUNTERS)
		return error_set(err, EINVAL, "counters: a capture takes at most %d", MAX_COUNTERS);
	counters->kinds[counters->kind_count++] = kind;
	return 0;
}

static void close_cpu(struct counters *counters, uint32_t index)
{
	struct counter_cpu *cpu = &counters->cpus[index];

	for (uint32_t i = 0; cpu->is_open && i < counters->kind_count; i++)
		closep(&cpu->counters[i].fd);
	cpu->is_open = false;
}

/* Returns 1 if it opened them. Big and little cores may differ in the counters that they have. */
static int open_cpu(struct counters *counters, uint32_t index, struct error *err)
{
	struct counter_cpu *cpu = &counters->cpus[index];
	int result = 1;

	if (cpu->is_open || !counters->output->writers[index] || !cpu_is_online(index))
		return 0;
	for (uint32_t i = 0; i < counters->kind_count; i++) {
		const struct perf_event_attr attr = { .type = counters->kinds[i].type,
						      .config = counters->kinds[i].config,
						      .read_format = PERF_READ_TIMES };
		const int fd = perf_open(&attr, PERF_ALL_THREADS, index);

		if (fd < 0 && !perf_is_unsupported(errno))
			result = perf_explain("counting", err);
		cpu->counters[i] = (struct counter){
			.fd = fd, .written_ns = trace_clock_now(&counters->context->clock)
		};
	}
	cpu->is_open = true;
	if (result < 0)
		close_cpu(counters, index);
	return result;
}

/* Returns how many kinds the machine has. */
static int begin(struct counters *counters, struct error *err)
{
	const struct source_context *context = counters->context;
	const struct string_list *names = &context->options->counters;
	int found_count = 0;

	for (size_t i = 0; i < names->count; i++)
		if (add_kind(counters, names->items[i], err) < 0)
			return error_result(err);
	for (uint32_t cpu = 0; cpu < context->store->cpus; cpu++)
		if (open_cpu(counters, cpu, err) < 0)
			return error_result(err);
	for (uint32_t i = 0; i < counters->kind_count; i++) {
		bool found = false;

		for (uint32_t cpu = 0; cpu < context->store->cpus; cpu++)
			found |= counters->cpus[cpu].is_open &&
				 counters->cpus[cpu].counters[i].fd >= 0;
		if (!found)
			string_list_addf(context->warnings,
					 "this machine has no counter %s, so it is left out",
					 counters->kinds[i].name);
		found_count += found;
	}
	counters->tended_ns = trace_clock_now(&context->clock);
	return found_count;
}

int counters_new(struct source_context *context, const struct sampler_output *output,
		 struct counters **out, struct error *err)
{
	struct counters *counters =
		calloc(1, sizeof(*counters) + context->store->cpus * sizeof(*counters->cpus));
	int result;

	if (!counters)
		return error_set(err, ENOMEM, "out of memory for the counters");
	counters->context = context;
	counters->output = output;
	result = begin(counters, err);
	if (result <= 0)
		counters_free(TAKE(counters));
	*out = counters;
	return MIN(result, 0);
}

void counters_free(struct counters *counters)
{
	for (uint32_t cpu = 0; counters && cpu < counters->context->store->cpus; cpu++)
		close_cpu(counters, cpu);
	free(counters);
}

uint64_t counters_read(struct counters *counters, uint32_t index)
{
	struct counter_cpu *cpu = &counters->cpus[index];

	for (uint32_t i = 0; cpu->is_open && i < counters->kind_count; i++) {
		struct counter *counter = &cpu->counters[i];
		const uint64_t enabled_ns = counter->latest.enabled_ns;

		if (counter->fd < 0)
			continue;
		counter->latest = perf_read(counter->fd);
		if (counter->latest.enabled_ns <= enabled_ns && perf_has_ended(counter->fd))
			close_cpu(counters, index);
	}
	return cpu->is_open ? trace_clock_now(&counters->context->clock) : 0;
}

void counters_write(struct counters *counters, uint32_t index, uint64_t ts)
{
	for (uint32_t i = 0; i < counters->kind_count; i++) {
		struct counter *counter = &counters->cpus[index].counters[i];
		const struct perf_reading *from = &counter->written, *to = &counter->latest;
		const uint64_t enabled_ns = to->enabled_ns - from->enabled_ns;
		const uint64_t running_ns = to->running_ns - from->running_ns;
		struct perf_counter_record record = { .count = to->count - from->count,
						      .interval_ns = ts - counter->written_ns };
		struct own_payload payload;

		/* One that had no turn on the hardware is estimated from its next. */
		if (!running_ns || ts <= counter->written_ns)
			continue;
		if (running_ns < enabled_ns)
			record.count = (uint64_t)((double)record.count * (double)enabled_ns /
						  (double)running_ns);
		own_payload_init(&payload, &ringtap_events[RINGTAP_PERF_COUNTER], &record);
		own_payload_attach_string(&payload, offsetof(struct perf_counter_record, name),
					  counters->kinds[i].name);
		event_writer_add_own(counters->output->writers[index], ts, &payload);
		counter->written = counter->latest;
		counter->written_ns = ts;
	}
}

void counters_tend(struct counters *counters)
{
	const struct source_context *context = counters->context;
	const uint64_t since_ns = TAKE_VALUE(counters->tended_ns, trace_clock_now(&context->clock));
	struct error err;

	for (uint32_t cpu = 0; cpu < context->store->cpus; cpu++) {
		const int opened = open_cpu(counters, cpu, &err);

		if (opened < 0)
			ledger_put_gap(context->store, GAP_OF_COUNTERS, err.message, since_ns,
				       counters->tended_ns);
		else if (opened)
			sampler_output_note_return(counters->output, GAP_OF_COUNTERS, cpu, since_ns,
						   trace_clock_now(&context->clock));
	}
}
