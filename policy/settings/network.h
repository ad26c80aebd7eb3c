/* The readers of the values that concern the network. keys.c says which key has which. */
#pragma once

#include "policy/settings/reader.h"

value_reader read_allow_rule, read_deny_rule, read_quiet_rule, read_resolved_rule;
value_reader read_local_ports, read_unix_socket, read_all_unix_sockets;
value_reader read_host_match, read_publication, read_managed_domains_only, read_wish_for_file_rules;
value_reader read_proxy_for_http, read_proxy_for_tunnels, read_proxy_bypass;

/*
 * jaild judges connections and not requests. So a rule that denies some requests to a host denies the host, and one
 * that allows only some is left out. In sandbox-runtime such a grant also rules out the host's other requests, which
 * read_only_requests() can enforce only by denying them all.
 */
value_reader read_request_grant, read_request_denial, read_partial_denial, read_only_requests, read_unenforceable;

/* Entries of permissions.allow and permissions.deny. */
value_reader read_host_permission, read_host_prohibition;
