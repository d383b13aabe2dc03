// The SystemVerilog of a core, which the binary carries.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fpga/backend/hardware.h"

namespace dtrans::backend {

struct SourceFile {
  std::string name;
  std::string text;
};

/// The project's hw/ folder.
std::span<const SourceFile> embedded_files();

/// One of them.
std::string embedded_text(const std::string& name);

/// The files in one of those folders, with names relative to it.
std::vector<SourceFile> files_in(const std::string& folder);

struct Parameter {
  std::string_view name;  ///< In the RTL.
  std::string_view key;   ///< In a hardware file.
  std::size_t value;
};

/// The core's parameters, in the order of its `parameter` registers.
std::vector<Parameter> parameters_of(const Hardware& hardware);

/// hw/rtl, and dtrans_hardware_pkg.sv with this core's parameters. dtrans_core.f lists them in
/// order.
std::vector<SourceFile> core_sources(const Hardware& hardware);

/// What the core's `signature` register reads.
std::uint32_t signature(const Hardware& hardware);

std::uint64_t hash_of(std::span<const SourceFile> files);
void write_files(std::span<const SourceFile> files, const std::filesystem::path& folder);

}  // namespace dtrans::backend
