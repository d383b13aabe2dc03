// Results go to standard output; progress, figures and errors to standard error.
#pragma once

#include <string_view>

#include "dtrans/types.h"

namespace dtrans::cli {

/// Throws if the reader has gone or the disk is full.
void write_result(std::string_view text);

void write_figures(std::string_view text);

/// One line, after "dtrans: ".
void write_notice(std::string_view text);

bool results_go_to_terminal();

/// For a command that writes one of its output files to standard output.
void move_results_to_standard_error();

/// If a standard stream is closed, the next file to be opened would get its number, and with it
/// our messages. This takes the number, and reading or writing there fails as before.
void reserve_standard_streams();

/// Draws a progress bar on a terminal and prints a line now and then elsewhere.
/// Its flag is set by Ctrl-C, SIGTERM or SIGHUP; a second signal ends the process at once.
const Monitor& terminal_monitor();

/// Clears that flag if Ctrl-C set it, and says whether it did.
bool forgive_interrupt();

/// Also turns SIGPIPE, SIGXFSZ and SIGBUS into errors, so that no signal ends the process.
void install_signal_handlers();

}  // namespace dtrans::cli
