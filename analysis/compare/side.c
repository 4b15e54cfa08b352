#include "analysis/compare/side.h"

#include <errno.h>

#include "analysis/model/model.h"
#include "analysis/model/sorted.h"
#include "analysis/read/trace.h"
#include "analysis/samples/samples.h"
#include "common/util/cli.h"

enum {
	MAX_NAMES = 100000 /* of one kind; further ones are not counted */
};

/* One trace, while it is walked. Names improve as it goes on, so they are taken at its end. */
struct run {
	struct side *side;
	GHashTable *by_thread, *by_function; /* to a double: ms, or samples */
};

static void add_to(GHashTable *table, void *key, double amount)
{
	double *sum = g_hash_table_lookup(table, key);

	if (!sum)
		g_hash_table_insert(table, key, sum = g_new0(double, 1));
	*sum += amount;
}

static void spend(struct side *side, enum spending kind, const char *name, double ms)
{
	GHashTable *table = side->spent[kind];
	double *sum = g_hash_table_lookup(table, name);

	if (sum) {
		*sum += ms;
	} else if (g_hash_table_size(table) < MAX_NAMES) {
		g_autofree char *valid = g_utf8_make_valid(name, -1);

		add_to(table, g_hash_table_contains(table, valid) ? valid : g_strdup(valid), ms);
	}
}

static void on_cpu_span(void *run, const struct cpu_span *span)
{
	if (span->thread->tid)
		add_to(((struct run *)run)->by_thread, (void *)span->thread,
		       in_ms(span->end_ns - span->start_ns));
}

/* A number at the end of a name tells frames apart, and not slices. */
static void on_slice(void *run, const struct slice *slice)
{
	size_t length = strlen(slice->name);
	char name[128];

	if (slice->kind != SLICE_THREAD || slice->unfinished)
		return;
	while (length > 1 &&
	       (g_ascii_isdigit(slice->name[length - 1]) || slice->name[length - 1] == ' '))
		length--;
	snprintf(name, sizeof(name), "%.*s", (int)length, slice->name);
	spend(((struct run *)run)->side, SPENT_IN_SLICES, name,
	      in_ms(slice->end_ns - slice->start_ns));
}

static void on_sample(void *run, const struct sample *sample)
{
	if (sample->tid)
		add_to(((struct run *)run)->by_function, (void *)sample->stack->function, 1);
}

static void name_spenders(const struct run *run, uint32_t hz)
{
	GHashTableIter each;
	void *key, *amount;

	for (g_hash_table_iter_init(&each, run->by_thread);
	     g_hash_table_iter_next(&each, &key, &amount);) {
		const struct thread *thread = key;
		const bool is_worker = g_str_has_prefix(thread->name, "kworker/");
		g_autofree char *name =
			is_worker || strcmp(thread->name, thread->process->name) == 0
				? g_strdup(is_worker ? "kworker" : thread->name)
				: g_strdup_printf("%s of %s", thread->name, thread->process->name);

		spend(run->side, SPENT_BY_THREADS, name, *(double *)amount);
	}
	for (g_hash_table_iter_init(&each, run->by_function);
	     hz && g_hash_table_iter_next(&each, &key, &amount);)
		spend(run->side, SPENT_IN_FUNCTIONS, ((const struct code_function *)key)->name,
		      *(double *)amount * 1000 / hz);
}

static void pacing_free(void *pointer)
{
	struct pacing *pacing = pointer;

	g_free(pacing->name);
	g_ptr_array_unref(pacing->times);
	g_ptr_array_unref(pacing->lates);
	g_free(pacing);
}

struct pacing *side_find(const struct side *side, const char *name)
{
	for (size_t i = 0; i < side->pacings->len; i++)
		if (strcmp(((struct pacing *)side->pacings->pdata[i])->name, name) == 0)
			return side->pacings->pdata[i];
	return NULL;
}

