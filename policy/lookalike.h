/*
 * Characters that look like ASCII, or like nothing at all.
 *
 * Web pages, chat programs and word processors put them into text that people then paste. The writer cannot see what is
 * wrong, so the message has to name the character. None is ever replaced in silence: a policy means what its bytes say.
 */
#pragma once

#include "common/bytes.h"
#include "common/fault.h"

/* The name of the first one in the text, such as "a no-break space (U+00A0)", or NULL. */
const char *lookalike_in(struct bytes text);

/* For text that is being refused. If it holds one, makes that the fault and returns -EINVAL. Otherwise returns 0. */
int lookalike_refuse(struct bytes text, struct fault *fault);
