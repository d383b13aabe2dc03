// A process whose three streams lead to this one, and never hold it up.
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
  /// `defaults` are such as "NAME=value", for variables that are not set. `scratch` outlasts it.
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

  /// As `waitpid` gives it.
  std::optional<int> status();

  /// One that it started. If that is left to this process, as a subreaper, `end` waits for it too.
  void adopt(pid_t orphan) { orphans_.insert(orphan); }

  /// Asks it to, and kills it if it has not after a while. Call this until it says that it has.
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
