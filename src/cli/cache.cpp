#include <fmt/chrono.h>

#include "base/support/file.h"
#include "cli/commands.h"
#include "cli/outputs.h"

namespace dtrans::cli {

int cache(const Arguments& arguments) {
  const CacheContents contents = arguments.clears ? clear_cache() : list_cache();
  const auto megabytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  JsonObject fields = {{"folder", contents.folder.native()},
                       {"limit_bytes", contents.limit_bytes},
                       {"bytes", contents.bytes},
                       {"cleared", arguments.clears},
                       {"items", JsonObject::array()}};
  std::string text;
  for (const CachedItem& item : contents.items) {
    fields["items"].push_back({{"kind", item.kind},
                               {"name", item.name},
                               {"bytes", item.bytes},
                               {"last_used", item.last_used}});
    text += fmt::format("{:<11}{}{:10.1f} MB  last used {:%F %R}\n", item.kind, item.name,
                        megabytes(item.bytes),
                        fmt::localtime(static_cast<std::time_t>(item.last_used)));
  }
  text += arguments.clears
              ? fmt::format("Removed {:.1f} MB from {}.\n", megabytes(contents.bytes),
                            quote_path(contents.folder))
              : fmt::format("{} holds {:.1f} MB, and may hold {:.0f} (DTRANS_CACHE_MB).\n",
                            quote_path(contents.folder), megabytes(contents.bytes),
                            megabytes(contents.limit_bytes));
  write_either(arguments, fields, text);
  return kExitDone;
}

}  // namespace dtrans::cli
