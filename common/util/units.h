/* Times and sizes as people type and read them. */
#pragma once

#include <stdint.h>

#include "common/util/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* "500ms", "1.5 s", "2min", "1h", "3d", "20us", "7ns"; a bare number is seconds. */
int parse_time_ns(const char *text, uint64_t *ns, struct error *err);
/* "64M", "1.5GiB", "512 kb": powers of 1024; a bare number is bytes. */
int parse_size(const char *text, uint64_t *bytes, struct error *err);
/* Decimal digits alone. */
int parse_count(const char *text, uint64_t *count, struct error *err);

/* Returned by value, so that format_size(n).text can be an argument of printf. */
struct quantity {
	char text[24];
};

struct quantity format_size(uint64_t bytes);
struct quantity format_time_ns(uint64_t ns);
/* A time as trace text shows it: "12.345678". */
struct quantity format_seconds(uint64_t ns);
