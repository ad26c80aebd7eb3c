/* For a copy of a settings file, which lies elsewhere: in "permissions", a path such as /x starts at the file's folder.
 */
#pragma once

#include <jansson.h>
#include <limits.h>

/* Spells a folder, absolute or ".", as the start of a path in "permissions", with its wildcards escaped. Returns `out`.
 */
const char *anchor_spell_folder(const char *folder, char out[2 * PATH_MAX]);

/* Rewrites each such path to start at that folder. Returns -1 if memory ran out, or the folder's name is not UTF-8. */
int anchor_permissions(json_t *root, const char *folder);
