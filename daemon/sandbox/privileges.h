/*
 * Shares the capabilities out between the daemon and its helpers. Each also becomes undumpable,
 * which gives its files in /proc to root: opening its memory then takes both CAP_DAC_OVERRIDE and
 * CAP_SYS_PTRACE, so neither can open the other's. Call these while there is one thread.
 */
#pragma once

#include "common/util/error.h"

int privileges_drop_ptrace(struct error *err);
/* Root, which owns the files that matter, becomes nobody. */
int privileges_keep_only(unsigned int capability, struct error *err);
