/* Reads strict JSON, and when that fails, says what the writer most likely did. */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"

#include <jansson.h>

/* Returns an object, or NULL. */
json_t *document_parse(struct bytes text, struct fault *fault);
