/* Counts the checks that fail. Include it after a release's C header. */
#pragma once

#include <stdio.h>

static int failures;
static turnpike_error e;

static void check(int holds, int line) {
  if (!holds) printf("line %d fails; the last message is \"%s\"\n", line, e.message);
  failures += !holds;
}

#define CHECK(condition) check(condition, __LINE__)
