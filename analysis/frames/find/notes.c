#include "analysis/frames/find/notes.h"

#include "analysis/read/event.h"
#include "common/util/json.h"

enum {
	MAX_NAMES = 4096, /* of each kind that are remembered; others are matched each time */
	MAX_ADAPTERS = 16,
	SUGGESTED_SLICES = 5,
};

/* What one name is to the adapters. */
struct meaning {
	size_t count; /* of its occurrences */
	const char *name;
	bool wanted;
	uint8_t signs[MAX_ADAPTERS]; /* for each adapter, 1 more than the sign's index, or 0 */
};

struct notebook {
	struct model *model;
	const char *slice;
	const struct adapter *const *adapters;
	GArray *notes[MAX_ADAPTERS];
	GHashTable *slices, *counters; /* name to struct meaning */
	GPtrArray *types;              /* struct meaning, by event_type.index */
	GStringChunk *names;
	GString *scratch;
	uint64_t order;
};

static void draft_slice(const GArray *notes, GPtrArray *drafts, UNUSED void *context)
{
	struct draft *draft = draft_of_signs(notes, drafts, 0, 0, "starts of the slice");

	if (draft)
		draft_merge_bursts(draft);
}

static void find_slice(GArray *notes, GPtrArray *drafts)
{
	for_each_process(notes, drafts, draft_slice, NULL);
}

/* Its one sign is the notebook's `slice`. */
static const struct adapter slice_adapter = { (const struct sign[]){ {} }, find_slice };
static const struct adapter *const slice_adapters[] = { &slice_adapter, NULL };

static bool matches(const char *pattern, const char *end, const char *name, size_t length)
{
	const char *star = memchr(pattern, '*', end - pattern);
	const size_t head = (star ?: end) - pattern, tail = star ? end - star - 1 : 0;

	return (star ? length >= head + tail : length == head) &&
	       memcmp(name, pattern, head) == 0 &&
	       memcmp(name + length - tail, end - tail, tail) == 0;
}

static bool sign_matches(const struct sign *sign, const char *name)
{
	const size_t length = strlen(name);

	if (sign->accepts)
		return sign->accepts(name);
	for (const char *pattern = sign->name, *end;; pattern = end + 1) {
		end = strchrnul(pattern, '|');
		if (matches(pattern, end, name, length))
			return true;
		if (!*end)
			return false;
	}
}

static struct meaning find_meaning(struct notebook *notebook, enum sign_kind kind, const char *name)
{
	struct meaning meaning = { 0 };

	for (size_t i = 0; notebook->adapters[i]; i++) {
		const struct sign *signs = notebook->adapters[i]->signs;

		for (uint8_t n = 0; signs[n].kind != SIGN_END && !meaning.signs[i]; n++)
			if (signs[n].kind == kind && sign_matches(&signs[n], name))
				meaning.signs[i] = n + 1;
		meaning.wanted |= meaning.signs[i] != 0;
	}
	if (meaning.wanted)
		meaning.name = g_string_chunk_insert_const(notebook->names, name);
	return meaning;
}

/* Chrome puts some arguments inside one named "data". */
static uint64_t argument_of(struct json_object *args, const char *name)
{
	struct json_object *data = json_object_object_get(args, "data");
	struct json_object *value =
		name ? json_object_object_get(args, name) ?: json_object_object_get(data, name)
		     : NULL;

	return value ? (uint64_t)json_object_get_int64(value) : NOTE_NO_VALUE;
}

static void take_note(struct notebook *notebook, enum sign_kind kind, const char *name,
		      struct note note, struct json_object *args)
{
	GHashTable *known = kind == SIGN_SLICE ? notebook->slices : notebook->counters;
	struct meaning *meaning = g_hash_table_lookup(known, name), unlisted;

	if (!meaning) {
		unlisted = find_meaning(notebook, kind, name);
		meaning = &unlisted;
		if (g_hash_table_size(known) < MAX_NAMES) {
			meaning = g_memdup2(&unlisted, sizeof(unlisted));
			g_hash_table_insert(known, g_strdup(name), meaning);
		}
	}
	meaning->count++;
	note.name = meaning->name;
	for (size_t i = 0; meaning->wanted && notebook->adapters[i]; i++) {
		if (!meaning->signs[i])
			continue;

		const struct sign *sign = &notebook->adapters[i]->signs[meaning->signs[i] - 1];
		struct note own = note;

		own.sign = meaning->signs[i] - 1;
		own.name = sign->label ?: note.name;
		for (size_t n = 0; sign->fields[0] && n < ARRAY_SIZE(own.values); n++)
			own.values[n] = argument_of(args, sign->fields[n]);
		g_array_append_val(notebook->notes[i], own);
	}
}

/* Android ends the names of its frame slices with the frame's number. */
static const char *without_number(GString *scratch, const char *name)
{
	const char *space = strrchr(name, ' ');

	if (!space || space == name || !space[1] || space[1 + strspn(space + 1, "-0123456789")])
		return name;
	g_string_truncate(scratch, 0);
	return g_string_append_len(scratch, name, space - name)->str;
}

