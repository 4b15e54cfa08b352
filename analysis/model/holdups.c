/* Interrupts, reclaim, stop signals, quotas, and the places at which threads sleep. */
#include "analysis/model/holdups.h"

#include "analysis/model/internal.h"

struct open_interruption {
	uint64_t start_ns; /* 0 if none is open */
	int32_t tid;
	struct name name;
};

struct cpu_interruptions {
	struct open_interruption open[INTERRUPTION_SOFT + 1];
};

struct holdups {
	GArray *cpus;         /* struct cpu_interruptions */
	GHashTable *reclaims; /* thread to its open struct reclaim */
};

struct holdups *holdups_new(void)
{
	struct holdups *holdups = g_new(struct holdups, 1);

	holdups->cpus = g_array_new(false, true, sizeof(struct cpu_interruptions));
	holdups->reclaims = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return holdups;
}

void holdups_free(struct holdups *holdups)
{
	g_array_unref(holdups->cpus);
	g_hash_table_unref(holdups->reclaims);
	g_free(holdups);
}

static const struct thread *own_thread(struct model *model, const struct input *in)
{
	return &model_thread(model, in->event->tid)->thread;
}

static struct open_interruption *interruption_of(struct model *model, const struct input *in)
{
	GArray *cpus = model->holdups->cpus;

	if (in->event->cpu >= cpus->len)
		g_array_set_size(cpus, in->event->cpu + 1);
	return &g_array_index(cpus, struct cpu_interruptions, in->event->cpu).open[in->variant];
}

static struct name vector_name(uint64_t vector)
{
	static const char *const names[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return name_format("%s", vector < ARRAY_SIZE(names) ? names[vector] : "unknown");
}

static void on_interrupt_entry(struct model *model, const struct input *in)
{
	*interruption_of(model, in) =
		(struct open_interruption){ model->now_ns, in->event->tid,
					    in->variant == INTERRUPTION_SOFT
						    ? vector_name(input_uint(in, 0))
						    : input_name(in, 0) };
}

static void on_interrupt_exit(struct model *model, const struct input *in)
{
	struct open_interruption *open = interruption_of(model, in);
	const uint64_t start_ns = TAKE_VALUE(open->start_ns, 0);

	/* Under PREEMPT_RT a handler can be preempted, and then not all of that time was its. */
	if (start_ns && open->tid == in->event->tid &&
	    (!open->tid || sched_running_since(model_thread(model, open->tid), start_ns)))
		EMIT(model, interruption,
		     &(struct interruption){ start_ns, model->now_ns, in->event->cpu, in->variant,
					     open->name.text });
}

enum {
	DIRECT_RECLAIM,
	CGROUP_RECLAIM,
	COMPACTION,
};

static const char *const activities[] = {
	[DIRECT_RECLAIM] = "reclaiming memory",
	[CGROUP_RECLAIM] = "reclaiming memory at its cgroup's limit",
	[COMPACTION] = "compacting memory",
};

static void on_reclaim_begin(struct model *model, const struct input *in)
{
	const struct reclaim reclaim = { model->now_ns, 0, own_thread(model, in),
					 activities[in->variant] };

	g_hash_table_insert(model->holdups->reclaims, (void *)reclaim.thread,
			    g_memdup2(&reclaim, sizeof(reclaim)));
}

static gboolean end_reclaim(UNUSED void *thread, void *open, void *context)
{
	struct model *model = context;
	struct reclaim *reclaim = open;

	reclaim->end_ns = model->now_ns;
	EMIT(model, reclaim, reclaim);
	return true;
}

static void on_reclaim_end(struct model *model, const struct input *in)
{
	const struct thread *thread = own_thread(model, in);
	struct reclaim *reclaim = g_hash_table_lookup(model->holdups->reclaims, thread);

	if (reclaim && end_reclaim(NULL, reclaim, model))
		g_hash_table_remove(model->holdups->reclaims, thread);
}

void holdups_lose(struct model *model)
{
	g_array_set_size(model->holdups->cpus, 0);
	g_hash_table_remove_all(model->holdups->reclaims);
}

void holdups_finish(struct model *model)
{
	g_hash_table_foreach_remove(model->holdups->reclaims, end_reclaim, model);
}

enum {
	CALLER,
	SLEEPER,
	DEPTH = SLEEPER,
};

static void on_kernel_stack(struct model *model, const struct input *in)
{
	const size_t held = event_array_length(in->event, in->fields[CALLER]);
	struct sleep_site site = { .thread = own_thread(model, in) };

	if (!sched_is_blocked(model_thread(model, in->event->tid)))
		return;
	site.depth = MIN(MIN(held, input_uint(in, DEPTH) ?: held), SLEEP_SITE_DEPTH);
	for (size_t i = 0; i < site.depth; i++)
		site.addresses[i] = event_array_item(in->event, in->fields[CALLER], i);
	EMIT(model, sleep_site, &site);
}

/* Text gives the caller as "function+0x1c/0x40". */
static void on_blocked_reason(struct model *model, const struct input *in)
{
	struct sleep_site site = { .thread = &model_thread(model, input_int(in, SLEEPER))->thread };

	if (!input_has(in, CALLER))
		return;
	if (in->event->type->format.length) {
		site.addresses[site.depth++] = input_uint(in, CALLER);
	} else {
		event_copy_string(in->event, in->fields[CALLER], site.function,
				  sizeof(site.function));
		site.function[strcspn(site.function, "+ ")] = '\0';
	}
	EMIT(model, sleep_site, &site);
}

static const struct thread *sender_of(struct model *model, const struct input *in)
{
	return in->event->tid && !(in->event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ))
		       ? own_thread(model, in)
		       : NULL;
}

