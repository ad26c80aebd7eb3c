#include "seccomp/filters/table.h"

int table_add(scmp_filter_ctx filter, const struct call_rule *rules, size_t count)
{
	for (const struct call_rule *rule = rules; rule < rules + count; rule++) {
		unsigned conditions = 0;
		while (conditions < COUNT(rule->when) && rule->when[conditions].op)
			conditions++;
		int result = seccomp_rule_add_array(filter, rule->action, rule->number, conditions, rule->when);
		if (result < 0)
			return result;
	}
	return 0;
}
