/* Finds where one path of a call really leads, and the verdict on doing there what the call does. */
#pragma once

#include "gate/files/guard.h"

/* Returns 0, or the error that the caller would get on the way. The site's end needs closing either way. */
int site_find(const struct inquiry *inquiry, const struct write_target *target, struct site *out);

/* Opens the site's folder in the host's tree, where no mount of the jail's is in the way. */
int site_open_hosts_folder(const struct inquiry *inquiry, const struct site *site);

/* The same, but -EXDEV unless that is the very folder that the jail sees. */
int site_open_same_folder(const struct inquiry *inquiry, const struct site *site);

/* The last name, with no slash after it. */
const char *site_name(const struct site *site);
