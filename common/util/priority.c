#include "common/util/priority.h"

#include <sys/resource.h>

enum {
	BULK_NICENESS = 10
};

/* On Linux these calls apply to one thread. */
void priority_lower(void)
{
	if (getpriority(PRIO_PROCESS, 0) < BULK_NICENESS)
		setpriority(PRIO_PROCESS, 0, BULK_NICENESS);
}
