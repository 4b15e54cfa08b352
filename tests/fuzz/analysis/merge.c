/* The Perfetto file that `convert --merge` joins with a trace. */
#include "analysis/export/export.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char text[] = "a-1 [000] 1.0: tracing_mark_write: B|1|frame\n"
				   "a-1 [000] 2.0: cpu_idle: state=1 cpu_id=0\n";
	CLEANUP(fuzz_file_deinit) struct fuzz_file ours = fuzz_file_new(text, strlen(text));
	CLEANUP(fuzz_file_deinit) struct fuzz_file other = fuzz_file_new(data, size);
	CLEANUP(trace_closep) struct trace *trace = NULL;
	CLEANUP(fclosep) FILE *out = fopen("/dev/null", "w");
	struct error err;

	REQUIRE(trace_open(ours.path, TRACE_USE_THREADS, &trace, &err) == 0);
	if (export_perfetto(trace, &(struct export_options){ .merge = other.path }, out, &err) < 0)
		REQUIRE(*err.message);
	return 0;
}
