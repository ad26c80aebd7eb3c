/* The readers of the values that concern the network. keys.c says which key has which. */
#pragma once

#include "policy/settings/reader.h"

value_reader read_allow_rule, read_deny_rule, read_quiet_rule, read_resolved_rule;
value_reader read_local_ports, read_unix_socket, read_all_unix_sockets;
value_reader read_host_match, read_publication, read_managed_domains_only, read_wish_for_file_rules;
value_reader read_proxy_for_http, read_proxy_for_tunnels, read_proxy_bypass;
value_reader read_unopened_host, read_extra_root, read_unenforceable;

/* Entries of permissions.allow and permissions.deny. */
value_reader read_host_permission, read_host_prohibition;

/* Adds a rule as far as the file is trusted. */
int network_allow(const struct reader *reader, struct bytes text);
/* The rule also joins `also`, unless that is NULL. */
int network_deny(const struct reader *reader, struct bytes text, struct ruleset *also);

/* A host and its ports, and no other kind of rule. For a denial, a wildcard that jaild lacks is widened. */
int network_parse_host(const struct reader *reader, struct bytes text, bool is_denial, struct rule *out,
                       struct rule_strings *strings);
