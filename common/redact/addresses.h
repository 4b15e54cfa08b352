/*
 * Stand-ins for kernel addresses. One inside a symbol moves, with that symbol, to a made-up place,
 * and so keeps its name and offset. Any other becomes a small number.
 */
#pragma once

#include "common/redact/numbering.h"
#include "common/util/span.h"

enum {
	RECENT_ADDRESSES = 1024
};

/* Zeroed, it knows no symbols. */
struct addresses {
	struct listed_address *symbols, *strings; /* in order of address */
	size_t symbol_count, string_count;
	uint32_t last_symbol, last_pointer;
	struct numbering pointers;
	struct {
		uint64_t address, stand_in;
	} recent[RECENT_ADDRESSES];
};

/* Takes a trace's kallsyms and printk_formats, which must last. False when out of memory. */
bool addresses_init(struct addresses *addresses, struct span kallsyms, struct span printk_formats);
void addresses_deinit(struct addresses *addresses);

/* 0 stays 0. */
uint64_t addresses_hide(struct addresses *addresses, uint64_t address);
/* Hides the 64-bit kernel addresses that are written as numbers, keeping their width. */
void addresses_hide_in_text(struct addresses *addresses, char *text, size_t length);

/* For a caller who must write the two tables before it has met their addresses. */
void addresses_hide_all_listed(struct addresses *addresses);
/* The two tables anew, of what has been hidden, for the caller to free. NULL without memory. */
char *addresses_kallsyms(const struct addresses *addresses);
char *addresses_printk_formats(const struct addresses *addresses);

/* Whether a number that could be anything lies where a 64-bit kernel does, and is no small -N. */
static inline bool is_kernel_address(uint64_t value, bool is_signed)
{
	return value >> 56 == 0xff && value < -(UINT64_C(1) << (is_signed ? 40 : 20));
}

/* The same for eight bytes that may well be no number at all. */
static inline bool is_surely_kernel_address(uint64_t value)
{
	/* With five levels of page tables the direct map and vmalloc, and on arm64 52 bits. */
	const uint32_t top = value >> 48;

	return (top == 0xffff || top == 0xff11 || top == 0xffa0 || top == 0xfff0) &&
	       is_kernel_address(value, false) && value >> 31 != UINT64_C(0x1fffffffe);
}

/* With any split of the address space, and with the modules that lie below it. */
static inline bool is_32_bit_kernel_address(uint64_t value)
{
	return value >= 0x7f000000 && value < 0xfff00000;
}
