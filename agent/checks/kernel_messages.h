/* What a message in the kernel's log means for the node, by the keys of a kernel check. */
#pragma once

#include "agent/checks/checks.h"

struct kernel_rules;

/* Compiling the patterns takes longer than a whole probe that finds no new message. */
struct kernel_rules *kernel_rules_compile(const struct check *check);
void kernel_rules_free_at(struct kernel_rules **rules);

/* HEALTH_OK for a message that means nothing. For any other, it also writes a summary. */
enum health kernel_rules_judge(const struct kernel_rules *rules, const struct probe *probe,
                               const char *message, char *summary, size_t size);
