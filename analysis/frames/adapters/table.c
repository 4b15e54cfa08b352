#include "analysis/frames/adapters/adapter.h"

extern const struct adapter android_adapter, frame_timeline_adapter, chrome_adapter,
	steamvr_adapter, gamescope_adapter, probes_adapter, named_adapter, kgsl_adapter;

/* A framework knows when it wanted to draw, which the probes in its libraries do not. */
const struct adapter *const adapters[] = {
	&android_adapter, &frame_timeline_adapter, &chrome_adapter,
	&steamvr_adapter, &gamescope_adapter,      &probes_adapter,
	&named_adapter,   &kgsl_adapter,           NULL,
};
