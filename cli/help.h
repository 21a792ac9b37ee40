/* The --help texts, made from the command table. */
#pragma once

#include "cli/base/command.h"

#include <stdio.h>

void print_overview(FILE *out);
void print_command_help(FILE *out, const struct command *command);
