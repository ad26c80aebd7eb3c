/* Calls that older headers and libseccomp do not know. From number 424 on, a call has the same number in every ABI. */
#pragma once

enum {
	NUMBER_OF_FCHMODAT2 = 452,
	NUMBER_OF_OPEN_TREE_ATTR = 467,
};
