/* Any trace file. It runs once with the seeds of each family of formats. */
#include "tests/fuzz/analysis/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise(data, size, choice_of(data, size));
	return 0;
}
