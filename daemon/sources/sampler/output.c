#include "daemon/sources/sampler/output.h"

#include <errno.h>

#include "daemon/store/catalog.h"
#include "daemon/store/ledger.h"

int sampler_output_init(struct sampler_output *output, struct store *store, struct error *err)
{
	output->store = store;
	output->writers = calloc(store->cpus, sizeof(struct event_writer *));
	if (!output->writers)
		return error_set(err, ENOMEM, "out of memory for sampling");
	for (size_t i = RINGTAP_FIRST_SAMPLER_EVENT; i < RINGTAP_EVENT_COUNT; i++)
		if (catalog_add_own(store, &ringtap_events[i], err) < 0)
			return error_result(err);
	return sampler_output_add_cpus(output, err);
}

int sampler_output_add_cpus(struct sampler_output *output, struct error *err)
{
	char path[48];

	for (uint32_t cpu = 0; cpu < output->store->cpus; cpu++) {
		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
		if (output->writers[cpu] || (cpu > 0 && access(path, F_OK) < 0))
			continue;
		if (event_writer_new(output->store, BUFFER_SAMPLES, cpu, &output->writers[cpu],
				     err) < 0)
			return error_result(err);
	}
	return 0;
}

void sampler_output_flush(const struct sampler_output *output)
{
	for (uint32_t cpu = 0; cpu < output->store->cpus; cpu++)
		if (output->writers[cpu])
			event_writer_flush(output->writers[cpu]);
}

void sampler_output_deinit(struct sampler_output *output)
{
	for (uint32_t cpu = 0; output->writers && cpu < output->store->cpus; cpu++)
		event_writer_free(output->writers[cpu]);
	free(TAKE(output->writers));
}

void sampler_output_note_return(const struct sampler_output *output, const char *source,
				uint32_t cpu, uint64_t start_ns, uint64_t end_ns)
{
	char reason[40];

	snprintf(reason, sizeof(reason), "CPU %u came online", cpu);
	/* The ledger tells gaps apart by their start, which all CPUs may share. */
	ledger_put_gap(output->store, source, reason, start_ns - cpu, end_ns);
}
