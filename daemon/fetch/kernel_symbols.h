/*
 * The lines of /proc/kallsyms and printk_formats that explain some addresses. Reading kallsyms
 * takes a tenth of a second, and its addresses die with the boot, so answers are kept in the store.
 */
#pragma once

#include "common/util/string_list.h"
#include "daemon/store/journal.h"
#include "daemon/store/mentions.h"

struct kernel_symbols {
	int dir;        /* the store's; borrowed */
	bool same_boot; /* the running kernel is the one that was traced */
	struct journal_records known;
	struct mention_set addresses; /* of `known` */
};

/* A missing or damaged file only means that nothing is known. */
void kernel_symbols_init(struct kernel_symbols *symbols, int dir, bool same_boot);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Looks up the addresses among `mentions` that are not known yet, and stores the answers. */
int kernel_symbols_learn(struct kernel_symbols *symbols, const struct mention_set *mentions,
			 struct error *err);
/*
 * Gives the two tables of a trace.dat for the known addresses among `mentions`. The caller frees
 * both, even after running out of memory, which returns false.
 */
bool kernel_symbols_select(const struct kernel_symbols *symbols, const struct mention_set *mentions,
			   char **kallsyms, char **printk_formats);
