/* Whether a trigger can fire on this device: now, once a driver is loaded, or never. */
#pragma once

#include "common/options/trigger_spec.h"
#include "daemon/sources/source.h"

/* While a capture starts or gets new options. Never is an error, and later is a warning. */
int trigger_check_prospects(const struct source_context *context,
			    const struct trigger_spec *trigger, struct error *err);