/* `seen` has the pacings to which this run has added. */
static void add_series(struct side *side, const struct frame_series *series, GHashTable *seen)
{
	g_autofree char *name = g_utf8_make_valid(series->name && *series->name ? series->name
						  : series->name                ? "unnamed"
										: series->title,
						  -1);
	struct pacing *pacing = side_find(side, name);

	if (!pacing) {
		pacing = g_new(struct pacing, 1);
		*pacing = (struct pacing){
			TAKE(name), g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
			.lates = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)
		};
		g_ptr_array_add(side->pacings, pacing);
	}
	if (g_hash_table_add(seen, pacing)) {
		g_ptr_array_add(pacing->times, NEW_ARRAY(double));
		g_ptr_array_add(pacing->lates, NEW_ARRAY(double));
	}
	for (const struct frame *frame = series->frames; frame < series->frames + series->count;
	     frame++) {
		if (frame->idle)
			continue;
		g_array_append_val(pacing->times->pdata[pacing->times->len - 1],
				   (double){ in_ms(frame_duration_ns(frame)) });
		g_array_append_val(pacing->lates->pdata[pacing->lates->len - 1],
				   (double){ frame->late * 100 });
		if (frame->why && frame->delay_ns)
			spend(side, SPENT_ON_CAUSES, frame_cause_name(frame->why->cause),
			      in_ms(frame->delay_ns));
	}
	pacing->frames += series->figures.intervals;
	pacing->freezes += series->figures.freezes;
	pacing->animates |= series->figures.animating > series->figures.intervals / 2;
}

static void add_report(struct side *side, const char *path, const struct frame_report *report)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autofree char *name = g_utf8_make_valid(path, -1);
	const char *doubt = !report->count    ? "has no frames"
			    : report->lost    ? "lost events"
			    : report->damaged ? "is damaged"
					      : NULL;

	for (size_t i = 0; i < frame_report_main_count(report); i++) {
		add_series(side, &report->series[i], seen);
		if (report->series[i].figures.undecided && !doubt)
			doubt = "has a gap that may be a freeze or idleness; --idle decides by "
				"length";
	}
	if (doubt)
		g_ptr_array_add(side->doubts, g_strdup_printf("%s %s", name, doubt));
	side->runs++;
}

static int add_trace(struct side *side, const char *path, const struct frame_options *options,
		     struct error *err)
{
	CLEANUP(trace_closep) struct trace *trace = NULL;

	if (trace_open(path, TRACE_USE_THREADS, &trace, err) < 0)
		return error_result(err);

	g_autoptr(GHashTable) by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) by_function = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct run run = { side, by_thread, by_function };
	CLEANUP(model_freep)
	struct model *model = model_new(trace, &(struct model_sink){ .context = &run,
								     .cpu_span = on_cpu_span,
								     .slice = on_slice });
	CLEANUP(samples_freep)
	struct samples *samples = samples_new(trace, options->symfs,
					      &(struct samples_sink){ &run, .sample = on_sample });
	CLEANUP(frame_walk_freep) struct frame_walk *walk = frame_walk_new(trace, model, options);
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	const struct event *event;
	int result;

	trace_rewind(trace);
	while ((result = trace_next(trace, &event, err)) > 0) {
		model_feed(model, event);
		samples_feed(samples, event);
		frame_walk_feed(walk, event);
	}
	model_finish(model);
	if (result < 0 || frame_walk_conclude(walk, &report, err) < 0)
		return error_result(err);
	name_spenders(&run, samples_summary(samples)->hz);
	add_report(side, path, report);
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Notes and logs lie beside the runs. Whatever has the name of a trace has to be one. */
static bool may_be_other_file(const char *path)
{
	return !strstr(basename(path), ".dat") && !g_str_has_suffix(path, "trace");
}

static int add_folder(struct side *side, const char *folder, const struct frame_options *options,
		      struct error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	const char *name;

	if (!listing)
		return error_errno(err, "cannot read the folder %s", folder);
	while ((name = g_dir_read_name(listing)))
		if (*name != '.')
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(paths, compare_paths);
	for (size_t i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];

		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
		    add_trace(side, path, options, err) == 0)
			continue;
		if (err->code != EINVAL || !may_be_other_file(path))
			return error_result(err);
		cli_warn("%s is left out, since it is not a trace", path);
	}
	return side->runs ? 0 : error_set(err, ENOENT, "the folder %s holds no trace", folder);
}

int side_load(struct side *side, const char *path, const struct frame_options *options,
	      struct error *err)
{
	*side = (struct side){ .pacings = g_ptr_array_new_with_free_func(pacing_free),
			       .doubts = g_ptr_array_new_with_free_func(g_free) };
	for (size_t kind = 0; kind < SPENDING_KINDS; kind++)
		side->spent[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return (g_file_test(path, G_FILE_TEST_IS_DIR) ? add_folder : add_trace)(side, path, options,
										err);
}

void side_deinit(struct side *side)
{
	g_clear_pointer(&side->pacings, g_ptr_array_unref);
	g_clear_pointer(&side->doubts, g_ptr_array_unref);
	for (size_t kind = 0; kind < SPENDING_KINDS; kind++)
		g_clear_pointer(&side->spent[kind], g_hash_table_unref);
}