static void on_slice(void *context, const struct slice *slice)
{
	struct notebook *notebook = context;
	const char *name = without_number(notebook->scratch, slice->name);
	struct note note = {
		.start_ns = slice->start_ns,
		/* An asynchronous slice may outlast many frames, and holds no thread. */
		.end_ns = slice->kind == SLICE_THREAD ? slice->end_ns : slice->start_ns,
		.order = slice->begin_order,
		.thread = slice->thread,
		.name = notebook->slice,
		.unfinished = slice->unfinished && slice->kind == SLICE_THREAD,
		.instant = slice->kind == SLICE_INSTANT,
		.values = { name == slice->name ? NOTE_NO_VALUE
						: strtoull(slice->name + strlen(name), NULL, 10) },
	};

	if (slice->kind == SLICE_ASYNC_INSTANT)
		return;
	if (notebook->slice &&
	    (strcmp(name, notebook->slice) == 0 || strcmp(slice->name, notebook->slice) == 0))
		g_array_append_val(notebook->notes[0], note);
	else
		take_note(notebook, SIGN_SLICE, name, note, slice->args);
}

static void on_counter(void *context, const struct counter *counter)
{
	struct notebook *notebook = context;

	take_note(notebook, SIGN_COUNTER, counter->name,
		  (struct note){ counter->ts_ns, counter->ts_ns, notebook->order,
				 .thread = counter->thread,
				 .values = { CLAMP(counter->value, 0, UINT32_MAX) } },
		  NULL);
}

static uint64_t value_of(const struct event *event, const char *name)
{
	const struct field *field = name ? event_type_field(event->type, name) : NULL;

	if (!field || !event_has(event, field))
		return NOTE_NO_VALUE;
	if (field->kind != FIELD_STRING)
		return event_uint(event, field);

	const struct span text = event_string(event, field);

	return memmem(text.data, text.length, "EOF", strlen("EOF")) ? NOTE_HAS_EOF : 0;
}

void notebook_feed(struct notebook *notebook, const struct event *event, uint64_t order)
{
	GPtrArray *types = notebook->types;
	const uint32_t index = event->type->index;

	notebook->order = order;
	if (index >= types->len)
		g_ptr_array_set_size(types, (int)index + 1);
	if (!types->pdata[index]) {
		const struct meaning found = find_meaning(notebook, SIGN_EVENT, event->type->name);

		types->pdata[index] = g_memdup2(&found, sizeof(found));
	}

	const struct meaning *meaning = types->pdata[index];

	for (size_t i = 0; meaning->wanted && notebook->adapters[i]; i++) {
		if (!meaning->signs[i])
			continue;

		const struct sign *sign = &notebook->adapters[i]->signs[meaning->signs[i] - 1];
		const struct note note = {
			.start_ns = event->ts_ns,
			.end_ns = event->ts_ns,
			.order = order,
			.thread = model_add_thread_at(notebook->model, event->tid, event->ts_ns),
			.name = meaning->name,
			.values = { value_of(event, sign->fields[0]),
				    value_of(event, sign->fields[1]),
				    value_of(event, sign->fields[2]) },
			.sign = meaning->signs[i] - 1,
		};

		g_array_append_val(notebook->notes[i], note);
	}
}

struct notebook *notebook_new(struct model *model, const char *slice)
{
	struct notebook *notebook = g_new(struct notebook, 1);

	*notebook = (struct notebook){
		.model = model,
		.slice = slice,
		.adapters = slice ? slice_adapters : adapters,
		.slices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.types = g_ptr_array_new_with_free_func(g_free),
		.names = g_string_chunk_new(1024),
		.scratch = g_string_new(NULL),
	};
	for (size_t i = 0; notebook->adapters[i]; i++) {
		g_assert(i < MAX_ADAPTERS);
		notebook->notes[i] = NEW_ARRAY(struct note);
	}
	model_add_sink(model, &(struct model_sink){ .context = notebook,
						    .slice = on_slice,
						    .counter = on_counter });
	return notebook;
}

void notebook_free(struct notebook *notebook)
{
	for (size_t i = 0; notebook->adapters[i]; i++)
		g_array_unref(notebook->notes[i]);
	g_hash_table_unref(notebook->slices);
	g_hash_table_unref(notebook->counters);
	g_ptr_array_unref(notebook->types);
	g_string_chunk_free(notebook->names);
	g_string_free(notebook->scratch, true);
	g_free(notebook);
}

static inline int compare_notes(const void *a, const void *b)
{
	const struct note *left = a, *right = b;

	return COMPARE(left->start_ns, right->start_ns) ?: COMPARE(left->order, right->order);
}

void notebook_draft(struct notebook *notebook, GPtrArray *drafts)
{
	for (size_t i = 0; notebook->adapters[i]; i++) {
		g_array_sort(notebook->notes[i], compare_notes);
		notebook->adapters[i]->find(notebook->notes[i], drafts);
		g_free(g_array_steal(notebook->notes[i], NULL));
	}
}

bool notebook_has_notes(const struct notebook *notebook)
{
	for (size_t i = 0; notebook->adapters[i]; i++)
		if (notebook->notes[i]->len)
			return true;
	return false;
}

static bool sounds_like_frame(const char *name)
{
	return strcasestr(name, "frame") || strcasestr(name, "swap") || strcasestr(name, "present");
}

static size_t count_of(GHashTable *slices, const char *name)
{
	return ((const struct meaning *)g_hash_table_lookup(slices, name))->count;
}

static int compare_names(const void *a, const void *b, void *slices)
{
	return COMPARE(sounds_like_frame(b), sounds_like_frame(a))
		       ?: COMPARE(count_of(slices, b), count_of(slices, a)) ?: strcmp(a, b);
}

char **notebook_suggest_slices(const struct notebook *notebook)
{
	g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(notebook->slices),
						       compare_names, notebook->slices);
	char **slices = g_new0(char *, SUGGESTED_SLICES + 1);
	size_t count = 0;

	for (GList *name = names; name && count < SUGGESTED_SLICES; name = name->next)
		if (count_of(notebook->slices, name->data) > 1)
			slices[count++] = g_strdup(name->data);
	return slices;
}
