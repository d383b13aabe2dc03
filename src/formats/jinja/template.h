// The Jinja that chat templates are written in. docs/chat.md lists what it has, and its limits.
#pragma once

#include "formats/jinja/value.h"

namespace dtrans::jinja {

struct Node;

/// Immutable, so any number of threads may render it at once. Errors name the line.
class Template {
 public:
  explicit Template(std::string_view source);

  [[nodiscard]] Text render(Variables variables) const;

 private:
  std::shared_ptr<const Node> root_;
};

}  // namespace dtrans::jinja
