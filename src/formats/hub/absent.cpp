// In place of the hub, for a build without libcurl.
#include "base/support/fail.h"
#include "base/support/utf8.h"
#include "formats/hub/repository.h"

namespace dtrans::hub {

bool is_repository_name(std::string_view /*name*/) { return true; }

std::unique_ptr<Folder> open_repository(const std::string& name, const std::string& /*revision*/,
                                        const Monitor& /*monitor*/) {
  fail(ErrorKind::not_found,
       "there is no file or folder {}, and this dtrans cannot download: it was built with "
       "DTRANS_CPU_ONLY",
       quote(name));
}

}  // namespace dtrans::hub
