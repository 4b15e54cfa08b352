#include "analysis/export/html/tables.h"

#include <errno.h>
#include <glib.h>
#include <zlib.h>

enum {
	BLOCK_ROWS = 1 << 16,
	BLOCK_TEXT_BYTES = 1 << 20,
	MAX_VARINT_BYTES = 10,
	/* Higher levels take several times as long, for a few percent. */
	DEFLATE_LEVEL = 2,
};

#define SPAN "start:time end:offset "
#define ARGS " firstArg:int argCount:int"

static const struct {
	const char *name, *columns;
} schema[TABLE_COUNT] = {
	[TABLE_ARGS] = { "args", "key:int value:int" },
	[TABLE_THREADS] = { "threads", "tid:int pid:int name:int process:int processName:int" },
	[TABLE_RUNS] = { "runs", SPAN "cpu:int thread:int priority:int endState:int" },
	[TABLE_FILTERED] = { "filtered", SPAN "cpu:int" },
	[TABLE_IDLES] = { "idles", SPAN "cpu:int state:int" },
	[TABLE_STATES] = { "states",
			   SPAN "thread:int state:int cpu:int other:int byInterrupt:int" },
	[TABLE_SLICES] = { "slices", SPAN "kind:int thread:int category:int name:int track:int "
					  "unfinished:int" ARGS },
	[TABLE_SERIES] = { "series", "group:int thread:int cpu:int name:int unit:int" },
	[TABLE_POINTS] = { "points", "start:time series:int value:real" },
	[TABLE_VBLANKS] = { "vblanks", "start:time crtc:int sequence:int precise:int" },
	[TABLE_FLIPS] = { "flips", "start:time crtc:int sequence:int event:int" },
	[TABLE_FENCE_WAITS] = { "fenceWaits",
				SPAN "thread:int fence:int timeline:int unfinished:int" },
	[TABLE_FENCE_SIGNALS] = { "fenceSignals", "start:time thread:int fence:int timeline:int" },
	[TABLE_JOBS] = { "jobs",
			 SPAN "submit:offset handover:offset measured:int ran:int driver:int "
			      "queue:int fence:int thread:int" },
	[TABLE_LOSSES] = { "losses", SPAN "cpu:int events:int source:int reason:int" },
	[TABLE_EVENTS] = { "events", "start:time cpu:int thread:int name:int text:int" },
	[TABLE_SAMPLES] = { "samples", "start:time cpu:int thread:int stack:int" },
	[TABLE_STACKS] = { "stacks", "caller:int name:int binary:int kernel:int" },
	[TABLE_FRAME_SERIES] = { "frameSeries",
				 "name:int usual:int rate:real displayed:int selected:int" ARGS },
	[TABLE_FRAMES] = { "frames",
			   SPAN "series:int number:int state:int missed:int cause:int "
				"evidence:int thread:int by:int deadline:offset pace:int delay:int "
				"freeze:int open:int rank:int finding:int firstStep:int "
				"stepCount:int" ARGS },
	[TABLE_STEPS] = { "steps", SPAN "kind:int cause:int paced:int blamed:int thread:int "
					"waker:int cpu:int queue:int fence:int" },
	[TABLE_FINDINGS] = { "findings",
			     "start:time kind:int delay:int frame:int text:int advice:int" ARGS },
	[TABLE_TRACE] = { "trace",
			  SPAN "coveredStart:offset coveredEnd:offset title:int startNs:int "
			       "events:int lost:int gaps:int" ARGS },
};

struct tables {
	FILE *out;
	uint64_t origin_ns;
	struct pending {
		GString *encodings; /* the first letter of each column's */
		GArray *cells;      /* int64_t, row after row, of the block to come */
		int64_t rows;       /* written or not */
	} tables[TABLE_COUNT];
	GString *texts; /* of the block to come */
	int64_t text_count, texts_written;
	GHashTable *names; /* text to its index + 1 */
	bool out_of_memory;
};

struct tables *tables_new(FILE *out, uint64_t origin_ns)
{
	struct tables *tables = g_new0(struct tables, 1);

	tables->out = out;
	tables->origin_ns = origin_ns;
	tables->texts = g_string_new(NULL);
	tables->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		struct pending *table = &tables->tables[i];

		table->cells = g_array_new(false, false, sizeof(int64_t));
		table->encodings = g_string_new(NULL);
		for (const char *at = schema[i].columns; (at = strchr(at, ':'));)
			g_string_append_c(table->encodings, *++at);
	}
	return tables;
}

