// Has Verilator build a core into a shared library, once for each content.
#pragma once

#include <filesystem>
#include <vector>

#include "dtrans/types.h"
#include "fpga/backend/sources.h"

namespace dtrans::rtl {

struct BuildOptions {
  bool waveform = false;
  bool coverage = false;
  bool is_brief = false;  ///< Unoptimised, for a run that takes less time than its build.
  /// Faster equals of some modules. Waveforms and coverage are always of the real ones.
  bool uses_stand_ins = false;
};

/// `core` is as backend::core_sources gives it. The library is in $DTRANS_CACHE, or else in the
/// user's cache. Two processes that want the same one build it once.
std::filesystem::path build_simulator(std::vector<backend::SourceFile> core,
                                      const BuildOptions& options, const Monitor& monitor);

}  // namespace dtrans::rtl
