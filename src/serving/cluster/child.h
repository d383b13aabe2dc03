// A child process whose standard streams are connected to this one. No read or write blocks.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <memory>
#include <optional>
#include <set>

#include "base/support/clock.h"
#include "base/support/temporary_folder.h"
#include "serving/cluster/line_reader.h"

namespace dtrans::cluster {

class Child {
 public:
  /// `defaults` are "NAME=value" pairs for environment variables that are not already set.
  /// `scratch` is deleted after the process has ended.
  explicit Child(std::vector<std::string> command, const std::vector<std::string>& defaults = {},
                 std::unique_ptr<TemporaryFolder> scratch = nullptr);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Waits for `end`.
  ~Child();

  void write(std::string_view text = {});
  [[nodiscard]] bool has_unwritten() const { return !unwritten_.empty(); }
  std::vector<std::string> read_output() { return output_.read(); }
  std::vector<std::string> read_errors() { return errors_.read(); }
  void add_waits(std::vector<pollfd>& waits) const;

  /// The `waitpid` status, or null while it runs.
  std::optional<int> status();

  /// Registers a grandchild. If this process inherits it as a subreaper, `end` reaps it too.
  void adopt(pid_t orphan) { orphans_.insert(orphan); }

  /// Sends SIGTERM, and SIGKILL after a grace period. Call this until it returns true.
  bool end();

 private:
  // Sockets, since writing to one that has closed need not raise SIGPIPE.
  struct Stream {
    Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    int ours = -1;
    int theirs = -1;
  };

  std::unique_ptr<TemporaryFolder> scratch_;
  std::array<Stream, 3> streams_;
  LineReader output_{streams_[1].ours};
  LineReader errors_{streams_[2].ours};
  std::string unwritten_;
  pid_t id_ = 0;
  std::set<pid_t> orphans_;
  std::optional<int> status_;
  std::optional<Clock::time_point> asked_;
};

}  // namespace dtrans::cluster
