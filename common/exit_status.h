/* jaild's own exit statuses. */
#pragma once

enum {
	STATUS_DENIED = 123, /* not 77, which test runners read as "skipped" */
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};
