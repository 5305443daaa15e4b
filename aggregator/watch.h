/* Keeps an eye on what slurmctld itself needs: its munged and its StateSaveLocation. */
#pragma once

#include <stdint.h>

void watch_tick(int64_t now);
