/* Filters, as tables of system calls. */
#pragma once

#include "common/util.h"

#include <seccomp.h>

/* One call, and up to three conditions on its arguments, all of which must hold. An unused one has no `op`. */
struct call_rule {
	int number;
	uint32_t action;
	struct scmp_arg_cmp when[3];
};

// clang-format off
#define ARG_IS(index, value) { index, SCMP_CMP_EQ, value, 0 }
#define ARG_ABOVE(index, value) { index, SCMP_CMP_GT, value, 0 }
#define ARG_MASKED(index, mask, value) { index, SCMP_CMP_MASKED_EQ, mask, value }
/* Comparisons are 64-bit, while the kernel ignores the upper half of an `int`. */
#define ARG_INT_IS(index, value) ARG_MASKED(index, UINT32_MAX, value)
#define ARG_HAS(index, flag) ARG_MASKED(index, flag, flag)
// clang-format on

int table_add(scmp_filter_ctx filter, const struct call_rule *rules, size_t count);

/* Both return a negative errno on failure. The caller releases the filter. */
int table_for_command(scmp_filter_ctx *out, bool unix_datagrams);
int table_for_bridge(scmp_filter_ctx *out);
