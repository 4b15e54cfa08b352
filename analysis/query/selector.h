/* A path of slices, such as `android:frame/android:draw*(layer=2)`. See docs/query.md. */
#pragma once

#include "analysis/query/forest.h"

struct selector;

int selector_parse(const char *text, struct selector **selector, struct error *err);
void selector_free(struct selector *selector);
DEFINE_CLEANUP(struct selector *, selector_free)

/* The category of the first step; "" if that stands for more than one. */
const char *selector_category(const struct selector *selector);

/* Whether the path ends at `node`. Unless `anywhere`, it must begin at a root. */
bool selector_matches(const struct selector *selector, const struct node *node, bool anywhere);
