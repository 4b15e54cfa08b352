/* What runs in the helper process and its workers. */
#pragma once

#include "daemon/helper/helper.h"

/* Confines itself, sends a parcel, and then forks a worker for each socket that it is sent. */
void __attribute__((noreturn))
helper_run(int control, enum helper_role role, const struct helper_settings *settings);
