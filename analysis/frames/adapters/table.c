#include "analysis/frames/adapters/adapter.h"

extern const struct adapter probes_adapter, named_adapter;

const struct adapter *const adapters[] = {
	&probes_adapter,
	&named_adapter,
	NULL,
};
