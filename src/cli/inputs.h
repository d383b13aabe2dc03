// From the arguments to what a command works on.
#pragma once

#include <string>

#include "cli/arguments.h"

namespace dtrans::cli {

/// Latin text in UTF-16 with no byte order mark is also valid UTF-8, so it cannot be refused.
void warn_of_nuls(std::string_view text, const std::filesystem::path& name);

/// From -p or -f; empty if neither was given.
std::string read_text(const Arguments& arguments);

/// These two read the files that the options name.
Decoding read_decoding(const Arguments& arguments);
TemplateOptions read_templating(const Arguments& arguments);

/// For a command that may start ranks.
ClusterOptions cluster_options(const Arguments& arguments);

/// Shows progress, and says so if the weights were converted.
Model load_model(const Arguments& arguments);

/// Says so if the model asks for sampling settings, which only the command line sets.
void remark_on_sampling_settings(const Model& model);

/// With a random seed, which is printed, if one is needed and none was given.
Sampling choose_sampling(const Arguments& arguments);

/// Says so if options were given that a greedy draw ignores.
void remark_on_idle_sampling(const Sampling& sampling);

EstimateOptions estimate_options(const Arguments& arguments);

std::uint64_t random_seed();

/// Turns lookup on for the integer types, unless --speculate says otherwise.
SessionOptions speculating_by_default(const Arguments& arguments, const Model& model);

}  // namespace dtrans::cli
