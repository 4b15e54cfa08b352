/* What the small client looks into as it passes: a trace.dat, its names, and Perfetto's output. */
#include "client/record/perfetto/inspect.h"
#include "client/symbols/scan.h"
#include "common/symbols/names.h"
#include "tests/fuzz/fuzz.h"

static volatile size_t seen;

static void see_boot_id(UNUSED void *context, const char *boot_id)
{
	seen = strlen(boot_id);
}

static void see_mapping(UNUSED void *context, uint32_t id, UNUSED const struct mapped_file *file)
{
	seen = id;
}

static void see_sample(UNUSED void *context, UNUSED const struct user_stack *stack)
{
}

static void see_build_id(UNUSED void *context, UNUSED uint32_t id, const char *build_id)
{
	seen = strlen(build_id);
}

static void see_function(UNUSED void *context, UNUSED uint32_t id, UNUSED enum name_kind kind,
			 const struct symbol *symbol)
{
	seen = strlen(symbol->name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct scan_visitor visitor = { NULL, see_boot_id, see_mapping, see_sample };
	const struct span bytes = { (const char *)data, size };
	CLEANUP(inspection_deinit) struct inspection inspection = { 0 };
	struct pftrace_reader at_once = { 0 };
	struct error err;
	struct scan *scan = scan_new(&visitor);

	for (struct fuzz_input input = { data, size }; input.size;) {
		const struct fuzz_input piece = fuzz_take(&input, 1 + size % 1500);

		scan_feed(scan, piece.data, piece.size);
		REQUIRE(inspection_feed(&inspection, piece.data, piece.size, &err) == 0);
	}
	scan_free(scan);
	if (size >= NAMES_LAST_LINE_BYTES) {
		const char *end = (const char *)data + size;
		const uint64_t length = names_size(end - NAMES_LAST_LINE_BYTES, size);

		names_parse((struct span){ end - length, length },
			    &(struct names_visitor){ NULL, see_build_id, see_function });
	}
	service_has_data_source(bytes, "track_event");
	service_has_session(bytes, "ringtap");
	for (struct span rest = bytes, packet; pftrace_next(&at_once, &rest, &packet);)
		continue;
	REQUIRE(inspection.reader.size == at_once.size);
	return 0;
}
