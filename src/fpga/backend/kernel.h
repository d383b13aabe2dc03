// What a core is called in Vitis and XRT.
#pragma once

#include <fmt/core.h>

#include <string>

namespace dtrans::backend {

inline constexpr const char* kKernel = "dtrans_kernel";
inline constexpr const char* kComputeUnit = "dtrans_1";

/// The kernel's first arguments are the lanes' base addresses, in order, each on its own port.
inline std::string port_name(std::size_t lane) { return fmt::format("m_axi_{:02}", lane); }
inline std::string argument_name(std::size_t lane) { return fmt::format("base_{:02}", lane); }

}  // namespace dtrans::backend
