// The one exception type of the library.
#pragma once

#include <stdexcept>
#include <string>

#include "dtrans/export.h"

namespace dtrans {

enum class ErrorKind {
  invalid_argument,  ///< An option or argument is out of range.
  not_found,         ///< A model or file does not exist.
  bad_input,         ///< A file or text is damaged, or is not what its name says.
  unsupported,       ///< Valid input that needs a feature dtrans lacks.
  limit,             ///< Past the context, a stated limit or the machine's memory.
  network,           ///< The hub could not be reached, or refused.
  io,                ///< The operating system refused a read or a write.
  cancelled,         ///< `Monitor::cancel` was set.
  device,            ///< An accelerator reported a fault, or its simulator could not be made.
  corrupt,           ///< A checksum or a replay shows that a card has silently gone wrong.
};

/// `what()` names the cause in words meant for the user.
class DTRANS_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace dtrans
