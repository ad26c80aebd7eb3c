/* jaild's commands. Each returns the exit status. */
#pragma once

#include "jaild/options.h"

int run_main(struct options *options);
int probe_main(struct options *options);
int check_main(struct options *options);
int doctor_main(struct options *options);