static void on_signal(struct model *model, const struct input *in)
{
	enum {
		FIRST_STOP_SIGNAL = 19 /* of the traced machine, so not from our own headers */
	};
	static const char *const names[] = { "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU" };
	const uint64_t index = input_uint(in, 0) - FIRST_STOP_SIGNAL;

	if (index >= ARRAY_SIZE(names))
		return;

	const struct stop stop = { model->now_ns, STOP_SIGNAL, sender_of(model, in),
				   &model_thread(model, input_int(in, 1))->thread, names[index] };

	EMIT(model, stop, &stop);
}

static void on_freezer(struct model *model, const struct input *in)
{
	const struct name path = input_name(in, 0);
	const struct stop stop = { model->now_ns, in->variant, sender_of(model, in), NULL,
				   path.text };

	EMIT(model, stop, &stop);
}

static void on_throttling(struct model *model, const struct input *in)
{
	const struct span text = input_string(in, 5);
	g_autofree char *pids = g_strndup(text.data, text.length);
	const struct name cgroup = input_name(in, 4);
	const int64_t offset_ns = model->info->offset_ns;

	EMIT(model, throttling,
	     &(struct throttling){ input_uint(in, 0) + offset_ns, input_uint(in, 1) + offset_ns,
				   input_uint(in, 2), input_uint(in, 3), cgroup.text, pids });
}

static void on_theft(struct model *model, const struct input *in)
{
	EMIT(model, theft,
	     &(struct theft){ input_uint(in, 0) + model->info->offset_ns, model->now_ns,
			      input_uint(in, 1), input_uint(in, 2) });
}

static void on_capacity(struct model *model, const struct input *in)
{
	EMIT(model, cpu_capacity, &(struct cpu_capacity){ input_uint(in, 0), input_uint(in, 1) });
}

static void on_frequency_limit(struct model *model, const struct input *in)
{
	EMIT(model, cpu_frequency_limit,
	     &(struct frequency){ model->now_ns, input_uint(in, 0), .khz = input_uint(in, 1) });
}

static void on_binder_transaction(struct model *model, const struct input *in)
{
	enum {
		ONE_WAY = 0x01
	};

	if (!input_uint(in, 0) && !(input_uint(in, 1) & ONE_WAY))
		EMIT(model, binder_call,
		     &(struct binder_call){ model->now_ns, own_thread(model, in), input_int(in, 2),
					    input_uint(in, 3) });
}

const struct handler holdup_handlers[] = {
	{ "irq_handler_entry", on_interrupt_entry, .fields = { "name" }, INTERRUPTION_HARD },
	{ "irq_handler_exit", on_interrupt_exit, .variant = INTERRUPTION_HARD },
	{ "softirq_entry", on_interrupt_entry, .fields = { "vec" }, INTERRUPTION_SOFT },
	{ "softirq_exit", on_interrupt_exit, .variant = INTERRUPTION_SOFT },
	{ "mm_vmscan_direct_reclaim_begin", on_reclaim_begin, .variant = DIRECT_RECLAIM },
	{ "mm_vmscan_memcg_reclaim_begin", on_reclaim_begin, .variant = CGROUP_RECLAIM },
	{ "mm_compaction_begin", on_reclaim_begin, .variant = COMPACTION },
	{ "mm_vmscan_direct_reclaim_end", .handle = on_reclaim_end },
	{ "mm_vmscan_memcg_reclaim_end", .handle = on_reclaim_end },
	{ "mm_compaction_end", .handle = on_reclaim_end },
	{ "kernel_stack", on_kernel_stack, .fields = { "caller", "size" } },
	{ "sched_blocked_reason", on_blocked_reason, .fields = { "caller", "pid" } },
	{ "signal_generate", on_signal, .fields = { "sig", "pid" } },
	{ "cgroup_freeze", on_freezer, .fields = { "path" }, STOP_FREEZE },
	{ "cgroup_unfreeze", on_freezer, .fields = { "path" }, STOP_THAW },
	{ "cpu_frequency_limits", on_frequency_limit, .fields = { "cpu_id", "max_freq" } },
	{ "binder_transaction", on_binder_transaction,
	  .fields = { "reply", "flags", "to_proc|dest_proc", "code" } },
	{ RINGTAP_FULL_NAME(RINGTAP_THROTTLING), on_throttling,
	  .fields = { "start_ns", "end_ns", "quota_us", "period_us", "cgroup", "pids" } },
	{ RINGTAP_FULL_NAME(RINGTAP_CPU_STEAL), on_theft,
	  .fields = { "start_ns", "stolen_ns", "cpu_id" } },
	{ RINGTAP_FULL_NAME(RINGTAP_CPU_CAPACITY), on_capacity,
	  .fields = { "cpu_id", "capacity" } },
	{},
};
