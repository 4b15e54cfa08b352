/* cmocka, after the headers that it requires. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Defines a test function, without the state argument that few tests need. */
#define TEST(name) static void name(void **state __attribute__((unused)))
