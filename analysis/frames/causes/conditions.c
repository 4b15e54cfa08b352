#include "analysis/frames/causes/conditions.h"

#include "analysis/model/sorted.h"
#include "analysis/read/trace.h"
#include "common/util/units.h"

/* Hardware takes a vblank's interrupt within microseconds, and an emulator within a millisecond. */
#define PROMPT_INTERRUPT_NS (100 * NS_PER_US)
#define LATE_INTERRUPT_NS (3 * NS_PER_MS)

enum {
	MOST_NESTED = 256 /* interruptions that a longer one can still swallow */
};

struct conditions {
	struct trace *trace;
	struct model *model;
	struct shelf *shelf;
	uint64_t event_ns;
	struct interval silence; /* the latest long time without events */
	struct vblank vblank;    /* the latest precise one of the first display to have any */
	GHashTable *tables[CONDITION_COUNT];
	bool known[CONDITION_COUNT];
	GHashTable *latest_interruptions; /* by CPU, a GArray of those that are on no tape yet */
	GHashTable *open_sites;           /* thread to the struct sleep_site of its sleep */
	GStringChunk *strings;
	uint32_t gpu_unit;
	const char *gpu_device; /* of devfreq, if that gives the GPU's clock */
};

struct tape *conditions_of(const struct conditions *conditions, enum condition which, uint32_t id)
{
	return conditions->known[which]
		       ? g_hash_table_lookup(conditions->tables[which], GUINT_TO_POINTER(id))
		       : NULL;
}

bool conditions_known(const struct conditions *conditions, enum condition which)
{
	return conditions->known[which];
}

const struct trace_info *conditions_machine(const struct conditions *conditions)
{
	return trace_info(conditions->trace);
}

static struct tape *tape_for(struct conditions *conditions, enum condition which, uint32_t id,
			     size_t item_size)
{
	struct tape *tape = conditions_of(conditions, which, id);

	if (!tape) {
		tape = tape_new(conditions->shelf, item_size);
		g_hash_table_insert(conditions->tables[which], GUINT_TO_POINTER(id), tape);
	}
	conditions->known[which] = true;
	return tape;
}

#define APPEND(owner, which, id, item)                                                             \
	({                                                                                         \
		struct tape *tape_ = tape_for(owner, which, id, sizeof(*(item)));                  \
                                                                                                   \
		TAPE_ADD(((struct conditions *)(owner))->shelf, &tape_, item);                     \
	})

static const char *keep(struct conditions *conditions, const char *text)
{
	return g_string_chunk_insert_const(conditions->strings, text);
}

static void on_cpu_frequency(void *context, const struct frequency *frequency)
{
	if (!frequency->polled)
		APPEND(context, CPU_CLOCKS, frequency->unit, frequency);
}

static void on_limit(void *context, const struct frequency *limit)
{
	APPEND(context, CPU_LIMITS, limit->unit, limit);
}

static void on_capacity(void *context, const struct cpu_capacity *capacity)
{
	APPEND(context, CPU_CAPACITIES, capacity->cpu, capacity);
}

static void on_theft(void *context, const struct theft *theft)
{
	APPEND(context, CPU_THEFTS, theft->cpu, theft);
}

/* Jobs do not say on which GPU they ran, so the first to report its clock stands for all. */
static void on_gpu_frequency(void *context, const struct frequency *frequency)
{
	struct conditions *conditions = context;

	if (!conditions->known[GPU_CLOCKS])
		conditions->gpu_unit = frequency->unit;
	if (!conditions->gpu_device && conditions->gpu_unit == frequency->unit)
		APPEND(context, GPU_CLOCKS, 0, frequency);
}

