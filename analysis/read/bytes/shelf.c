#include "analysis/read/bytes/shelf.h"

#include <err.h>
#include <glib.h>

#include "analysis/read/bytes/spool.h"
#include "common/util/units.h"

enum {
	BOX_BYTES = SHELF_LARGEST_PUT, /* nothing lies across two boxes */
	BOXES_IN_MEMORY = 32,
	LOAN_BYTES = 256 << 10,
	MOST_LENT_BYTES = 16 << 20,
	SHARED_TEXTS = 4096,
	LONGEST_SHARED_TEXT = 256,
	TEXT_SIZE_BITS = 19,
};

struct adoptee {
	void *object;
	void (*release)(void *object);
};

struct shelf {
	GPtrArray *boxes; /* the first full ones; the others are in the spool */
	uint8_t *box;     /* the one that is being filled */
	uint64_t box_place;
	size_t filled;
	struct spool spool;
	bool has_failed;
	struct error failure;
	uint8_t *fetched;

	GPtrArray *loans, *holders;
	size_t loan_left, lent_bytes;
	void *scratch, **scratch_holder;
	size_t scratch_size;

	GArray *adoptees;
	GPtrArray *texts;         /* a handle below SHARED_TEXTS is an index */
	GHashTable *text_handles; /* to 1 more than that */
};

struct shelf *shelf_new(void)
{
	struct shelf *shelf = g_new(struct shelf, 1);

	*shelf = (struct shelf){
		.boxes = g_ptr_array_new_with_free_func(g_free),
		.box = g_malloc0(BOX_BYTES),
		.fetched = g_malloc(BOX_BYTES),
		.loans = g_ptr_array_new_with_free_func(g_free),
		.holders = g_ptr_array_new(),
		.adoptees = g_array_new(false, false, sizeof(struct adoptee)),
		.texts = g_ptr_array_new_with_free_func(g_free),
		.text_handles = g_hash_table_new(g_str_hash, g_str_equal),
	};
	return shelf;
}

void shelf_free(struct shelf *shelf)
{
	for (guint i = 0; i < shelf->adoptees->len; i++) {
		const struct adoptee *adoptee = &g_array_index(shelf->adoptees, struct adoptee, i);

		adoptee->release(adoptee->object);
	}
	g_array_unref(shelf->adoptees);
	g_hash_table_unref(shelf->text_handles);
	g_ptr_array_unref(shelf->texts);
	g_ptr_array_unref(shelf->holders);
	g_ptr_array_unref(shelf->loans);
	g_ptr_array_unref(shelf->boxes);
	spool_deinit(&shelf->spool);
	g_free(shelf->scratch);
	g_free(shelf->fetched);
	g_free(shelf->box);
	g_free(shelf);
}

void shelf_adopt(struct shelf *shelf, void *object, void (*release)(void *object))
{
	g_array_append_vals(shelf->adoptees, &(struct adoptee){ object, release }, 1);
}

static void close_box(struct shelf *shelf)
{
	struct extent written;

	if (shelf->boxes->len < BOXES_IN_MEMORY)
		g_ptr_array_add(shelf->boxes, TAKE_VALUE(shelf->box, g_malloc0(BOX_BYTES)));
	else if (!shelf->has_failed)
		shelf->has_failed =
			spool_write(&shelf->spool, shelf->box, BOX_BYTES, &shelf->failure) < 0 ||
			spool_extent(&shelf->spool, 0, &written, &shelf->failure) < 0;
	shelf->box_place += BOX_BYTES;
	shelf->filled = 0;
}

uint64_t shelf_put(struct shelf *shelf, const void *data, size_t size)
{
	if (size > BOX_BYTES - shelf->filled)
		close_box(shelf);
	memcpy(shelf->box + shelf->filled, data, size);
	shelf->filled += size;
	return shelf->box_place + shelf->filled - size;
}

int shelf_check(const struct shelf *shelf, struct error *err)
{
	if (!shelf->has_failed)
		return 0;
	*err = shelf->failure;
	return error_result(err);
}

const void *shelf_fetch(struct shelf *shelf, uint64_t place, size_t size)
{
	const uint64_t spooled_from = (uint64_t)BOXES_IN_MEMORY * BOX_BYTES;

	if (place >= shelf->box_place)
		return shelf->box + (place - shelf->box_place);
	if (place < spooled_from)
		return (uint8_t *)shelf->boxes->pdata[place / BOX_BYTES] + place % BOX_BYTES;

	const struct extent file = { fileno(shelf->spool.file), 0, shelf->spool.size };

	/* Like memory that fails, this leaves no way to go on. */
	if (extent_read(&file, place - spooled_from, shelf->fetched, size) != (ssize_t)size)
		err(EXIT_FAILURE, "reading a temporary file");
	return shelf->fetched;
}

void *shelf_lend(struct shelf *shelf, size_t size, void **holder)
{
	size = roundup(size, sizeof(uint64_t));
	if (size > shelf->loan_left) {
		shelf->loan_left = MAX(size, LOAN_BYTES);
		shelf->lent_bytes += shelf->loan_left;
		g_ptr_array_add(shelf->loans, g_malloc(shelf->loan_left));
	}
	shelf->loan_left -= size;

	void *memory = (char *)shelf->loans->pdata[shelf->loans->len - 1] + shelf->loan_left;

	if (holder) {
		g_ptr_array_add(shelf->holders, holder);
		*holder = memory;
	}
	return memory;
}

bool shelf_is_crowded(const struct shelf *shelf)
{
	return shelf->lent_bytes > MOST_LENT_BYTES;
}

void shelf_tidy(struct shelf *shelf)
{
	if (!shelf_is_crowded(shelf))
		return;
	for (guint i = 0; i < shelf->holders->len; i++)
		*(void **)shelf->holders->pdata[i] = NULL;
	g_ptr_array_set_size(shelf->holders, 0);
	g_ptr_array_set_size(shelf->loans, 0);
	shelf->loan_left = shelf->lent_bytes = 0;
}

void *shelf_scratch(struct shelf *shelf, size_t size, void **holder)
{
	if (shelf->scratch_holder)
		*shelf->scratch_holder = NULL;
	if (size > shelf->scratch_size)
		shelf->scratch = g_realloc(shelf->scratch, shelf->scratch_size = size);
	shelf->scratch_holder = holder;
	return *holder = shelf->scratch;
}

uint64_t shelf_put_text(struct shelf *shelf, const char *text)
{
	const size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(shelf->text_handles, text));

	if (known)
		return known - 1;

	const size_t size = strnlen(text, SHELF_LARGEST_PUT);

	if (size && (size > LONGEST_SHARED_TEXT || shelf->texts->len >= SHARED_TEXTS - 1))
		return (shelf_put(shelf, text, size) + 1) << TEXT_SIZE_BITS | size;
	g_ptr_array_add(shelf->texts, g_strdup(text));
	g_hash_table_insert(shelf->text_handles, shelf->texts->pdata[shelf->texts->len - 1],
			    GSIZE_TO_POINTER(shelf->texts->len));
	return shelf->texts->len - 1;
}

const char *shelf_text(struct shelf *shelf, uint64_t handle)
{
	if (handle < SHARED_TEXTS)
		return shelf->texts->pdata[handle];

	const size_t size = handle % (1 << TEXT_SIZE_BITS);
	char *text = shelf_lend(shelf, size + 1, NULL);

	*(char *)mempcpy(text, shelf_fetch(shelf, (handle >> TEXT_SIZE_BITS) - 1, size), size) =
		'\0';
	return text;
}
