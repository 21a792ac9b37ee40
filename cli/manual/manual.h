/* Man pages and the shells' completions, written from the command table at build time. */
#pragma once

#include "cli/base/program.h"

#include <stdio.h>

void write_overview_page(FILE *out);
/* The page's name, as in hearth-sched-latency. */
struct page_name {
    char text[64];
} page_name(const struct command *command);
void write_command_page(FILE *out, const struct command *command);

/* Each writes the function that its shell's file in packaging/completion/ asks about commands. */
void write_bash_table(FILE *out);
void write_zsh_table(FILE *out);