/* A device tree's node is named ADDRESS.KIND. Buses and their monitors scale by devfreq too. */
static bool is_gpu_device(const char *name)
{
	static const char *const kinds[] = { "gpu", "mali", "kgsl-3d0", "g3d", "mfgsys", "v3d" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (g_str_has_suffix(name, kinds[i]))
			return true;
	return false;
}

static void on_counter(void *context, const struct counter *counter)
{
	struct conditions *conditions = context;

	if (counter->origin != ORIGIN_EVENT || !(counter->value >= 0))
		return;
	if (strcmp(counter->category, "thermal") == 0 &&
	    g_str_has_suffix(counter->name, " cooling")) {
		g_autofree char *device =
			g_strndup(counter->name, strlen(counter->name) - strlen(" cooling"));
		const struct cooling cooling = { counter->ts_ns, keep(conditions, device),
						 MIN(counter->value, UINT32_MAX) };

		APPEND(conditions, COOLINGS, 0, &cooling);
	} else if (strcmp(counter->category, "frequency") == 0 && is_gpu_device(counter->name)) {
		const struct frequency frequency = { counter->ts_ns, .khz = counter->value };

		if (!conditions->known[GPU_CLOCKS])
			conditions->gpu_device = keep(conditions, counter->name);
		if (conditions->gpu_device == keep(conditions, counter->name))
			APPEND(conditions, GPU_CLOCKS, 0, &frequency);
	}
}

static void settle_interruptions(struct conditions *conditions, GArray *latest, guint count)
{
	for (guint i = 0; i < count; i++) {
		const struct interruption *one = &g_array_index(latest, struct interruption, i);

		APPEND(conditions, CPU_INTERRUPTIONS, one->cpu, one);
	}
	g_array_remove_range(latest, 0, count);
}

static void add_interruption(struct conditions *conditions, struct interruption interruption)
{
	void *const cpu = GUINT_TO_POINTER(interruption.cpu);
	GArray *earlier = g_hash_table_lookup(conditions->latest_interruptions, cpu);

	if (!earlier) {
		earlier = NEW_ARRAY(struct interruption);
		g_hash_table_insert(conditions->latest_interruptions, cpu, earlier);
	}

	const bool any_settled = conditions_of(conditions, CPU_INTERRUPTIONS, interruption.cpu);

	while (earlier->len) {
		const struct interruption *last =
			&g_array_index(earlier, struct interruption, earlier->len - 1);

		/* A handler explains an absence, while one handler swallows another. */
		if (last->start_ns < interruption.start_ns ||
		    interruption.kind == INTERRUPTION_ABSENCE ||
		    (any_settled && earlier->len == 1)) {
			interruption.start_ns = MAX(interruption.start_ns, last->end_ns);
			break;
		}
		g_array_set_size(earlier, earlier->len - 1);
	}
	interruption.name = keep(conditions, interruption.name);
	if (interruption.end_ns > interruption.start_ns)
		g_array_append_val(earlier, interruption);
	if (earlier->len > 2 * MOST_NESTED)
		settle_interruptions(conditions, earlier, MOST_NESTED);
}

static void on_interruption(void *context, const struct interruption *interruption)
{
	add_interruption(context, *interruption);
}

void conditions_feed(struct conditions *conditions, const struct event *event)
{
	if (conditions->event_ns && event->ts_ns - conditions->event_ns >= LATE_INTERRUPT_NS)
		conditions->silence = (struct interval){ conditions->event_ns, event->ts_ns };
	conditions->event_ns = event->ts_ns;
}

/*
 * Vblanks came, then nothing at all happened, and the first thing after that is a vblank that is
 * late and has skipped some. One that was merely switched off would have needed a thread first.
 */
static void look_for_standstill(struct conditions *conditions, const struct vblank *vblank)
{
	const struct vblank earlier = TAKE_VALUE(conditions->vblank, *vblank);
	const uint32_t refreshes = vblank->sequence - earlier.sequence;
	const struct interval silence = conditions->silence;

	if (!earlier.precise || !refreshes)
		return;

	const uint64_t due_ns = earlier.ts_ns + minus(vblank->ts_ns, earlier.ts_ns) / refreshes;
	const struct interruption standstill = { MAX(due_ns, silence.start_ns), silence.end_ns,
						 model_event(conditions->model)->cpu,
						 INTERRUPTION_ABSENCE, "vblank" };

	if (silence.start_ns < due_ns + NS_PER_MS && silence.end_ns > due_ns + LATE_INTERRUPT_NS &&
	    silence.end_ns + LATE_INTERRUPT_NS > conditions->event_ns &&
	    conditions->event_ns > vblank->ts_ns + PROMPT_INTERRUPT_NS)
		APPEND(conditions, STANDSTILLS, 0, &standstill);
}

static void on_vblank(void *context, const struct vblank *vblank)
{
	struct conditions *conditions = context;
	const struct event *event = model_event(conditions->model);

	/* The silence that this very event ends counts. */
	conditions_feed(conditions, event);
	if (vblank->precise &&
	    (!conditions->vblank.precise || vblank->crtc == conditions->vblank.crtc))
		look_for_standstill(conditions, vblank);
	if (vblank->precise && (event->flags & EVENT_HARDIRQ) &&
	    minus(event->ts_ns, vblank->ts_ns) >= LATE_INTERRUPT_NS)
		add_interruption(context,
				 (struct interruption){ vblank->ts_ns, event->ts_ns, event->cpu,
							INTERRUPTION_ABSENCE, "vblank" });
}

static void on_reclaim(void *context, const struct reclaim *reclaim)
{
	APPEND(context, THREAD_RECLAIMS, reclaim->thread->tid, reclaim);
}

static void on_binder_call(void *context, const struct binder_call *call)
{
	APPEND(context, THREAD_CALLS, call->thread->tid, call);
}

static void on_stop(void *context, const struct stop *stop)
{
	struct stop kept = *stop;

	kept.name = keep(context, stop->name);
	APPEND(context, STOPS, 0, &kept);
}

static void on_throttling(void *context, const struct throttling *throttling)
{
	struct throttling kept = *throttling;
	g_autofree char *pids = g_strconcat(" ", throttling->pids, " ", NULL);

	kept.cgroup = keep(context, kept.cgroup);
	kept.pids = keep(context, pids);
	APPEND(context, THROTTLINGS, 0, &kept);
}

static void on_sleep_site(void *context, const struct sleep_site *site)
{
	struct conditions *conditions = context;

	conditions->known[THREAD_SITES] = true;
	g_hash_table_insert(conditions->open_sites, (void *)site->thread,
			    g_memdup2(site, sizeof(*site)));
}

/* Leaves out what a compiler adds to a name, as in "f.isra.0", and a module's " [name]". */
static void append_function(GString *text, const char *name)
{
	if (name && *name)
		g_string_append_printf(text, "%.*s ", (int)strcspn(name, ". \t"), name);
}

static void on_state_span(void *context, const struct state_span *span)
{
	struct conditions *conditions = context;
	g_autofree struct sleep_site *site = NULL;

	if ((span->state != THREAD_BLOCKED && span->state != THREAD_IO_WAIT) ||
	    !g_hash_table_steal_extended(conditions->open_sites, span->thread, NULL,
					 (void **)&site))
		return;

	g_autoptr(GString) text = g_string_new(" ");

	append_function(text, site->function);
	for (size_t i = 0; i < site->depth; i++)
		append_function(text,
				trace_kernel_symbol(conditions->trace, site->addresses[i], NULL));

	const struct named_site named = { span->start_ns, keep(conditions, text->str),
					  site->depth > 1 };

	if (text->len > 1)
		APPEND(conditions, THREAD_SITES, span->thread->tid, &named);
}

struct conditions *conditions_new(struct trace *trace, struct model *model, struct shelf *shelf)
{
	struct conditions *conditions = g_new(struct conditions, 1);

	*conditions = (struct conditions){
		.trace = trace,
		.model = model,
		.shelf = shelf,
		.latest_interruptions =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.open_sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.strings = g_string_chunk_new(1024),
	};
	for (size_t i = 0; i < CONDITION_COUNT; i++)
		conditions->tables[i] = g_hash_table_new(NULL, NULL);
	model_add_sink(model, &(struct model_sink){ .context = conditions,
						    .state_span = on_state_span,
						    .cpu_frequency = on_cpu_frequency,
						    .cpu_frequency_limit = on_limit,
						    .cpu_capacity = on_capacity,
						    .gpu_frequency = on_gpu_frequency,
						    .counter = on_counter,
						    .vblank = on_vblank,
						    .interruption = on_interruption,
						    .theft = on_theft,
						    .reclaim = on_reclaim,
						    .sleep_site = on_sleep_site,
						    .stop = on_stop,
						    .throttling = on_throttling,
						    .binder_call = on_binder_call });
	return conditions;
}

static void settle_all(UNUSED void *cpu, void *latest, void *conditions)
{
	settle_interruptions(conditions, latest, ((GArray *)latest)->len);
}

void conditions_finish(struct conditions *conditions)
{
	g_hash_table_foreach(conditions->latest_interruptions, settle_all, conditions);
}

void conditions_free(struct conditions *conditions)
{
	model_remove_sink(conditions->model, conditions);
	for (size_t i = 0; i < CONDITION_COUNT; i++)
		g_hash_table_unref(conditions->tables[i]);
	g_hash_table_unref(conditions->latest_interruptions);
	g_hash_table_unref(conditions->open_sites);
	g_string_chunk_free(conditions->strings);
	g_free(conditions);
}