void tables_free(struct tables *tables)
{
	if (!tables)
		return;
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		g_array_free(tables->tables[i].cells, true);
		g_string_free(tables->tables[i].encodings, true);
	}
	g_string_free(tables->texts, true);
	g_hash_table_destroy(tables->names);
	g_free(tables);
}

static void write_block(struct tables *tables, const char *name, const char *columns, size_t rows,
			const void *bytes, size_t size)
{
	uLongf packed_size = compressBound(size);
	g_autofree uint8_t *packed = g_malloc(packed_size);
	g_autofree char *text = NULL;

	if (compress2(packed, &packed_size, bytes, size, DEFLATE_LEVEL) != Z_OK) {
		tables->out_of_memory = true;
		return;
	}
	text = g_base64_encode(packed, packed_size);
	fprintf(tables->out,
		"<script type=\"application/octet-stream\" data-table=\"%s\" data-rows=\"%zu\" "
		"data-columns=\"%s\">%s</script>\n",
		name, rows, columns, text);
}

static uint8_t *put_int(uint8_t *at, uint64_t value)
{
	value = value << 1 ^ -(value >> 63);
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

static uint8_t *put_real(uint8_t *at, uint64_t bits)
{
	bits = GUINT64_TO_LE(bits);
	return mempcpy(at, &bits, sizeof(bits));
}

static void flush_table(struct tables *tables, enum table id)
{
	struct pending *table = &tables->tables[id];
	const uint64_t *cells = &g_array_index(table->cells, uint64_t, 0);
	size_t width = table->encodings->len, count = table->cells->len;
	g_autofree uint8_t *bytes = g_malloc(count * MAX_VARINT_BYTES);
	uint8_t *at = bytes;

	g_assert(width > 0);
	for (size_t column = 0; column < width; column++) {
		char encoding = table->encodings->str[column];

		for (size_t i = column; i < count; i += width) {
			if (encoding == 'r')
				at = put_real(at, cells[i]);
			else if (encoding == 't')
				at = put_int(at, cells[i] - (i < width ? tables->origin_ns
								       : cells[i - width]));
			else if (encoding == 'o')
				at = put_int(at, cells[i] - cells[i - column]);
			else
				at = put_int(at, cells[i]);
		}
	}
	write_block(tables, schema[id].name, schema[id].columns, count / width, bytes, at - bytes);
	g_array_set_size(table->cells, 0);
}

int64_t tables_add(struct tables *tables, enum table id, const int64_t *cells, size_t count)
{
	struct pending *table = &tables->tables[id];

	g_assert(count == table->encodings->len);
	g_array_append_vals(table->cells, cells, count);
	if (table->cells->len == BLOCK_ROWS * count)
		flush_table(tables, id);
	return table->rows++;
}

int64_t tables_row_count(const struct tables *tables, enum table table)
{
	return tables->tables[table].rows;
}

static void flush_texts(struct tables *tables)
{
	write_block(tables, "strings", "", tables->text_count - tables->texts_written,
		    tables->texts->str, tables->texts->len);
	tables->texts_written = tables->text_count;
	g_string_truncate(tables->texts, 0);
}

int64_t tables_text(struct tables *tables, const char *text, size_t length)
{
	if (tables->texts->len >= BLOCK_TEXT_BYTES)
		flush_texts(tables);
	g_string_append_len(tables->texts, text, strnlen(text, length));
	g_string_append_c(tables->texts, '\0');
	return tables->text_count++;
}

int64_t tables_name(struct tables *tables, const char *text)
{
	size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(tables->names, text));

	if (!known) {
		known = tables_text(tables, text, strlen(text)) + 1;
		g_hash_table_insert(tables->names, g_strdup(text), GSIZE_TO_POINTER(known));
	}
	return known - 1;
}

int64_t tables_namef(struct tables *tables, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return tables_name(tables, text);
}

void tables_add_arg(struct tables *tables, const char *key, const char *format, ...)
{
	g_autofree char *value = NULL;
	va_list arguments;

	va_start(arguments, format);
	value = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	TABLES_ADD(tables, TABLE_ARGS, tables_name(tables, key),
		   tables_text(tables, value, strlen(value)));
}

int tables_finish(struct tables *tables, struct error *err)
{
	flush_texts(tables);
	for (size_t i = 0; i < TABLE_COUNT; i++) {
		if (tables->tables[i].cells->len)
			flush_table(tables, i);
	}
	return tables->out_of_memory ? error_set(err, ENOMEM, "out of memory while compressing")
				     : 0;
}
