/* The --help texts, made from the command table. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

void print_overview(FILE *out, const struct command *const *commands, size_t count);
void print_command_help(FILE *out, const struct command *command);
