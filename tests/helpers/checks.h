// Assertions that many tests share.
#pragma once

#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "devices/cpu/cpu_device.h"
#include "dtrans/error.h"

namespace dtrans::test {

template <class Call>
testing::AssertionResult throws(ErrorKind kind, std::string_view words, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() == kind &&
        std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "did not throw";
}

/// All that this processor runs, but the reference.
inline std::vector<Kernels> vector_kernels() {
  std::vector<Kernels> kernels = {Kernels::avx512, Kernels::avx_vnni, Kernels::avx2, Kernels::neon,
                                  Kernels::portable};
  std::erase_if(kernels, [](Kernels each) { return !cpu::is_available(each); });
  return kernels;
}

}  // namespace dtrans::test
