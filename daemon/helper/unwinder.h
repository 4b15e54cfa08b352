/* Finds the callers of samples, in a worker of the helper's. */
#pragma once

#include "daemon/helper/parcel.h"

/* OPERATION_UNWIND. */
int unwind_batch(const struct parcel *request, struct parcel *answer);
