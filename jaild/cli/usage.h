/* What --help prints. */
#pragma once

extern const char usage[];
