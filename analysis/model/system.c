/* The state of the machine: clocks, idle states, temperatures, and the daemon's statistics. */
#include "analysis/model/internal.h"

/* The totals of a CPU at its previous reading. */
struct cpu_totals {
	uint64_t ts_ns, busy_ns, all_ns;
};

struct system_stats {
	GHashTable *cpu_totals; /* by CPU */
};

struct system_stats *system_stats_new(void)
{
	struct system_stats *stats = g_new0(struct system_stats, 1);

	stats->cpu_totals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return stats;
}

void system_stats_free(struct system_stats *stats)
{
	g_hash_table_unref(stats->cpu_totals);
	g_free(stats);
}

static void emit_counter(struct model *model, const char *category, const char *name,
			 const char *unit, double value)
{
	EMIT(model, counter,
	     &(struct counter){ model->now_ns, NULL, category, name, unit, value, ORIGIN_EVENT });
}

enum {
	VALUE,
	SUBJECT, /* the number or name of what has that value */
};

static void on_cpu_frequency(struct model *model, const struct input *in)
{
	EMIT(model, cpu_frequency,
	     &(struct frequency){ model->now_ns, input_uint(in, SUBJECT), input_uint(in, VALUE),
				  .polled = in->variant });
}

/* The kernel's -1 for "no longer idle" is unsigned. */
static void on_cpu_idle(struct model *model, const struct input *in)
{
	EMIT(model, cpu_idle,
	     &(struct cpu_idle){ model->now_ns, input_uint(in, SUBJECT),
				 (int32_t)input_uint(in, VALUE) });
}

void on_gpu_frequency(struct model *model, const struct input *in)
{
	const uint64_t beyond_any_khz = 10000000;
	uint64_t khz = input_uint(in, VALUE);

	if (in->variant == IN_MHZ)
		khz *= 1000;
	else if (in->variant == IN_KHZ_OR_HZ && khz >= beyond_any_khz)
		khz /= 1000;
	EMIT(model, gpu_frequency,
	     &(struct frequency){ model->now_ns, input_uint(in, SUBJECT), .khz = khz });
}

static void on_temperature(struct model *model, const struct input *in)
{
	emit_counter(model, "thermal", input_name(in, SUBJECT).text, "°C",
		     input_int(in, VALUE) / 1000.0);
}

static void on_cooling(struct model *model, const struct input *in)
{
	emit_counter(model, "thermal", name_format("%s cooling", input_name(in, SUBJECT).text).text,
		     "", input_uint(in, VALUE));
}

static void on_device_frequency(struct model *model, const struct input *in)
{
	emit_counter(model, "frequency", input_name(in, SUBJECT).text, "kHz",
		     input_uint(in, VALUE) / 1000.0);
}

static void on_meminfo(struct model *model, const struct input *in)
{
	static const char *const names[] = { "MemTotal", "MemFree", "MemAvailable", "Buffers",
					     "Cached" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		emit_counter(model, "memory", names[i], "kB", input_uint(in, i));
}

static void on_vmstat(struct model *model, const struct input *in)
{
	emit_counter(model, "memory", input_name(in, SUBJECT).text, "pages", input_uint(in, VALUE));
}

static void on_forks(struct model *model, const struct input *in)
{
	emit_counter(model, "cpu", "forks", "", input_uint(in, VALUE));
}

enum {
	CPU,
	IDLE,
	IO_WAIT,
	FIRST_BUSY,
	LAST_BUSY = FIRST_BUSY + 4,
};

/* A counter holds from its time on, so each load is dated at the start of its interval. */
static void on_cpu_times(struct model *model, const struct input *in)
{
	const uint32_t cpu = input_uint(in, CPU);
	struct cpu_totals *before =
		g_hash_table_lookup(model->stats->cpu_totals, GUINT_TO_POINTER(cpu));
	struct cpu_totals now = { .ts_ns = model->now_ns };

	for (int field = FIRST_BUSY; field <= LAST_BUSY; field++)
		now.busy_ns += input_uint(in, field);
	now.all_ns = now.busy_ns + input_uint(in, IDLE) + input_uint(in, IO_WAIT);

	if (before && now.all_ns > before->all_ns && now.busy_ns >= before->busy_ns) {
		double share = (double)(now.busy_ns - before->busy_ns) /
			       (double)(now.all_ns - before->all_ns);
		const struct name name = name_format("CPU %u load", cpu);

		EMIT(model, counter,
		     &(struct counter){ before->ts_ns, NULL, "cpu", name.text, "%",
					100 * MIN(share, 1), ORIGIN_EVENT });
	}
	g_hash_table_insert(model->stats->cpu_totals, GUINT_TO_POINTER(cpu),
			    g_memdup2(&now, sizeof(now)));
}

const struct handler system_handlers[] = {
	{ "cpu_frequency", on_cpu_frequency, .fields = { "state", "cpu_id" } },
	{ "cpu_idle", on_cpu_idle, .fields = { "state", "cpu_id" } },
	{ "gpu_frequency", on_gpu_frequency, .fields = { "state|gpu_freq", "gpu_id" },
	  .variant = IN_KHZ },
	{ "devfreq_frequency", on_device_frequency, .fields = { "freq", "dev_name" } },
	{ "thermal_temperature", on_temperature, .fields = { "temp", "thermal_zone" } },
	{ "cdev_update", on_cooling, .fields = { "target", "type" } },
	{ RINGTAP_FULL_NAME(RINGTAP_CPU_FREQUENCY), on_cpu_frequency, .fields = { "khz", "cpu_id" },
	  .variant = true },
	{ RINGTAP_FULL_NAME(RINGTAP_MEMINFO), on_meminfo,
	  .fields = { "total_kb", "free_kb", "available_kb", "buffers_kb", "cached_kb" } },
	{ RINGTAP_FULL_NAME(RINGTAP_VMSTAT), on_vmstat, .fields = { "value", "name" } },
	{ RINGTAP_FULL_NAME(RINGTAP_FORKS), on_forks, .fields = { "count" } },
	{ RINGTAP_FULL_NAME(RINGTAP_CPU_TIMES), on_cpu_times,
	  .fields = { "cpu_id", "idle_ns", "iowait_ns", "user_ns", "nice_ns", "system_ns", "irq_ns",
		      "softirq_ns" } },
	{},
};
