// Has LiteX write a whole board's Verilog, with hw/fpga/board/litex/soc.py.
#pragma once

#include <filesystem>
#include <vector>

#include "fpga/backend/sources.h"
#include "fpga/synthesis/tools.h"

namespace dtrans::board {

/// The files of an export that the design is built from. Throws unless the hardware is a whole
/// board.
std::vector<backend::SourceFile> design_files(const backend::Hardware& hardware);

/// Throws, saying how to install it, unless LiteX's BIOS can be compiled.
void require_bios_tools();

/// `folder` holds the design's files, and gets soc/gateware. `options` are those of soc.py.
void run_litex(const synthesis::Tool& python, const std::filesystem::path& folder,
               const std::vector<std::string>& options, const std::filesystem::path& log,
               const Monitor& monitor);

/// The lines of a log that start so, without that start.
std::vector<std::string> lines_after(const std::filesystem::path& log, std::string_view start);

}  // namespace dtrans::board
