// The options that more than one command takes.
#pragma once

#include "cli/arguments.h"
#include "cli/options.h"

namespace dtrans::cli {

void add_format_options(CLI::App& command, Arguments& arguments);
/// `board` is the default, for the help.
void add_hardware_option(CLI::App& command, Arguments& arguments,
                         const std::string& board = "u280");
void add_link_options(CLI::App& command, Arguments& arguments);
void add_schedule_options(CLI::App& command, Arguments& arguments);
void add_threads_option(CLI::App& command, Arguments& arguments);
void add_cards_option(CLI::App& command, Arguments& arguments);
void add_device_options(CLI::App& command, Arguments& arguments,
                        const std::vector<Device>& devices = {Device::cpu, Device::rtl, Device::xrt,
                                                              Device::cuda, Device::udp,
                                                              Device::uio});
void add_tokenizer_option(CLI::App& command, Arguments& arguments);
void add_output_option(CLI::App& command, Arguments& arguments, const std::string& type,
                       const std::string& help);
CLI::Option* add_file_options(CLI::App& command, Arguments& arguments);
void add_text_options(CLI::App& command, Arguments& arguments);
void add_draw_options(CLI::App& command, Arguments& arguments, const std::string& temperature);
void add_sampling_options(CLI::App& command, Arguments& arguments);
void add_decoding_options(CLI::App& command, Arguments& arguments);
void add_template_options(CLI::App& command, Arguments& arguments);
void add_digest_option(CLI::App& command, Arguments& arguments);
void add_speculation_options(CLI::App& command, Arguments& arguments, bool is_default = false);
void add_cluster_options(CLI::App& command, ClusterOptions& cluster);

/// Splits `text` at its first `=`. `flag` and `form` are for the error.
std::pair<std::string, std::string> split_setting(std::string_view flag, std::string_view form,
                                                  const std::string& text);

}  // namespace dtrans::cli
