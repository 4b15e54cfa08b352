/* The adapters of gpu/, which the build lists. */
#include "analysis/model/gpu_jobs.h"

#define FAMILY(name) extern const struct gpu_family name;
#include "gpu_families.inc"
#undef FAMILY

#define FAMILY(name) &(name),
const struct gpu_family *const gpu_families[] = {
#include "gpu_families.inc"
	NULL,
};
#undef FAMILY

#define FAMILY(name) &(name).text,
const struct text_driver *const text_drivers[] = {
#include "gpu_families.inc"
	NULL,
};
