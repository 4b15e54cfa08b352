/* trace.dat 6: the parts in a fixed order, then a table of CPUs for each buffer. */
#include "analysis/read/bytes/record.h"
#include "analysis/read/dat/file.h"

struct instance {
	uint64_t offset;
	const char *name;
};

static void read_options(struct dat_part *part, GArray *instances)
{
	struct dat_file *file = part->file;
	uint16_t id;

	while ((id = dat_number(part, 2)) != 0 && dat_count_option(file)) {
		const struct span data = dat_block(part, dat_number(part, 4));

		if (id != TRACEDAT_BUFFER) {
			dat_apply_option(file, id, data);
		} else if (data.length > 8) {
			struct instance instance = { record_load(data.data, 8,
								 file->header->layout.swapped),
						     data.data + 8 };

			g_array_append_val(instances, instance);
		}
	}
}

static void read_cpu_table(struct dat_part *part, uint32_t buffer, uint32_t cpus)
{
	struct dat_file *file = part->file;

	for (uint32_t cpu = 0; cpu < cpus && !file->failed; cpu++) {
		const uint64_t offset = dat_number(part, 8), size = dat_number(part, 8);

		dat_add_pages(file, (struct dat_pages){ dat_locate(file, offset, size), buffer, cpu,
							file->header->layout.size });
	}
}

/* Old files leave the TRACECLOCK option empty, and have the clock only here. */
static void read_clock(struct dat_part *part)
{
	uint64_t size = part->rest.size >= 8 ? dat_number(part, 8) : 0;
	struct span text = dat_block(part, size <= MIN(part->rest.size, KIB) ? size : 0);

	if (strchr(text.data, '['))
		dat_set_clock(part->file, text);
}

static void read_instance(struct dat_file *file, const struct instance *instance, uint32_t cpus)
{
	struct dat_part part = { file, extent_from(file->extent, instance->offset) };

	if (!*instance->name)
		return;
	if (part.rest.size < sizeof("flyrecord") + 16 * (uint64_t)cpus)
		dat_warn_truncated(file);
	else if (strcmp(dat_string(&part), "flyrecord") == 0)
		read_cpu_table(&part, dat_add_buffer(file, instance->name), cpus);
	else
		trace_warn(file->trace, "its buffer '%s' is damaged", instance->name);
}

void dat_read_version6(struct dat_part *part)
{
	g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct instance));
	struct dat_file *file = part->file;
	const char *label;
	uint32_t cpus;

	dat_read_headers(part);
	dat_read_ftrace_formats(part);
	dat_read_event_formats(part);
	dat_read_kallsyms(part);
	dat_read_printk_formats(part);
	dat_read_cmdlines(part);
	cpus = dat_number(part, 4);
	dat_set_cpu_count(file, cpus);

	label = dat_string(part);
	if (strcmp(label, "options  ") == 0) {
		read_options(part, instances);
		label = dat_string(part);
	}
	if (strcmp(label, "latency  ") == 0)
		dat_fail(file,
			 "it holds a latency tracer's report, not events; use trace-cmd report");
	if (strcmp(label, "flyrecord") != 0)
		dat_fail(file, "its header is damaged: flyrecord is missing");
	read_cpu_table(part, 0, cpus);
	read_clock(part);
	for (guint i = 0; i < instances->len && !file->failed; i++)
		read_instance(file, &g_array_index(instances, struct instance, i), cpus);
}
