// Stands in for compiler.cpp in a build without xgrammar.
#include "base/support/fail.h"
#include "formats/grammar/compiler.h"

namespace dtrans::grammar {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it.
Compiler make_compiler(std::vector<std::string> /*spellings*/) {
  fail(ErrorKind::unsupported,
       "this dtrans was built without xgrammar, so it cannot follow a schema; see docs/install.md");
}

}  // namespace dtrans::grammar
